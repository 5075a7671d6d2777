"""The requests that the page makes, and what they all share."""

from typing import Annotated, Any

from fastapi import Body, Depends, Header, Request

from flowsift.jobs.workbench import Sitting, Workbench

PAGE_ROWS = 50
LONGEST_NAME, LONGEST_NOTE = 80, 2000


def _workbench(request: Request) -> Workbench:
    workbench: Workbench = request.app.state.workbench
    return workbench


def _sitting(request: Request) -> Sitting:
    return _workbench(request).sitting()


Reply = dict[str, Any]
Bench = Annotated[Workbench, Depends(_workbench)]
Now = Annotated[Sitting, Depends(_sitting)]
Tab = Annotated[str, Header(alias="X-Tab", min_length=1, max_length=64)]
Number = Annotated[int, Body(embed=True, ge=0, lt=2**53)]
Flag = Annotated[bool, Body(embed=True)]
Text = Annotated[str, Body(embed=True)]
NewName = Annotated[str, Body(embed=True, max_length=LONGEST_NAME)]

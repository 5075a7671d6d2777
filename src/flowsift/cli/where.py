"""The option --where, which `ask` and `tell` share."""

from typing import TYPE_CHECKING, Annotated

import typer

from flowsift.errors import InputError

if TYPE_CHECKING:
    from flowsift.workspace.filters import Filter

# All commands are one writer, so that --undo takes back what an earlier command did.
WRITER = "command line"

Where = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="FIELD=VALUE",
        help="Only flows with this src_ip, dst_ip, host, src_port, dst_port, proto, since, until "
        "or value of another column. Repeatable: all must hold.",
    ),
]


def filter_of(conditions: list[str]) -> "Filter":
    """
    >>> print(filter_of(["dst_port=23,2323", "service=telnet"]))
    dst_port 23 or 2323, service telnet
    """
    from flowsift.workspace.filters import FIELDS, Filter

    given: dict[str, str] = {}
    for condition in conditions:
        name, _, value = (part.strip() for part in condition.partition("="))
        if not name or not value:  # an unset shell variable must not widen a rule
            raise InputError(f"--where {condition}: write FIELD=VALUE, such as dst_port=23.")
        if name in given:
            raise InputError(f"--where names {name} twice. Give it once, with commas for 'or'.")
        given[name] = value
    fields = {name: given.pop(name) for name in FIELDS if name in given}
    return Filter.parse(equals=given, **fields)

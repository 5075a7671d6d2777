"""Audits of a workspace, which keeps each audited detector."""

import secrets
from pathlib import Path

from flowsift.errors import InputError
from flowsift.evaluation import audit
from flowsift.learning.events import PYTHON, Draw
from flowsift.workspace.workspace import Workspace

AUDITS = "audits"


def start_audit(workspace: Workspace, size: int = audit.DEFAULT_SIZE, *, by: str = PYTHON) -> Draw:
    """Train a detector, save it in the workspace, and draw a sample to judge it by."""
    learner = workspace.learner()
    detector = learner.train()
    # Not named by the audit's number, which a rival writer or an undo could give to another.
    path = workspace.folder / AUDITS / f"{secrets.token_hex(4)}.flowsift"
    path.parent.mkdir(exist_ok=True)
    detector.save(path)
    try:
        return audit.start(learner, size, detector=detector, by=by, model=path.name)
    except InputError:
        for unused in path.parent.glob(f"{path.name}*"):
            unused.unlink()
        raise


def audited_model(workspace: Workspace, number: int) -> Path:
    """The file of the detector that the audit with this number, from 1, is about."""
    draws = workspace.log.draws()
    if not 1 <= number <= len(draws) or not draws[number - 1].model:
        raise InputError(f"{workspace.folder} keeps no detector for audit {number}.")
    return workspace.folder / AUDITS / Path(draws[number - 1].model).name

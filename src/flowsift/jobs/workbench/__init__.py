"""A sitting at the workbench: cards dealt ahead of the analyst, answers, and the detector."""

from flowsift.jobs.workbench.sitting import Sitting, Workbench

__all__ = ["Sitting", "Workbench"]

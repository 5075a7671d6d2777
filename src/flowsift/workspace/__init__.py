"""A pool and its label log, on disk."""

from flowsift.workspace.add import add_files, add_flows
from flowsift.workspace.create import create_workspace
from flowsift.workspace.manifest import Settings, is_workspace
from flowsift.workspace.workspace import Workspace

__all__ = ["Settings", "Workspace", "add_files", "add_flows", "create_workspace", "is_workspace"]

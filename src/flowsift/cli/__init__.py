"""The command line: parse, call, show."""

from flowsift.cli.app import main

__all__ = ["main"]

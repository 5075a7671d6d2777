"""What `flowsift detect` says on stderr."""

import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from flowsift.cli import console
from flowsift.cli.console import counted

if TYPE_CHECKING:
    from flowsift.detection.incident import Incident
    from flowsift.jobs.watch import Watch

_BAD_LINES_SHOWN, _BAD_LINES_PAUSE = 10, 60.0  # then one in so many seconds


class BadLines:
    """Counts the lines that are skipped, and names them without flooding the system's log."""

    def __init__(self) -> None:
        self.count, self._told_at = 0, 0.0

    def __call__(self, message: str) -> None:
        self.count += 1
        if self.count <= _BAD_LINES_SHOWN or time.monotonic() - self._told_at > _BAD_LINES_PAUSE:
            self._told_at = time.monotonic()
            console.note(f"Skipped bad line {self.count:,}: {message}", style="yellow")


def show_summary(
    watch: "Watch", bad: BadLines, output: Path | None, workspace: Path | None
) -> None:
    tally, incidents = watch.tally, watch.incidents.opened.total()
    flows, alerts = counted(tally.flows, "flow"), tally.alerts.total()
    if not alerts:
        console.note(
            f"{flows}, no alerts: no attacks found. "
            "An attack that looks like benign traffic would be missed."
        )
    elif watch.shape == "every flow":
        console.note(f"{flows}, {counted(alerts, 'alert')}:")
    else:
        console.note(f"{flows}, {counted(alerts, 'alert')}, {counted(incidents, 'incident')}:")
    for (kind, family), count in sorted(tally.alerts.items(), key=lambda line: (-line[1], line)):
        grouped = watch.incidents.opened[kind, family]
        within = f", in {counted(grouped, 'incident')}" if grouped else ""
        console.note(f"  {count:>{len(f'{alerts:,}')},}  {family}{within}")
    if tally.from_new_devices:
        grouped = sum(
            count for (kind, _), count in watch.incidents.opened.items() if kind == "new_device"
        )
        within = f", in {counted(grouped, 'incident')}" if grouped else ""
        console.note(
            f"From devices that training never saw: {counted(tally.from_new_devices, 'flow')}"
            f"{within}. These alert only as a known attack."
        )
    if any(each.source or each.start for each in watch.leading):
        console.note("The largest incidents, with their flows and start (UTC):")
        for line in _incident_lines(watch.leading):
            console.note(line.rstrip())
    if bad.count:
        console.note(f"Skipped {counted(bad.count, 'bad line')}.", style="yellow")
    if watch.drifted:
        how = "" if workspace else " Run this with --collect WORKSPACE, label, and train again."
        console.note(f"Time to relabel: {watch.drifted}{how}", style="yellow")
    if watch.collector and workspace:
        _show_collected(watch.collector.collected, workspace)
    if output is not None:
        console.note(
            f"Wrote {'verdicts' if watch.shape == 'every flow' else 'incidents'} to {output}."
        )


def _show_collected(collected: dict[str, int], workspace: Path) -> None:
    if not collected:
        console.note(f"Collected nothing: no unfamiliar flow of a kind that {workspace} lacks.")
        return
    parts = ", ".join(f"{count:,} {reason}" for reason, count in collected.items())
    console.note(
        f"Collected {counted(sum(collected.values()), 'flow')} ({parts}). They are asked about "
        f"first: flowsift label {shlex.quote(str(workspace))}"
    )


def _incident_lines(incidents: Sequence["Incident"]) -> list[str]:
    """Aligned, and without the columns that the flows have nothing for."""
    rows = [
        [
            each.family,
            f"{each.source} -> {each.target}" if each.source or each.target else "",
            f"{each.start:%Y-%m-%d %H:%M}" if each.start else f"from row {each.first_row:,}",
        ]
        for each in incidents
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    digits = len(f"{max(each.flows for each in incidents):,}")
    return [
        f"  {each.flows:>{digits},}  "
        + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        for each, row in zip(incidents, rows, strict=True)
    ]

"""`flowsift detect`"""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowsift.cli import console
from flowsift.cli.detect_summary import BadLines, show_summary
from flowsift.cli.options import Benign, Files, Scheduler, refuse_overwriting
from flowsift.errors import InputError
from flowsift.progress import Advance, stage

if TYPE_CHECKING:
    from flowsift.jobs.judging import Judged
    from flowsift.jobs.live.follow import ModelFile
    from flowsift.jobs.watch import Shape, Watch

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A detector that `train` wrote.")]


def detect(
    model: Model,
    files: Files,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="OUT", help="Write a .jsonl, .csv or .parquet file."
        ),
    ] = None,
    every_flow: Annotated[
        bool, typer.Option("--all", help="One verdict for each flow, in place of incidents.")
    ] = False,
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep reading one log as it grows and is rotated.")
    ] = False,
    checkpoint: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where --follow keeps its place. [OUT.checkpoint]"),
    ] = None,
    collect: Annotated[
        Path | None,
        typer.Option(metavar="WORKSPACE", help="Add a sample of unfamiliar flows, to be labelled."),
    ] = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Count bad lines and go on, as --follow does.")
    ] = False,
    benign: Benign = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a detector on flows, and print incidents as JSON lines in Suricata's EVE shape."""
    from flowsift.jobs.collect import Collector
    from flowsift.jobs.detect import load_for_alerts
    from flowsift.jobs.live.follow import ModelFile
    from flowsift.jobs.watch import Watch
    from flowsift.report.records import is_table_name

    output = None if output == Path("-") else output
    table = output is not None and is_table_name(output)
    if follow:
        _check_following(files, table=table, scheduler=scheduler)
    elif checkpoint:
        raise InputError("--checkpoint is for --follow. Add that, or leave it out.")
    model_file = ModelFile(model, benign or [])  # first, so that no replacement goes unnoticed
    detector = load_for_alerts(model, benign or [])
    if detector.expected is None:
        console.note(
            "This detector has no false-alarm budget. To get one, name the harmless classes with "
            "`flowsift train --benign NAME`."
        )
    collector = Collector(collect) if collect else None
    for written in (output, checkpoint):
        refuse_overwriting(
            written, [*model_file.paths, *files, *(collector.files if collector else ())]
        )
    shape: Shape = "every flow" if every_flow else "incident table" if table else "alerts"
    watch, bad = Watch(detector, shape, collector), BadLines()
    if follow:
        _follow(Path(files[0]).expanduser(), model_file, watch, output, checkpoint, bad)
    else:
        _run(files, watch, output, scheduler, bad if skip_bad_rows else None, table=table)
    if collector:
        collector.flush()
    show_summary(watch, bad, output, collect)


def _check_following(files: list[str], *, table: bool, scheduler: str | None) -> None:
    log = Path(files[0]).expanduser()
    if files[1:] or files[0] == "-" or (log.exists() and not log.is_file()):
        raise InputError(
            "--follow takes one log file, such as conn.log, and finds its rotations by itself. "
            "A pipe needs no --follow."
        )
    if not log.exists() and (not log.parent.is_dir() or set("*?[") & set(log.name)):
        raise InputError(f"{log}: no such file. Check the path.")
    if table:
        raise InputError("--follow appends JSON lines. End the name after -o in .jsonl.")
    if scheduler:
        raise InputError("--follow runs on one machine. Leave out --scheduler.")


def _follow(
    log: Path,
    model: "ModelFile",
    watch: "Watch",
    output: Path | None,
    state: Path | None,
    bad: BadLines,
) -> None:
    from flowsift.jobs.live.checkpoint import Checkpoint, default_path
    from flowsift.jobs.live.follow import follow
    from flowsift.jobs.live.journal import Journal

    state = state or default_path(model.paths[0], log, output, watch.shape)
    if output and output.resolve() in (state.resolve(), log.resolve()):
        raise InputError(f"{output} cannot be the log or the checkpoint too. Name another file.")
    for path in filter(None, (output, state)):
        if not path.parent.is_dir():
            raise InputError(f"{path}: the folder {path.parent} does not exist. Create it first.")
    checkpoint, signals = Checkpoint(state, log, watch), list[int]()
    with checkpoint.claimed(), _on_stop(lambda number, frame: signals.append(number)):
        follow(
            log,
            model,
            watch,
            Journal(output),
            checkpoint,
            stopping=lambda: bool(signals),
            tell=console.note,
            on_bad=bad,
        )


def _run(
    files: list[str],
    watch: "Watch",
    output: Path | None,
    scheduler: str | None,
    bad: BadLines | None,
    *,
    table: bool,
) -> None:
    from flowsift.jobs.detect import judged_batches
    from flowsift.jobs.distribute import connected
    from flowsift.jobs.live.journal import Journal
    from flowsift.jobs.live.pipe import has_pipe, watch_pipe
    from flowsift.report.records import write_json_lines, write_records

    with connected(scheduler) as client:
        batches = judged_batches(watch, files, client, bad)
        if has_pipe(files) and not table:
            with _on_stop(signal.default_int_handler):
                watch_pipe(batches, watch, Journal(output, afresh=True), console.note)
            return
        # A bar would be drawn into records that go to the terminal.
        on_screen = output is None and sys.stdout.isatty()
        with nullcontext(lambda steps: None) if on_screen else stage("Detecting") as advance:
            records = watch.run(_counted(batches, advance))
            if output is None:
                write_json_lines(records, sys.stdout.buffer)
            else:
                write_records(records, output)


def _counted(batches: Iterator["Judged"], advance: Advance) -> Iterator["Judged"]:
    for judged in batches:
        advance(judged.tally.flows)
        yield judged


@contextmanager
def _on_stop(handler: Callable[..., object]) -> Iterator[None]:
    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGINT):
            stack.callback(signal.signal, number, signal.signal(number, handler))
        yield

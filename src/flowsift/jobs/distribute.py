"""Work on every batch of the input: here, or on a Dask cluster with the same results.

A piece of the input is parsed first. Its last rows and its columns then pass through this
process, in order, and the next piece is worked on knowing all that came before it.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import polars as pl

from flowsift.errors import InputError
from flowsift.features import intake
from flowsift.features.context import Context
from flowsift.jobs.cluster import Cluster, connected
from flowsift.jobs.pieces import Piece, files_of, is_json, pieces_of
from flowsift.readers import Sources
from flowsift.readers.batch import Batch, OnBad, line_numbers
from flowsift.readers.table import Table
from flowsift.schema import FLOW_COLUMNS, is_sensor_table

if TYPE_CHECKING:
    from distributed import Client

__all__ = ["connected", "map_flows", "stream_flows"]

Result = TypeVar("Result")
Stream = Callable[[Iterator[pl.DataFrame]], Iterable[Result]]

KEPT_CELLS = 30_000_000  # a larger piece is not kept on its worker, but read twice


def map_flows(
    work: Callable[[pl.DataFrame], Result],
    sources: Sources,
    client: "Client | None" = None,
    *,
    columns: Sequence[str] | None = None,
    on_bad: OnBad | None = None,
) -> Iterator[Result]:
    """`work` on each batch of `read_batches`, lazily and in order.

    On a cluster, `work` must pickle, and the batches are cut in other places.
    """
    if client is None:
        return map(work, intake.read_batches(sources, columns=columns, on_bad=on_bad))
    return stream_flows(partial(map, work), sources, Cluster(client), columns, on_bad)


def stream_flows(
    work: Stream[Result],
    sources: Sources,
    cluster: Cluster,
    columns: Sequence[str] | None = None,
    on_bad: OnBad | None = None,
) -> Iterator[Result]:
    """All that `work` makes of the batches of each piece, in order."""
    files = files_of(sources)
    cluster.require_files(files)
    shared, before = cluster.shared(work), _Before()
    parsed = (
        cluster.submit(_Parsed, piece, columns, on_bad is not None) for piece in pieces_of(files)
    )

    def working() -> Iterator[Any]:
        for piece, ending in cluster.ahead((p, cluster.then(_ending, p)) for p in parsed):
            left = cluster.result(ending)
            task = cluster.then(_worked, piece, shared, pickle.dumps(before))
            before.take_in(left)
            yield task

    for task in cluster.ahead(working()):
        results, faults = cluster.result(task)
        for fault in faults if on_bad else ():
            on_bad(fault)  # type: ignore[misc]
        yield from results
    if not before.any_flows:
        raise InputError(f"{files[0]} has no rows of data. Export the flows again.")


class _Ending(NamedTuple):
    """What a piece leaves to the ones after it."""

    batches: list[Batch]  # a row for each set of columns that it had
    past: pl.DataFrame


@dataclass
class _Before:
    """What reading in order would know at the start of a piece."""

    table: Table = field(default_factory=lambda: Table(text=False, columns=None, on_bad=None))
    context: Context = field(default_factory=Context)
    any_flows: bool = False

    def take_in(self, ending: _Ending) -> None:
        for batch in ending.batches:
            self.table.observed(batch)  # refuses a file of another layout
            self.any_flows = True
        self.context.prime(ending.past)


class _Parsed:
    def __init__(self, piece: Piece, columns: Sequence[str] | None, lenient: bool) -> None:
        self.columns, self.faults = columns, list[str]()
        self._piece, self._lenient, self._optional = piece, lenient, is_json(piece.path)
        self._kept: list[pl.DataFrame] | None = []
        context, firsts, cells = Context(), {}, 0
        for flows in piece.read(columns, self.faults.append if lenient else None):
            context.prime(flows)
            firsts[tuple(flows.columns)] = self._batch(flows.clear(1))
            cells += flows.height * flows.width
            self._kept = (
                [*self._kept, flows] if self._kept is not None and cells <= KEPT_CELLS else None
            )
            if self._kept is None and not self._optional and not is_sensor_table(flows.columns):
                break  # nothing further on matters to the next piece
        self.ending = _Ending(list(firsts.values()), context.past)

    def __sizeof__(self) -> int:
        """Dask goes by this to take the work to the flows, and not the reverse."""
        return sum(int(flows.estimated_size()) for flows in self._kept or ())

    def batches(self, faults: list[str]) -> Iterator[Batch]:
        if self._kept is not None:
            faults += self.faults
            return map(self._batch, self._kept)
        return map(
            self._batch, self._piece.read(self.columns, faults.append if self._lenient else None)
        )

    def _batch(self, flows: pl.DataFrame) -> Batch:
        return Batch(
            self._piece.path,
            flows,
            line_numbers(1, len(flows)),
            declared=True,
            optional_columns=self._optional,
            settled=frozenset(FLOW_COLUMNS if is_sensor_table(flows.columns) else ()),
        )


def _ending(parsed: _Parsed) -> _Ending:
    return parsed.ending


def _worked(parsed: _Parsed, work: Stream[Result], state: bytes) -> tuple[list[Result], list[str]]:
    before: _Before = pickle.loads(state)
    faults: list[str] = []
    frames = (before.table.observed(batch).frame for batch in parsed.batches(faults))
    if intake.wants_context(parsed.columns):
        frames = (before.context.add(flows) for flows in frames)
    return list(work(frames)), faults

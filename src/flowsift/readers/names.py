"""The names of servers, from Zeek's dns, ssl and http logs, joined to its flows as evidence."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

import polars as pl

from flowsift.errors import InputError
from flowsift.readers import json_lines, zeek_tsv
from flowsift.readers.batch import Batch, Request, warn
from flowsift.readers.blocks import blocks
from flowsift.readers.sensors.fields import Fields
from flowsift.readers.streams import opened

_COLUMNS = ("dst_name", "dns_query")
_READ = frozenset({"uid", "server_name", "host", "query", "answers"})
_ADDRESS = r"[\da-f]*[.:][\da-f.:]*[\da-f:]"
# Programs look a name up just before they connect, and the logs' clocks can differ by a hair.
_LEEWAY = pl.duration(seconds=1)


class Names:
    """Holds the names of one folder at a time, which in Zeek's archive is one day."""

    def __init__(self, files: list[str], request: Request) -> None:
        self._files: defaultdict[PurePath, list[str]] = defaultdict(list)
        for file in files if any(map(request.needs, _COLUMNS)) else ():
            self._files[PurePath(file).parent].append(file)
        self._folder: PurePath | None = None
        self._by_uid = self._answers = pl.DataFrame()

    def added(self, batch: Batch) -> Batch:
        folder, columns = PurePath(batch.source).parent, set(batch.frame.columns)
        if folder not in self._files or "uid" not in batch.settled or columns & set(_COLUMNS):
            return batch
        if folder != self._folder:
            self._load(folder)
        flows = batch.frame.select("uid", "ts", "src_ip", "dst_ip").with_row_index("row")
        flows = flows.join(self._by_uid, "uid", "left").with_columns(pl.col("ts") + _LEEWAY)
        flows = flows.sort("ts")
        # What this device last looked up, or else, as behind a resolver, what any device did.
        for key in (["src_ip", "dst_ip"], ["dst_ip"]):
            answers = self._answers.select("ts", *key, "looked_up")
            flows = flows.join_asof(answers, on="ts", by=key, check_sortedness=False)
            flows = flows.with_columns(pl.coalesce("dst_name", "looked_up")).drop("looked_up")
        frame = batch.frame.hstack(flows.sort("row").select(_COLUMNS))
        return replace(batch, frame=frame, settled=batch.settled | set(_COLUMNS))

    def _load(self, folder: PurePath) -> None:
        blank = Batch("", pl.DataFrame(), pl.Series(dtype=pl.Int64))
        records = [record for file in self._files[folder] for record in _records(file)]
        names = pl.concat([_named(blank), *records])
        firsts = pl.col(*_COLUMNS).drop_nulls().first()
        self._by_uid = names.group_by("uid").agg(firsts)
        self._answers = (
            names.select("ts", "src_ip", dst_ip="answers", looked_up="dns_query")
            .drop_nulls()
            .with_columns(pl.col("dst_ip").str.extract_all(_ADDRESS))
            .explode("dst_ip")
            .drop_nulls()
            .sort("ts", maintain_order=True)
        )
        self._folder = folder


def _records(file: str) -> Iterator[pl.DataFrame]:
    """Names are only evidence, so a fault among them must not keep the flows from being read."""
    faults: list[str] = []
    request = Request(columns=_READ, on_bad=faults.append)
    try:
        for source in opened(file):
            tsv = zeek_tsv.Parser(source.origin, request, any_log=True)
            parser = (
                tsv if zeek_tsv.recognises(source) else json_lines.Parser(source.origin, request)
            )
            for line, block in blocks(source, quoted=False):
                yield from map(_named, parser.parse(block, line))
    except InputError as error:
        faults.append(str(error))
    if faults:
        warn(f"Some servers' names are left out. {faults[0]}")


def _named(batch: Batch) -> pl.DataFrame:
    fields = Fields(batch, Request(on_bad=lambda message: None))
    return pl.DataFrame(
        {
            "uid": fields.text("uid"),
            "ts": fields.any_time("ts"),
            "src_ip": fields.text("id.orig_h"),
            "dst_name": fields.text("server_name", "host"),
            "dns_query": fields.text("query"),
            "answers": fields.text("answers"),
        }
    )

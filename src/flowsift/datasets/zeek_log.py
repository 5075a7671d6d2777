"""Flows written as Zeek writes its conn.log."""

from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from flowsift.storage import replacing

CONN_FIELDS = {
    "ts": "time",
    "uid": "string",
    "id.orig_h": "addr",
    "id.orig_p": "port",
    "id.resp_h": "addr",
    "id.resp_p": "port",
    "proto": "enum",
    "service": "string",
    "duration": "interval",
    "orig_bytes": "count",
    "resp_bytes": "count",
    "conn_state": "string",
    "local_orig": "bool",
    "local_resp": "bool",
    "missed_bytes": "count",
    "history": "string",
    "orig_pkts": "count",
    "orig_ip_bytes": "count",
    "resp_pkts": "count",
    "resp_ip_bytes": "count",
    "tunnel_parents": "set[string]",
    "ip_proto": "count",
}
"""The columns of a conn log, with Zeek's types. Before version 7.1 the last is absent."""
FLOW_NAMES = {
    "ts": "ts",
    "src_ip": "id.orig_h",
    "src_port": "id.orig_p",
    "dst_ip": "id.resp_h",
    "dst_port": "id.resp_p",
    "proto": "proto",
    "service": "service",
    "state": "conn_state",
    "duration": "duration",
    "src_pkts": "orig_pkts",
    "dst_pkts": "resp_pkts",
    "src_bytes": "orig_ip_bytes",
    "dst_bytes": "resp_ip_bytes",
}
"""Zeek's name for each column of the flow schema."""

_LETTERS = np.frombuffer(b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "S1")
_UID_LETTERS = 17
_LOCAL = r"^(10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|fe80:)"
_TCP_HISTORIES = {"S0": "S", "REJ": "Sr", "RSTO": "ShADadR", "SF": "ShADadFf"}
_UDP_HISTORIES = {"S0": "D", "SF": "Dd"}


def write_conn_log(
    flows: pl.DataFrame, path: str | Path, *, seed: int = 0, labelled: bool = False
) -> None:
    """Write flows of the flow schema as a conn log, in their order. `labelled` adds `label`."""
    rows = conn_rows(flows, seed=seed)
    rows = rows.with_columns(flows["label"]) if labelled else rows
    first, last = (flows.select(end.dt.strftime("%F-%H-%M-%S")).item() for end in _ENDS)
    with replacing(Path(path)) as scratch, scratch.open("wb") as log:
        log.write(header(rows.columns, opened=first).encode())
        write_rows(rows, log)
        log.write(f"#close\t{last}\n".encode())


_ENDS = (pl.col("ts").min(), pl.col("ts").max())


def header(columns: list[str], *, opened: str) -> str:
    types = (CONN_FIELDS.get(name, "string") for name in columns)
    lines = [
        "#separator \\x09",
        "#set_separator\t,",
        "#empty_field\t(empty)",
        "#unset_field\t-",
        "#path\tconn",
        f"#open\t{opened}",
        "\t".join(["#fields", *columns]),
        "\t".join(["#types", *types]),
    ]
    return "\n".join(lines) + "\n"


def write_rows(rows: pl.DataFrame, log: IO[bytes]) -> None:
    rows.write_csv(
        log,
        include_header=False,
        separator="\t",
        null_value="-",
        float_precision=6,
        quote_style="never",
    )


def conn_rows(flows: pl.DataFrame, *, seed: int) -> pl.DataFrame:
    """The columns of a conn log. Payload sizes and histories are typical of each flow's kind."""
    tcp, udp, lasted = pl.col("proto") == "tcp", pl.col("proto") == "udp", pl.col("duration") > 0
    headers = pl.when(tcp).then(52).otherwise(28)

    def payload(side: str) -> pl.Expr:
        size = pl.col(f"{side}_bytes") - headers * pl.col(f"{side}_pkts") - 8 * tcp
        opened = ~(tcp & pl.col("state").is_in(["S0", "REJ"]))
        return pl.when(lasted).then(size.clip(0) * opened)

    def local(side: str) -> pl.Expr:
        is_local = pl.col(f"{side}_ip").str.contains(_LOCAL)
        return pl.when(is_local).then(pl.lit("T")).otherwise(pl.lit("F"))

    state = pl.col("state")
    columns = {zeek: pl.col(ours) for ours, zeek in FLOW_NAMES.items()} | {
        "ts": pl.col("ts").dt.epoch("us") / 1e6,
        "uid": pl.lit(_uids(flows.height, seed)),
        "duration": pl.when(lasted).then("duration"),
        "orig_bytes": payload("src"),
        "resp_bytes": payload("dst"),
        "local_orig": local("src"),
        "local_resp": local("dst"),
        "missed_bytes": pl.lit(0),
        "history": pl.when(tcp)
        .then(state.replace_strict(_TCP_HISTORIES, default=None))
        .when(udp)
        .then(state.replace_strict(_UDP_HISTORIES, default=None)),
        "tunnel_parents": pl.lit(None, pl.String),
        "ip_proto": pl.col("proto").replace_strict({"icmp": 1, "tcp": 6, "udp": 17}, default=None),
    }
    return flows.select(columns[name].alias(name) for name in CONN_FIELDS)


def _uids(count: int, seed: int) -> pl.Series:
    drawn = np.random.default_rng(seed).integers(len(_LETTERS), size=(count, _UID_LETTERS))
    return "C" + pl.Series(_LETTERS[drawn].view(f"S{_UID_LETTERS}").ravel()).cast(pl.String)

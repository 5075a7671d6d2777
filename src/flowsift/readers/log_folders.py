"""Which files of a sensor's log folder hold flows, which hold names, and which neither."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path, PurePath
from typing import Literal, NamedTuple

from flowsift.errors import InputError, InputWarning
from flowsift.readers import suricata, zeek_tsv
from flowsift.readers.paths import STDIN
from flowsift.readers.streams import Source, opened

Kind = Literal["flows", "names", "other log", "unknown", "unreadable"]

_LOG_NAME = re.compile(r"\.log(\.\d+|-\d{8})?(\.gz|\.zst)?$")
_TSV_FIELDS = re.compile(r"#fields\W(.*)")
_JSON_KEY = re.compile(r'"([^"]+)"\s*:')
_ANSWER = {"trans_id", "server_name", "established", "trans_depth"}


class LogFiles(NamedTuple):
    flows: list[str]
    names: list[str]
    """Zeek's dns, ssl and http logs."""


def sort_out(files: list[str]) -> LogFiles:
    """Leave out what a sensor keeps beside its flows. With no sensor's flows, keep every file."""
    kinds = {file: _kind_of_file(file) for file in files} if len(files) > 1 else {}
    if "flows" not in kinds.values():
        return LogFiles(files, [])
    names = [file for file in files if kinds[file] == "names"]
    return LogFiles([file for file in files if not _is_aside(file, kinds[file])], names)


def flow_sources(files: list[str]) -> Iterator[Source]:
    """What `files` hold, but for the other logs of a Zeek folder that comes as an archive."""
    passed_over, found = None, False
    for file in files:
        for source in opened(file):
            kind = _kind(source)
            member = source.name != file and file != STDIN
            # Standard input may be many logs joined, with the flows among them.
            joined = file == STDIN and zeek_tsv.recognises(source)
            if not joined and (kind in ("names", "other log") or (member and _is_noise(source))):
                passed_over = passed_over or source.name
            else:
                found = True
                yield source
    if passed_over and not found:
        raise InputError(
            f"{passed_over} is one of Zeek's logs, but not its conn log, which holds the flows. "
            "Give conn.log, or the folder that it is in."
        )


def _is_aside(file: str, kind: Kind) -> bool:
    return kind in ("names", "other log") or (kind == "unknown" and bool(_LOG_NAME.search(file)))


def _is_noise(source: Source) -> bool:
    name = PurePath(source.name).name
    return _is_aside(name, _kind(source)) and "," not in source.opening.partition("\n")[0]


def _kind_of_file(file: str) -> Kind:
    if file == STDIN or not Path(file).is_file():  # A pipe can be read only once.
        return "unknown"
    # Whatever is wrong with the file is said when it is read.
    quietly = warnings.catch_warnings(action="ignore", category=InputWarning)
    with quietly, suppress(InputError), closing(opened(file)) as sources:
        source = next(sources)
        return _kind(source) if source.name == file else "unknown"
    return "unreadable"


def _kind(source: Source) -> Kind:
    if suricata.recognises(source):
        return "flows"
    opening = source.opening.lstrip()
    if zeek_tsv.recognises(source):
        line = _TSV_FIELDS.search(opening)
        if line is None:
            return "flows"
        fields = set(re.findall(r"[\w.]+", line[1]))
    elif opening.startswith("{"):
        fields = set(_JSON_KEY.findall(opening))
        if "ts" not in fields or not (fields & {"uid", "_path"} or _LOG_NAME.search(source.name)):
            return "unknown"
    else:
        return "flows" if "conn_state" in opening.partition("\n")[0] else "unknown"
    if fields & {"conn_state", "orig_pkts", "orig_ip_bytes"}:
        return "flows"
    if "uid" in fields and fields & _ANSWER:
        return "names"
    from_zeek = opening.startswith("#") or fields & {"id.orig_h", "id_orig_h", "fuid", "_path"}
    return "other log" if from_zeek else "unknown"

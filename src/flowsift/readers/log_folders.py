"""Which files of a sensor's log folder hold flows, which hold names, and which neither."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from flowsift.errors import InputError, InputWarning
from flowsift.readers import capture, sensors, suricata, zeek_tsv
from flowsift.readers.paths import STDIN
from flowsift.readers.streams import Source, opened

Kind = Literal["flows", "names", "other log", "notes", "unknown"]
"""Notes are what else is called a log, such as stderr.log, conn-summary.log and fast.log."""

_LOG_NAME = re.compile(r"\.log(\.\d+|-\d{8})?(\.gz|\.zst)?$")
_TSV_FIELDS = re.compile(r"#fields\W(.*)")
_JSON_KEY = re.compile(r'"([^"]+)"\s*:')
_ZEEKS_OTHERS = ("names", "other log")
_ZEEKS_KEYS = {"id.orig_h", "id_orig_h", "fuid", "_path"}
_NAMING_FIELDS = {"trans_id", "server_name", "established", "trans_depth"}
_FIELDS_OF_A_TABLE = 5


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
    return LogFiles([file for file in files if kinds[file] in ("flows", "unknown")], names)


def flow_sources(files: list[str]) -> Iterator[Source]:
    """What `files` hold, but for the other logs of a Zeek folder that comes as an archive."""
    passed_over, found = None, False
    for file in files:
        for source in opened(file):
            kind = _kind(source)
            member = source.name != file and file != STDIN
            # Standard input may be many logs joined, with the flows among them.
            joined = file == STDIN and zeek_tsv.recognises(source)
            if kind in _ZEEKS_OTHERS and not joined:
                passed_over = passed_over or source.name
            elif not (member and kind == "notes"):
                found = True
                yield source
    if passed_over and not found:
        raise InputError(
            f"{passed_over} is one of Zeek's logs, but not its conn log, which holds the flows. "
            "Give conn.log, or the folder that it is in."
        )


def _kind_of_file(file: str) -> Kind:
    if file == STDIN or not Path(file).is_file():  # A pipe can be read only once.
        return "unknown"
    # Whatever is wrong with the file is said when it is read.
    quietly = warnings.catch_warnings(action="ignore", category=InputWarning)
    with quietly, suppress(InputError), closing(opened(file)) as sources:
        source = next(sources)
        return _kind(source) if source.name == file else "unknown"
    return "unknown"


def _kind(source: Source) -> Kind:
    if suricata.recognises(source) or capture.recognises(source):
        return "flows"
    opening, is_log = source.opening.lstrip(), _LOG_NAME.search(source.name)
    if zeek_tsv.recognises(source):
        line = _TSV_FIELDS.search(opening)
        return _kind_of_zeeks(set(re.findall(r"[\w.]+", line[1]))) if line else "flows"
    if opening.startswith("{"):
        names = _JSON_KEY.findall(opening)
        keys = set(names)
        if "ts" in keys and (keys & _ZEEKS_KEYS or ("uid" in keys and keys & _NAMING_FIELDS)):
            return _kind_of_zeeks(keys)
    else:
        names = re.split(r'[,;\t|"]+', opening.partition("\n")[0])
    if sensors.wrote(names):
        return "flows"
    is_table = not opening.startswith("{") and len(names) > _FIELDS_OF_A_TABLE
    return "notes" if is_log and not is_table else "unknown"


def _kind_of_zeeks(fields: set[str]) -> Kind:
    if fields & {"conn_state", "orig_pkts", "orig_ip_bytes"}:
        return "flows"
    return "names" if "uid" in fields and fields & _NAMING_FIELDS else "other log"

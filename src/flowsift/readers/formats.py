"""Which reader takes a file. Content decides, never the name."""

import re
from collections.abc import Iterator
from typing import Protocol

from flowsift.errors import InputError
from flowsift.readers import delimited, json_lines, parquet, xlsx
from flowsift.readers.batch import Batch, Request
from flowsift.readers.streams import Source


class Format(Protocol):
    """A module that reads one format."""

    def recognises(self, source: Source) -> bool: ...

    def batches(self, source: Source, request: Request) -> Iterator[Batch]: ...


# The first to recognise a file reads it, so a particular format goes before a general one.
FORMATS: tuple[Format, ...] = (parquet, xlsx, json_lines, delimited)

_REFUSED = {
    rb"#separator ": "a Zeek TSV log, which flowsift does not read yet. Have Zeek write JSON "
    "(LogAscii::use_json=T), or convert the log with zeek-cut -m",
    rb"\xa1\xb2(\xc3\xd4|\x3c\x4d)|(\xd4\xc3|\x4d\x3c)\xb2\xa1|\n\r\r\n.{4}(\x1a\x2b|\x4d\x3c)": (
        "a packet capture, which flowsift does not read yet. Turn it into flows first, for "
        "example with zeek -r FILE LogAscii::use_json=T"
    ),
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as plain .xlsx or CSV",
    rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ][0 ]": (
        "an archive other than gzip, zstd or zip. Unpack it first"
    ),
    rb"\s*<(\?xml|!(?i:doctype)|html)": "HTML or XML, not a table. Download or export it again",
}


def batches(source: Source, request: Request) -> Iterator[Batch]:
    for start, what in _REFUSED.items():
        if re.match(start, source.head, re.DOTALL):
            raise InputError(f"{source.name} is {what}.")
    for reader in FORMATS:
        if reader.recognises(source):
            return reader.batches(source, request)
    raise InputError(
        f"{source.name} is a binary file, not a table. "
        "Export the flows as CSV, JSON lines, Parquet or xlsx."
    )

"""Which reader takes a file. Content decides, never the name."""

import re
import shlex
from collections.abc import Callable, Iterator
from typing import Protocol

from flowsift.errors import InputError
from flowsift.readers import capture, delimited, json_lines, parquet, suricata, xlsx, zeek_tsv
from flowsift.readers.batch import Batch, Origin, Request, warn
from flowsift.readers.blocks import blocks
from flowsift.readers.sensors import argus, nfdump
from flowsift.readers.streams import Source


class BinaryFormat(Protocol):
    """A module that reads a whole file of one format."""

    def recognises(self, source: Source) -> bool: ...

    def batches(self, source: Source, request: Request) -> Iterator[Batch]: ...


class TextParser(Protocol):
    """Parses one file of a text format block by block, and remembers its header."""

    quoted: bool
    """Whether a line break can stand inside double quotes."""

    def parse(self, block: bytes, line: int) -> Iterator[Batch]: ...


BINARY_FORMATS: tuple[BinaryFormat, ...] = (parquet, xlsx)
# The first to recognise a file reads it, so a particular format goes before a general one.
_TEXT_FORMATS: dict[Callable[[Source], bool], Callable[[Origin, Request], TextParser]] = {
    zeek_tsv.recognises: zeek_tsv.Parser,
    suricata.recognises: suricata.Parser,
    json_lines.recognises: json_lines.Parser,
    delimited.recognises: delimited.Parser,
}


def _on_this_file(command: str) -> str:
    return command.replace("FILE", "{}")


_REFUSED = {
    rb"(\x0c\xa5[\x01-\x03]\0|\xa5\x0c\0[\x01-\x03])": (
        f"nfdump's binary file. Export it first: {_on_this_file(nfdump.COMMAND)}"
    ),
    rb"No match\w+ flows": "nfdump's word that it found no flows. Leave it out.",
    rb'(Date first seen|Date flow start|Event time)  |\[\s*\{\s*"type" : "FLOW"': (
        f"nfdump's output in another form than CSV. Export it again: {nfdump.COMMAND}"
    ),
    rb"[\x80-\x8f].\0.\xe5\x71\x2d\xcb": (
        f"Argus's binary file. Export it first: {_on_this_file(argus.COMMAND)}"
    ),
    rb" *StartTime +[^\n,;|\t]*SrcAddr": (
        f"Argus's report in padded columns. Export CSV instead: {argus.COMMAND}"
    ),
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as plain .xlsx or CSV.",
    rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18|.{257}ustar[\0 ][0 ]": (
        "an archive other than gzip, zstd or zip. Unpack it first."
    ),
    rb"\s*<(\?xml|!(?i:doctype)|html)": "HTML or XML, not a table. Download or export it again.",
}


def batches(source: Source, request: Request) -> Iterator[Batch]:
    for reader in BINARY_FORMATS:
        if reader.recognises(source):
            yield from reader.batches(source, request)
            return
    parser, found = text_parser(source, request), False
    for line, block in blocks(source, quoted=parser.quoted):
        for batch in parser.parse(block, line):
            found = True
            yield batch
    if not found and isinstance(parser, suricata.Parser):
        warn(f"{source.name} {suricata.NO_FLOWS}")


def text_parser(source: Source, request: Request) -> TextParser:
    for start, what in _REFUSED.items():
        if re.match(start, source.head, re.DOTALL):
            raise InputError(f"{source.name} is {what.replace('{}', shlex.quote(source.name))}")
    for recognises, parser in _TEXT_FORMATS.items():
        if recognises(source):
            return parser(source.origin, request)
    raise InputError(
        f"{source.name} is a binary file, not a table. "
        "Export the flows as CSV, JSON lines, Parquet or xlsx."
    )


def is_line_format(head: bytes) -> bool:
    """Whether a file that starts so is UTF-8 text, which can be cut at any line break."""
    source = Source("", iter([head]))
    packed = head.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"PK\x03\x04", b"PK\x05\x06"))
    binary = packed or capture.recognises(source) or parquet.recognises(source)
    return not binary and source.encoding.startswith("utf-8") and delimited.recognises(source)

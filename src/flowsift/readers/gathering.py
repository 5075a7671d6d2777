"""Small files of one layout, read as one. Parsing has a cost per call that dwarfs a few rows."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import PurePath

from flowsift.datasets import recognise
from flowsift.readers import blocks, json_lines, suricata, zeek_tsv
from flowsift.readers.sensors import argus
from flowsift.readers.streams import Source

_FIRST_KEYS = re.compile(r'"([^"]*)"\s*:')
_TOTAL = re.compile(rb'^"?(grand )?total', re.IGNORECASE | re.MULTILINE)


def gathered(sources: Iterable[Source]) -> Iterator[Source]:
    """`sources`, with each run of small ones that share a folder and a header joined into one."""
    run: list[Source] = []
    run_layout, size = None, 0
    for source in sources:
        header = _layout(source)
        layout = (PurePath(source.name).parent, header) if header else None
        if run and (layout != run_layout or size > blocks.BLOCK):
            yield _joined(run)
            run, size = [], 0
        if layout:
            run.append(source)
            run_layout, size = layout, size + source.taken
        else:
            yield source
    if run:
        yield _joined(run)


def _joined(run: list[Source]) -> Source:
    if len(run) == 1:
        return run[0]
    texts = [blocks.with_line_feeds(source.whole or b"") for source in run]
    starts = accumulate((text.count(b"\n") for text in texts), initial=1)
    parts = tuple(zip(starts, (source.name for source in run), strict=False))
    return Source(run[0].name, iter(texts), parts=parts)


def _layout(source: Source) -> str | None:
    """What another file must share to be joined to this one. None if it must be read alone."""
    text = source.whole
    if not text or not text.endswith(b"\n") or source.encoding != "utf-8" or b"\0" in text:
        return None
    if zeek_tsv.recognises(source):
        return "zeek" if text.startswith(b"#separator") else None
    if suricata.recognises(source):
        return "suricata"
    first, _, rest = blocks.as_text(text[:100_000]).partition("\n")
    if json_lines.recognises(source):
        return "zeek json" if '"conn_state"' in first else str(_FIRST_KEYS.findall(first))
    if _is_plain_header(first, rest.partition("\n")[0]) and not _TOTAL.search(text):
        return first if text.count(b'"') % 2 == 0 else None
    return None


def _is_plain_header(first: str, second: str) -> bool:
    """Whether a file starts with names and then data: no title, and no row of units."""
    separator = max(",;\t|", key=first.count)
    names = [name.strip('" \r') for name in first.split(separator)]
    if len(names) < 2 or not all(names[1:]) or second.count(separator) != len(names) - 1:
        return False
    dataset = recognise(names)
    # Some datasets' classes are in their paths, and each Argus file can have its own link type.
    alone = (dataset and dataset.path_pattern) or argus.recognises(names)
    return not alone and any(map(str.isdigit, second))

"""The encoder in ONNX operators: `numbers` and `categories` to [flow, feature] floats."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from flowsift.detection.export.encoding import (
    CATEGORIES,
    LARGEST,
    NUMBERS,
    Encoding,
    capitals,
    spaces,
    spellings,
)
from flowsift.detection.export.onnx_graph import Graph
from flowsift.features.encoder import PRESENT


def encoded(graph: Graph, encoding: Encoding) -> str:
    parts: dict[int, str] = {}  # by their first feature
    if len(encoding.limits):
        # Not Clip, which runtimes may let turn NaN into a number.
        finite = NUMBERS
        for beyond, end in (("Greater", np.float64(LARGEST)), ("Less", np.float64(-LARGEST))):
            finite = graph("Where", graph(beyond, finite, end), end, finite)
        parts[0] = _binned(graph, finite, encoding)
        for flags in encoding.ports:
            port = graph.columns(finite, flags.place, flags.place + 1)
            parts[flags.first] = _flagged(graph, [graph("Equal", port, flags.ports)])
    for flags in encoding.categories:
        text = graph.columns(CATEGORIES, flags.place, flags.place + 1)
        matches = [graph("RegexFullMatch", text, pattern=_pattern(each)) for each in flags.levels]
        parts[flags.first] = _flagged(graph, matches)
    return graph("Concat", *(parts[first] for first in sorted(parts)), axis=1)


def _binned(graph: Graph, numbers: str, encoding: Encoding) -> str:
    """A binary search of every number at once. NaN reaches no limit, and so has byte 0."""
    limits = graph("Identity", encoding.limits.ravel())
    starts = 256 * np.arange(len(encoding.limits))
    found = graph("Identity", starts)
    for power in reversed(range(8)):
        further = graph("Add", found, np.int64(1 << power))
        reached = graph("GreaterOrEqual", numbers, graph("Gather", limits, further))
        found = graph("Where", reached, further, found)
    return graph.cast(graph("Sub", found, starts), np.float32)


def _flagged(graph: Graph, matches: list[str]) -> str:
    flags = graph.cast(graph("Concat", *matches, axis=1), np.float32)
    other = graph("Sub", np.float32(1), graph("ReduceSum", flags, [1]))
    return graph("Mul", graph("Concat", flags, other, axis=1), np.float32(PRESENT))


def _pattern(level: str) -> str:
    """Matches what counts as this category. ONNX's own lower-casing depends on the locale."""
    padding = f"[{_escaped(''.join(spaces()))}]*"
    return f"{padding}{_either(map(_in_any_case, spellings(level)))}{padding}"


def _in_any_case(word: str) -> str:
    forms = defaultdict(list)
    for capital, small in capitals():
        if small in word:
            forms[small].append(capital)

    def piece(small: str) -> str:
        apart = "".join(map(piece, small)) if len(small) > 1 else _escaped(small)
        return _either([apart, *map(_escaped, forms[small])])

    pairs = [re.escape(small) for small in forms if len(small) > 1]
    return "".join(map(piece, re.findall("|".join([*pairs, "(?s:.)"]), word)))


def _either(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns)})"


def _escaped(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", lambda found: rf"\x{{{ord(found[0]):x}}}", text)

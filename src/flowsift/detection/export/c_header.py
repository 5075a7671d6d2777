"""A detector as one C header. Users' text enters it only as string literals and tidied names."""

import re
import textwrap
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from numpy.typing import ArrayLike

from flowsift.clustering.boxes import FARTHEST
from flowsift.detection import thresholds
from flowsift.detection.detector import Detector
from flowsift.detection.export.encoding import LARGEST, Encoding, capitals, spaces, spellings
from flowsift.detection.export.voting import Voting
from flowsift.errors import InputError
from flowsift.features.encoder import PRESENT
from flowsift.forest.sweep import LEAF

DEFAULT_PREFIX = "flowsift"
_PER_LINE = {"f": 4, "i": 16, "u": 16}  # by the kind of number


def c_header(detector: Detector, prefix: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix):
        raise InputError(
            f"{prefix!r} cannot begin a name in C. Give a prefix of ASCII letters, digits and "
            "underscores that starts with a letter."
        )
    encoding = Encoding.of(detector.encoder)
    words = [
        [(text, at) for at, level in enumerate(flags.levels) for text in spellings(level)]
        for flags in encoding.categories
    ]
    words = [[word for word in each if "\0" not in word[0]] for each in words]
    letters = "".join(text for each in words for text, _ in each)
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "literal": literal,
        "identifiers": identifiers,
        "wrapped": _wrapped,
        "number": _number,
    }
    return environment.get_template("detector.h.jinja").render(
        p=prefix,
        P=prefix.upper(),
        table=lambda name, values: _table(f"{prefix}_{name}", values),
        detector=detector,
        classes=[str(name) for name in detector.classes],
        encoding=encoding,
        limits=np.nan_to_num(encoding.limits, nan=LARGEST),
        highest=np.isfinite(encoding.limits).sum(axis=1) - 1,
        words=words,
        spaces=spaces(),
        capitals=[pair for pair in capitals() if not pair[0].isascii() and pair[1] in letters],
        voting=Voting.of(detector),
        regions={"usual": detector.novelty.usual, "attacks": detector.novelty.attacks},
        thresholds=thresholds,
        FARTHEST=FARTHEST,
        LEAF=LEAF,
        PRESENT=PRESENT,
    )


def literal(text: str) -> str:
    r"""`text` as a C string in UTF-8, with nothing that could end it, a comment or a line.

    >>> print(literal('a "b" */ ??/\né'))
    "a \042b\042 \052\057 \077\077\057\012\303\251"
    """
    escaped = re.sub(rb"[^\w .,:;=+()<>-]", lambda byte: b"\\%03o" % byte[0][0], text.encode())
    return f'"{escaped.decode()}"'


def identifiers(names: Iterable[str]) -> list[str]:
    """A distinct piece of a C name for each of `names`.

    >>> identifiers(["Flow Bytes/s", "flow bytes s", "Flow_Bytes_S_2", "?"])
    ['FLOW_BYTES_S', 'FLOW_BYTES_S_2', 'FLOW_BYTES_S_2_2', 'UNNAMED']
    """
    taken: dict[str, None] = {}
    for name in names:
        stem = candidate = "_".join(re.findall(r"[A-Za-z0-9]+", name)).upper() or "UNNAMED"
        count = 1
        while candidate in taken:
            count += 1
            candidate = f"{stem}_{count}"
        taken[candidate] = None
    return list(taken)


def _number(value: float) -> str:
    return repr(min(float(value), LARGEST))


def _wrapped(comment: str) -> str:
    return "\n       ".join(textwrap.wrap(comment, 90, break_long_words=False))


def _table(name: str, values: ArrayLike) -> str:
    """A flat constant array: floats exactly, and whole numbers in the fewest bytes."""
    cells = np.ravel(values)
    if cells.dtype.kind == "f":
        kind, suffix = ("float", "f") if cells.dtype == np.float32 else ("double", "")
        texts = [f"{cell!r}{suffix}" for cell in cells.tolist()]
    else:
        cells = cells.astype(np.int64)
        kind, texts = f"{np.min_scalar_type(cells.max())}_t", list(map(str, cells.tolist()))
    step = _PER_LINE[cells.dtype.kind]
    lines = ",\n    ".join(", ".join(texts[at : at + step]) for at in range(0, len(texts), step))
    return f"static const {kind} {name}[{len(texts)}] = {{\n    {lines}\n}};"

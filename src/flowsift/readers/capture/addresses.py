"""Addresses as text, in the short form that Zeek and RFC 5952 use."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.compiled import borrowing_kernel
from flowsift.readers.capture.octets import Bytes
from flowsift.readers.capture.records import MAPPED

_LONGEST_LINE = 40
_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)
_DOT, _COLON, _NEWLINE = b".:\n"


def as_text(high: NDArray[np.int64], low: NDArray[np.int64]) -> pl.Series:
    """One string for each address, given as its two halves.

    >>> as_text(np.array([0, 0x20010DB8 << 32]), np.array([MAPPED | 0x0A000001, 1])).to_list()
    ['10.0.0.1', '2001:db8::1']
    """
    text = np.empty(len(low) * _LONGEST_LINE, np.uint8)
    size = _write(high.copy(), low.copy(), text)
    # Parsing lines is the quickest way into a Polars string column from a buffer.
    lines = pl.read_csv(text[:size].tobytes(), has_header=False, schema={"address": pl.String})
    return lines.to_series()


@borrowing_kernel
def _write(high: NDArray[np.int64], low: NDArray[np.int64], text: Bytes) -> int:
    at = 0
    for row in range(len(low)):
        if high[row] == 0 and low[row] >> 32 == MAPPED >> 32:
            for shift in range(24, -8, -8):
                part = low[row] >> shift & 255
                text[at] = _DIGITS[part // 100]
                at += part >= 100
                text[at] = _DIGITS[part // 10 % 10]
                at += part >= 10
                text[at], text[at + 1] = _DIGITS[part % 10], _DOT
                at += 2
            at -= 1
        else:
            at = _write_ipv6(high[row], low[row], text, at)
        text[at] = _NEWLINE
        at += 1
    return at


@borrowing_kernel
def _write_ipv6(high: int, low: int, text: Bytes, at: int) -> int:
    gap_end, gap, run = -1, 1, 0  # the first of the longest runs of two or more zero groups
    for place in range(8):
        run = 0 if _group(high, low, place) else run + 1
        if run > gap:
            gap_end, gap = place, run
    for place in range(8):
        in_gap = gap_end - gap < place <= gap_end
        if not in_gap:
            group = _group(high, low, place)
            for shift in range(12, -4, -4):
                if group >> shift or shift == 0:
                    text[at] = _DIGITS[group >> shift & 15]
                    at += 1
        if place in (0, gap_end) if in_gap else place < 7:
            text[at] = _COLON
            at += 1
    return at


@borrowing_kernel
def _group(high: int, low: int, place: int) -> int:
    return (high if place < 4 else low) >> (48 - 16 * (place & 3)) & 0xFFFF

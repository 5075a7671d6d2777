"""Numbers as bytes: where a column's bins lie, and the kernel that finds a value's bin.

A byte is also a coordinate. It grows with the mean of a value's logarithm and its rank among
distinct values, which keeps heavy-tailed counters from deciding every distance.
"""

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import inlined, kernel

MISSING, FAR_BELOW, LOWEST, HIGHEST, FAR_ABOVE = 0, 1, 2, 254, 255
FAR = 3  # widths of the pool's range, beyond its end
_CELL_SHIFT = 17
_CELLS = 1 << (32 - _CELL_SHIFT)


def bin_edges(sample: NDArray[np.float64], lowest: float, highest: float) -> NDArray[np.float64]:
    """256 rising edges; a value's byte is the number of them that it reaches. NaN ends them."""
    values = np.concatenate([sample, [lowest, highest]])
    values = np.unique(values[np.isfinite(values)].clip(-1e300, 1e300))
    if len(values) == 0:
        values = np.zeros(1)
    reach = FAR * ((values[-1] - values[0]) or max(1.0, abs(values[0])))
    edges = np.full(256, np.nan)
    edges[MISSING] = -np.inf
    edges[FAR_BELOW] = values[0] - reach if lowest > -np.inf else -np.inf
    edges[LOWEST:HIGHEST] = _inner_edges(values) if len(values) > 1 else values[0] + reach / 6
    edges[HIGHEST] = values[-1] + reach if highest < np.inf else np.nan
    return edges


def _inner_edges(values: NDArray[np.float64]) -> NDArray[np.float64]:
    logs = np.sign(values) * np.log1p(np.abs(values))
    places = np.linspace(0, 1, len(values))
    if logs[-1] > logs[0]:
        places = (places + (logs - logs[0]) / (logs[-1] - logs[0])) / 2
    steps = HIGHEST - LOWEST
    # Edges lie between the values seen, so rounding a value's last digit keeps it in its bin.
    between = np.interp((np.arange(steps) + 0.5) / steps, places, np.arange(len(values)))
    below = between.astype(int).clip(max=len(values) - 2)
    edges = values[below] + (between - below) * (values[below + 1] - values[below])
    return np.maximum.accumulate(edges)


@inlined
def _cell(value: float, origin: float) -> int:
    """A coarse position that never falls as `value` rises: the top bits of a float."""
    bits = np.float32(value - origin).view(np.int32)
    ordered = bits ^ ((bits >> 31) & 0x7FFFFFFF)
    return int((ordered >> _CELL_SHIFT) + _CELLS // 2)


@inlined
def _origin(edges: NDArray[np.float64]) -> float:
    """Cells are finest near this value."""
    return float(min(max(0.0, edges[LOWEST]), edges[HIGHEST - 1]))


@kernel
def shortcuts(edges: NDArray[np.float64]) -> NDArray[np.uint8]:
    """For each cell, how many edges lie in lower cells: where the search for a bin can start."""
    table = np.empty(_CELLS, np.uint8)
    origin, passed = _origin(edges), 0
    for cell in range(_CELLS):
        while edges[passed] == edges[passed] and _cell(edges[passed], origin) < cell:
            passed += 1
        table[cell] = passed
    return table


@kernel
def write_bins(
    values: NDArray[np.float64 | np.int64],
    edges: NDArray[np.float64],
    table: NDArray[np.uint8],
    out: NDArray[np.uint8],
) -> None:
    origin = _origin(edges)
    for row in range(len(values)):
        value = np.float64(values[row])
        code = np.uint64(table[np.uint64(_cell(value, origin))])
        # Most cells hold one edge at most, so the first step is taken without a branch.
        code += np.uint64(value >= edges[code])
        while value >= edges[code]:
            code += np.uint64(1)
        out[row] = code if value == value else MISSING

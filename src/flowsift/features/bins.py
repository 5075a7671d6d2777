"""Numbers as bytes: where a column's bins lie, and the kernel that finds a value's bin.

A byte is also a coordinate. It grows with the mean of a value's logarithm and its rank among
distinct values, which keeps heavy-tailed counters from deciding every distance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import kernel

MISSING, FAR_BELOW, LOWEST, HIGHEST, FAR_ABOVE = 0, 1, 2, 254, 255
FAR = 3  # widths of the pool's range, beyond its end
_HALF = 1 << 15  # cells on each side of a ruler's origin
_STRIDE = 2048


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


class Ruler(NamedTuple):
    """Finds bins with no search. A value's cell comes from its bits as a float, so cells are
    finest near `origin`, at about a thousandth of the distance; a table gives each cell's byte.
    """

    origin: float
    floor: int  # the bits of the smallest distance that has a cell of its own
    shift: int
    table: NDArray[np.uint8]


def ruler_for(edges: NDArray[np.float64]) -> Ruler:
    edges = edges[~np.isnan(edges)]
    origin = float(np.clip(0, edges[LOWEST], edges[HIGHEST - 1]))
    spans = np.abs(edges - origin)
    spans = spans[(spans > 0) & np.isfinite(spans)].clip(1e-37, 1e37)
    ends = [spans.min() / 2, spans.max() * 2] if len(spans) else [1, 2]
    floor, ceiling = np.array(ends, np.float32).view(np.int32).tolist()
    ruler = Ruler(origin, floor, ((ceiling - floor) // _HALF).bit_length(), np.empty(0, np.uint8))
    cells = np.empty(len(edges), np.uint16)
    edges.flags.writeable = False
    _write_cells(edges, ruler, cells)
    runs = np.diff(cells.astype(int), prepend=0, append=2 * _HALF)
    return ruler._replace(table=np.arange(len(runs), dtype=np.uint8).repeat(runs))


@kernel
def write_bins(
    values: NDArray[np.float64 | np.int64], ruler: Ruler, out: NDArray[np.uint8]
) -> None:
    # Two short passes, because vector instructions can do the first but not the second.
    cells, table = np.empty(_STRIDE, np.uint16), ruler.table
    for first in range(0, len(values), _STRIDE):
        part, codes = values[first : first + _STRIDE], out[first : first + _STRIDE]
        _write_cells(part, ruler, cells)
        for row in range(len(part)):
            codes[row] = table[cells[row]]


@kernel
def _write_cells(
    values: NDArray[np.float64 | np.int64], ruler: Ruler, cells: NDArray[np.uint16]
) -> None:
    """Cells never fall as values rise, and NaN alone has cell 0."""
    floor, shift, most = np.int32(ruler.floor), np.int32(ruler.shift & 31), np.int32(_HALF - 2)
    for row in range(len(values)):
        offset = np.float32(values[row] - ruler.origin)
        above = np.uint32(
            max(np.int32(np.float32(abs(offset)).view(np.int32) - floor), np.int32(0))
        )
        steps = min(np.int32(above >> np.uint32(shift)), most)
        cell = np.int32(_HALF + (~steps if offset < 0 else steps))
        cells[row] = cell if offset == offset else np.int32(0)

"""L1 distances between rows of bytes."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from flowsift.compiled import inlined, kernel

Points = NDArray[np.uint8]  # [row, feature], padded with zeros to a multiple of LANES
LANES = 32


def as_points(codes: NDArray[np.uint8]) -> Points:
    """The encoder's [feature, row] bytes, laid out for measuring distances."""
    width, rows = codes.shape
    points = np.zeros((rows, _padded(width)), np.uint8)
    _transpose(np.ascontiguousarray(codes), points)
    return points


def are_points(array: NDArray[Any], width: int) -> bool:
    """Whether kernels can safely measure flows of `width` features against `array`."""
    return array.dtype == np.uint8 and array.shape[1:] == (_padded(width),) and len(array) > 0


def _padded(width: int) -> int:
    return -(-width // LANES) * LANES


@kernel
def _transpose(codes: NDArray[np.uint8], points: Points) -> None:
    width, rows = codes.shape
    for first in range(0, rows, 128):
        for column in range(width):
            for row in range(np.uint64(first), np.uint64(min(rows, first + 128))):
                points[row, column] = codes[column, row]


@intrinsic  # type: ignore[untyped-decorator]
def _lane_distance(typing: Any, first: Any, first_at: Any, second: Any, second_at: Any) -> Any:
    """The summed differences of LANES bytes, at flat offsets in two arrays.

    Spelt as vectors, which become one instruction: Numba widens a loop's bytes to 64 bits.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(bits), LANES) for bits in (8, 32))

        def load(at: int) -> Any:
            array = context.make_array(signature.args[at])(context, builder, arguments[at])
            address = builder.gep(array.data, [arguments[at + 1]])
            lanes = builder.load(builder.bitcast(address, narrow.as_pointer()), align=1)
            return builder.zext(lanes, wide)

        gaps = builder.sub(load(0), load(2))
        negative = builder.icmp_signed("<", gaps, ir.Constant(wide, None))
        add_up = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.IntType(32), [wide]),
            f"llvm.vector.reduce.add.v{LANES}i32",
        )
        return builder.call(add_up, [builder.select(negative, builder.neg(gaps), gaps)])

    return types.int32(first, types.int64, second, types.int64), build


@inlined
def distance(first: Points, row: int, second: Points, other: int) -> int:
    width, total = first.shape[1], 0
    for lane in range(0, width, LANES):
        total += _lane_distance(first, row * width + lane, second, other * width + lane)
    return total


@kernel
def distances(first: Points, second: Points) -> NDArray[np.float32]:
    """Every distance from a row of `first` to a row of `second`."""
    table = np.empty((len(first), len(second)), np.float32)
    for row in range(len(first)):
        for other in range(len(second)):
            table[row, other] = distance(first, row, second, other)
    return table


@kernel
def nearest(points: Points, others: Points) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """For each of `points`, which of `others` is closest, and how far off it lies."""
    which, gaps = np.empty(len(points), np.int64), np.empty(len(points), np.float32)
    for row in range(len(points)):
        least = 1 << 62  # the distance in the high bits, and the row that has it in the low ones
        for other in range(len(others)):
            least = min(least, distance(points, row, others, other) << 32 | other)
        which[row], gaps[row] = least & 0xFFFFFFFF, least >> 32
    return which, gaps

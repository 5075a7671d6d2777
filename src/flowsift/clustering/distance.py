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
    _transpose(np.ascontiguousarray(codes), points.view(np.uint64))
    return points


def are_points(array: NDArray[Any], width: int, *, least: int = 1) -> bool:
    """Whether kernels can safely measure flows of `width` features against `array`."""
    fits = array.dtype == np.uint8 and array.shape[1:] == (_padded(width),)
    return fits and len(array) >= least


def _padded(width: int) -> int:
    return -(-width // LANES) * LANES


@kernel
def _transpose(codes: NDArray[np.uint8], words: NDArray[np.uint64]) -> None:
    """Eight features are packed with vector instructions, then moved as one word."""
    width, rows = codes.shape
    packed = np.empty(256, np.uint64)
    for first in range(0, rows, len(packed)):
        size = min(len(packed), rows - first)
        for word in range((width + 7) // 8):
            packed.fill(0)
            for column in range(8 * word, min(width, 8 * word + 8)):
                source, shift = codes[column, first : first + size], np.uint64(8 * (column % 8))
                for row in range(size):
                    packed[row] |= np.uint64(source[row]) << shift
            out = words[first : first + size]
            for row in range(size):
                out[row, word] = packed[row]


@intrinsic  # type: ignore[untyped-decorator]
def excess(typing: Any, points: Any, row: Any, lows: Any, highs: Any, box: Any) -> Any:
    """How far a row lies outside a box, summed over the features. All are C-ordered `Points`.

    Spelt as vectors, which become a few instructions: Numba widens a loop's bytes to 64 bits.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(bits), LANES) for bits in (8, 32))
        arrays = {
            at: context.make_array(signature.args[at])(context, builder, arguments[at])
            for at in (0, 2, 3)
        }
        width = builder.extract_value(arrays[0].shape, 1)
        total = cgutils.alloca_once_value(builder, ir.Constant(wide, None))

        def load(at: int, row_at: int, lane: Any) -> Any:
            offset = builder.add(builder.mul(arguments[row_at], width), lane)
            address = builder.gep(arrays[at].data, [offset])
            return builder.load(builder.bitcast(address, narrow.as_pointer()), align=1)

        with cgutils.for_range_slice(builder, width.type(0), width, width.type(LANES)) as (lane, _):
            values, low, high = load(0, 1, lane), load(2, 4, lane), load(3, 4, lane)
            inside = builder.select(builder.icmp_unsigned("<", values, low), low, values)
            inside = builder.select(builder.icmp_unsigned(">", inside, high), high, inside)
            gaps = builder.sub(builder.zext(values, wide), builder.zext(inside, wide))
            negative = builder.icmp_signed("<", gaps, ir.Constant(wide, None))
            gaps = builder.select(negative, builder.neg(gaps), gaps)
            builder.store(builder.add(builder.load(total), gaps), total)
        add_up = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.IntType(32), [wide]),
            f"llvm.vector.reduce.add.v{LANES}i32",
        )
        return builder.call(add_up, [builder.load(total)])

    return types.int32(points, types.int64, lows, highs, types.int64), build


@inlined
def distance(first: Points, row: int, second: Points, other: int) -> int:
    """A point is a box with no room in it."""
    return excess(first, row, second, second, other)  # type: ignore[no-any-return]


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

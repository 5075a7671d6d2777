"""Numbers from bytes. Nothing here checks a bound: the caller does."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from flowsift.compiled import borrowing_kernel

Bytes = NDArray[np.uint8]

# In a kernel, int() keeps a narrow type, which overflows and compiles each callee once more.
wide = cast(Callable[[Any], int], np.int64)


@borrowing_kernel
def u8(data: Bytes, at: int) -> int:
    return wide(data[at])


@borrowing_kernel
def u16(data: Bytes, at: int) -> int:
    return u8(data, at) << 8 | u8(data, at + 1)


@borrowing_kernel
def u32(data: Bytes, at: int) -> int:
    return u16(data, at) << 16 | u16(data, at + 2)


@borrowing_kernel
def i64(data: Bytes, at: int) -> int:
    return u32(data, at) << 32 | u32(data, at + 4)


@borrowing_kernel
def ordered_u32(data: Bytes, at: int, big_endian: bool) -> int:
    if big_endian:
        return u32(data, at)
    return u8(data, at) | u8(data, at + 1) << 8 | u8(data, at + 2) << 16 | u8(data, at + 3) << 24

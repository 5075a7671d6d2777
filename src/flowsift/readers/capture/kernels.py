"""How this package's kernels are compiled."""

from typing import cast

import numba

from flowsift.compiled import Function


def kernel(function: Function) -> Function:
    """Like `compiled.kernel`, for code that only borrows arrays and so needs no reference counts.

    Each packet passes through a dozen small calls, and counting would double their cost.
    """
    options = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
    return cast(Function, numba.njit(**options)(function))

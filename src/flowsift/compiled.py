"""How kernels are compiled, and spread over the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

CORES: int = numba.config.NUMBA_NUM_THREADS


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """Compile `function` as a part of the kernels in its own file that call it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map `work` over `items` on threads. `work` must not call this function itself.

    Plain threads compile faster than Numba's parallel loops, and unlike those they stay safe
    when the caller has threads of its own.
    """
    items = list(items)
    if len(items) < 2:
        return [work(item) for item in items]
    return list(_threads(os.getpid()).map(work, items))


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    # Keyed on the process, because a forked child inherits none of the threads.
    return ThreadPoolExecutor(CORES, thread_name_prefix="flowsift")

"""How kernels are compiled, and spread over the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from flowsift.progress import stage

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

CORES: int = numba.config.NUMBA_NUM_THREADS


def _compiler(**options: Any) -> Callable[[Function], Function]:
    return cast(Callable[[Function], Function], numba.njit(error_model="numpy", **options))


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk."""
    return _compiler(cache=True, nogil=True)(function)


def summing_kernel(function: Function) -> Function:
    """A kernel that may add in any order, as vector instructions need."""
    return _compiler(cache=True, nogil=True, fastmath={"reassoc", "contract"})(function)


def borrowing_kernel(function: Function) -> Function:
    """A kernel that makes no arrays, and so counts no references.

    Where each item passes through a dozen small calls, counting would double their cost.
    """
    return _compiler(cache=True, nogil=True, _nrt=False)(function)


def inlined(function: Function) -> Function:
    """Compile `function` as a part of the kernels that call it."""
    return _compiler(inline="always")(function)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says what a first run is waiting for. Code loaded from the disk raises no such event."""

    def __init__(self) -> None:
        self._depth, self._stage = 0, ExitStack()  # Numba's own lock guards these

    def on_start(self, details: event.Event) -> None:
        if not self._depth:
            self._stage.enter_context(stage("Compiling for this machine (first run only)"))
        self._depth += 1

    def on_end(self, details: event.Event) -> None:
        self._depth -= 1
        if not self._depth:
            self._stage.close()


event.register("numba:compile", _CompileNotice())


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

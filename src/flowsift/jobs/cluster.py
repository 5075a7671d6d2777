"""A Dask cluster as a `map`. Tasks keep no state, so Dask can run one again if its worker dies."""

import asyncio
import logging
import os
import pickle
import threading
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from flowsift.errors import InputError, InputWarning
from flowsift.progress import stage

if TYPE_CHECKING:
    from distributed import Client, Future

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECTING_SECONDS, WORKERS_SECONDS = 10, 60
_SHARE = "Use storage that every machine has under the same path."

# Each task uses every core, and what records its warnings is shared by the whole process.
_ONE_TASK = threading.Lock()


@contextmanager
def connected(address: str | None) -> Iterator["Client | None"]:
    """A client of the scheduler at `address`, or with no address, None."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask. In flowsift's checkout, run: pip install '.[cluster]'"
        ) from error
    for name in ("distributed", "distributed.client"):  # their faults reach us as errors
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        with stage(f"Connecting to {address}"):
            asyncio.run(_knock(address))
            client: Any = Client(address, timeout=CONNECTING_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). Start one with "
            "`dask scheduler`, and give the address that it prints, such as tcp://host:8786."
        ) from error
    with client:
        yield client


async def _knock(address: str) -> None:
    """A client whose address or certificates are bad hangs at exit, so they are tried first."""
    from distributed.comm.core import connect
    from distributed.security import Security

    secured = Security().get_connection_args("client")  # type: ignore[no-untyped-call]
    line = await connect(address, CONNECTING_SECONDS, **secured)  # type: ignore[no-untyped-call]
    await line.close()


class Cluster:
    def __init__(self, client: "Client") -> None:
        self._client: Any = client
        try:
            with stage("Waiting for a worker"):
                self._client.wait_for_workers(1, timeout=WORKERS_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The scheduler at {self._address} has no workers. Start some with "
                f"`dask worker {self._address}`."
            ) from error
        ours = version("flowsift")
        try:
            versions = self._client.run(version, "flowsift")
        except ImportError as error:
            raise InputError(f"A worker lacks flowsift. Install {ours} on each.") from error
        for worker, theirs in versions.items():
            if theirs != ours:
                raise InputError(
                    f"The worker {worker} has flowsift {theirs}. Install {ours} there."
                )
        self._lead = 2 * len(versions)
        self._said: set[str] = set()

    @property
    def _address(self) -> str:
        return str(self._client.scheduler.address)

    def require_files(self, paths: Sequence[str]) -> None:
        """A worker's own disk may well hold another file under the same path."""
        ours = _looks(paths)
        for worker, theirs in self._client.run(_looks, paths).items():
            for path, here, there in zip(paths, ours, theirs, strict=True):
                if here and (not there or there[0] != here[0] or there[1] < here[1]):
                    fault = "has another file as" if there else "cannot read"
                    raise InputError(f"The worker {worker} {fault} {path}. {_SHARE}")

    def require_folder(self, path: str, *, shown: Path) -> None:
        for worker, allowed in self._client.run(os.access, path, os.W_OK).items():
            if not allowed:
                raise InputError(f"The worker {worker} cannot write in {shown} as you do. {_SHARE}")

    def map(self, work: Callable[[Item], Result], items: Iterable[Item], /) -> Iterator[Result]:
        """Lazily and in order."""
        shared = self.shared(work)
        yield from map(self.result, self.ahead(self.submit(shared, item) for item in items))

    def shared(self, value: object) -> "Future[Any]":
        """`value`, sent once. Unlike what is scattered, it outlives the worker that holds it."""
        return self._client.submit(pickle.loads, pickle.dumps(value), pure=False)  # type: ignore[no-any-return]

    def submit(self, work: object, *arguments: object) -> "Future[Any]":
        return self._client.submit(_run, work, *arguments, pure=False)  # type: ignore[no-any-return]

    def then(self, work: object, first: "Future[Any]", *arguments: object) -> "Future[Any]":
        """Submit `work` on the result of an earlier task, which stays on the workers."""
        return self._client.submit(_run_on, work, first, *arguments, pure=False)  # type: ignore[no-any-return]

    def ahead(self, tasks: Iterable[Item]) -> Iterator[Item]:
        """Keep every worker busy, with no more results waiting than memory should hold."""
        waiting: deque[Item] = deque()
        for task in tasks:
            waiting.append(task)
            if len(waiting) > self._lead:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()

    def result(self, task: "Future[Any]") -> Any:
        from distributed import KilledWorker
        from distributed.comm.core import CommClosedError

        try:
            value, said = task.result()
        except KilledWorker as error:
            raise InputError(
                "Several workers died on the same piece of the input. See their logs: they may "
                "need a higher --memory-limit."
            ) from error
        except (CancelledError, CommClosedError) as error:
            raise InputError(
                f"The scheduler at {self._address} went away. Run this again."
            ) from error
        for message in said:
            if message not in self._said:
                self._said.add(message)
                warnings.warn(message, InputWarning, stacklevel=1)
        return value


def _run(work: Callable[..., Result], *arguments: object) -> tuple[Result, list[str]]:
    with _ONE_TASK, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        value = work(*arguments)
    return value, [str(each.message) for each in caught if each.category is InputWarning]


def _run_on(
    work: Callable[..., Result], first: tuple[object, list[str]], *arguments: object
) -> tuple[Result, list[str]]:
    value, said = _run(work, first[0], *arguments)
    return value, first[1] + said


def _looks(paths: Sequence[str]) -> list[tuple[int, int] | None]:
    """Of each file that can be read, a checksum of its start, and its size, which may yet grow."""
    looks: list[tuple[int, int] | None] = []
    for path in paths:
        try:
            with Path(path).open("rb") as file:
                looks.append((zlib.crc32(file.read(1024)), file.seek(0, os.SEEK_END)))
        except OSError:
            looks.append(None)
    return looks

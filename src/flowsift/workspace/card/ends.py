"""Which columns say who talked to whom, and when."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from flowsift.features import Column
from flowsift.features.roles import PORT, PROTOCOL, SOURCE_PORT, words
from flowsift.schema import Role

_SOURCE = re.compile(r"src|source|orig|client|^s_?(addr|ip)")
_DESTINATION = re.compile(r"dst|dest|resp|server|^d_?(addr|ip)")
_HARDWARE = re.compile(r"mac|oui|eth")


class Ends(NamedTuple):
    """Column names. A research table may have none of them."""

    source: str | None
    source_port: str | None
    destination: str | None
    port: str | None
    protocol: str | None
    time: str | None

    @classmethod
    def of(cls, columns: Sequence[Column]) -> Self:
        def having(*roles: Role) -> list[str]:
            return [column.name for column in columns if column.role in roles]

        hosts = sorted(having(Role.ADDRESS), key=lambda name: bool(_HARDWARE.search(words(name))))
        ports = having(Role.PORT)
        return cls(
            _first(name for name in hosts if _SOURCE.search(words(name))),
            _first(name for name in ports if SOURCE_PORT.fullmatch(words(name))),
            _first(name for name in hosts if _DESTINATION.search(words(name))),
            _first(name for name in ports if PORT.fullmatch(words(name))),
            _first(c.name for c in columns if PROTOCOL.fullmatch(words(c.name))),
            _first(having(Role.TIME)),
        )

    @property
    def has_hosts(self) -> bool:
        return self.source is not None and self.destination is not None


def _first(names: Iterable[str]) -> str | None:
    return next(iter(names), None)

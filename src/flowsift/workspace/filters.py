"""What to look for among flows. A filter is a set of values: no text is ever evaluated."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

import polars as pl

from flowsift.errors import InputError
from flowsift.readers.protocols import protocol_names

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
Ports = tuple[int, int]  # the first and the last

FIELDS = ("src_ip", "dst_ip", "host", "src_port", "dst_port", "proto", "since", "until")
HIGHEST_PORT = 65_535


@dataclass(frozen=True)
class Filter:
    """Flows that meet every condition given. A condition with several values needs one of them."""

    src_ip: tuple[Network, ...] = ()
    dst_ip: tuple[Network, ...] = ()
    host: tuple[Network, ...] = ()  # at either end
    src_port: tuple[Ports, ...] = ()
    dst_port: tuple[Ports, ...] = ()
    proto: tuple[str, ...] = ()
    since: datetime | None = None  # at this time or later
    until: datetime | None = None  # before this time
    equals: tuple[tuple[str, str], ...] = ()  # any column, and a value

    @classmethod
    def parse(cls, *, equals: Mapping[str, str] | None = None, **fields: object) -> Self:
        """From what people type, with commas between values. Times without a zone are UTC.

        >>> print(Filter.parse(src_ip="10.0.0.0/24", dst_port="23, 80-90", since="2024-05-01"))
        src_ip 10.0.0.0/24, dst_port 23 or 80-90, since 2024-05-01 00:00:00+00:00
        """
        if unknown := fields.keys() - set(FIELDS):
            raise InputError(f"There is no field '{min(unknown)}'. Use {', '.join(FIELDS)}.")
        text = {name: "" if fields.get(name) is None else str(fields[name]) for name in FIELDS}
        values = {name: re.findall(r"[^\s,]+", text[name]) for name in FIELDS}
        if empty := [name for name in FIELDS if text[name].strip() and not values[name]]:
            raise InputError(f"{empty[0]} '{text[empty[0]]}' holds no value. Give one.")
        since, until = _time(text["since"].strip()), _time(text["until"].strip())
        if since and until and since >= until:
            raise InputError(f"since ({since}) must come before until ({until}).")
        return cls(
            tuple(map(_network, values["src_ip"])),
            tuple(map(_network, values["dst_ip"])),
            tuple(map(_network, values["host"])),
            tuple(map(_ports, values["src_port"])),
            tuple(map(_ports, values["dst_port"])),
            tuple(protocol_names(pl.Series(values["proto"], dtype=pl.String))),
            since,
            until,
            tuple((name, str(value)) for name, value in (equals or {}).items()),
        )

    def __bool__(self) -> bool:
        return self != Filter()

    def __str__(self) -> str:
        given = [(name, value) for name in FIELDS if (value := getattr(self, name))]
        words = [
            f"{name} {' or '.join(map(_written, value)) if isinstance(value, tuple) else value}"
            for name, value in [*given, *self.equals]
        ]
        return ", ".join(words) or "any flow"


def _network(text: str) -> Network:
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError as error:
        raise InputError(
            f"'{text}' is no address or network. Write it as 192.168.1.7 or 192.168.1.0/24."
        ) from error


def _ports(text: str) -> Ports:
    found = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", text)
    if not found or not int(found[1]) <= int(found[2] or found[1]) <= HIGHEST_PORT:
        raise InputError(f"'{text}' is no port or range of ports. Write it as 23 or 8000-8100.")
    return int(found[1]), int(found[2] or found[1])


def _time(text: str) -> datetime | None:
    if not text:
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError as error:
        raise InputError(f"'{text}' is no time. Write it as 2024-05-01T10:30, in UTC.") from error
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _written(value: Network | Ports | str) -> str:
    if isinstance(value, tuple):
        return "-".join(map(str, dict.fromkeys(value)))
    return str(value if isinstance(value, str) or value.num_addresses > 1 else value[0])

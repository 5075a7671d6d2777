"""Values in the words and units that people use."""

import math
from datetime import datetime

from flowsift.features.context import DESCRIPTIONS
from flowsift.readers.protocols import PROTOCOL_NAMES

STATES = {
    "S0": "no reply",
    "S1": "opened, never closed",
    "S2": "closed by the source only",
    "S3": "closed by the destination only",
    "SF": "completed",
    "REJ": "refused",
    "RSTO": "reset by the source",
    "RSTR": "reset by the destination",
    "RSTOS0": "no reply, then reset",
    "RSTRH": "reply and reset, no request",
    "SH": "half open, no reply",
    "SHR": "half open, no request",
    "OTH": "no handshake seen",
}
_PROTOCOLS = {str(number): name for number, name in PROTOCOL_NAMES.items()}
_TITLES = {
    "dst_port": "Destination port",
    "proto": "Protocol",
    "service": "Service",
    "state": "Outcome",
    "duration": "Duration",
    "src_pkts": "Packets sent",
    "dst_pkts": "Packets received",
    "src_bytes": "Bytes sent",
    "dst_bytes": "Bytes received",
}
_SIZES = ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B"))
_SPANS = ((86_400, "d"), (3600, "h"), (60, "min"), (1, "s"), (1e-3, "ms"), (1e-6, "µs"))
LONGEST_TEXT = 300


def title_of(column: str) -> str:
    if described := DESCRIPTIONS.get(column):
        return described[0].upper() + described[1:]
    return _TITLES.get(column, column)


def value_of(column: str, cell: object) -> str:
    """A cell with its unit, where the flow schema gives the column one.

    >>> value_of("src_bytes", 139044), value_of("duration", 0.25), value_of("state", "S0")
    ('139 kB', '250 ms', 'S0: no reply')
    """
    if cell is None or cell != cell:
        return "none"
    if isinstance(cell, int | float) and column in ("src_bytes", "dst_bytes"):
        return _scaled(cell, _SIZES, "B")
    if isinstance(cell, int | float) and column == "duration":
        return span(cell)
    if column == "state" and isinstance(cell, str) and cell in STATES:
        return f"{cell}: {STATES[cell]}"
    return number(cell) if isinstance(cell, int | float) else text(cell) or ""


def text(cell: object) -> str | None:
    """A cell as it stands, cut short if it is very long."""
    if cell is None:
        return None
    if isinstance(cell, datetime):
        return f"{cell:%Y-%m-%d %H:%M:%S} {cell.tzname() or ''}".rstrip()
    if isinstance(cell, float):
        return f"{cell:.0f}" if 1e6 <= abs(cell) < 1e18 else f"{cell:.7g}"
    whole = str(cell)
    return whole if len(whole) <= LONGEST_TEXT else f"{whole[:LONGEST_TEXT]}…"


def protocol(cell: object) -> str | None:
    name = text(cell)
    return name and _PROTOCOLS.get(name, name.lower())


def number(value: float) -> str:
    """Whole numbers in full, and three digits of any other.

    >>> number(1234567.8), number(0.012345), number(7.0)
    ('1,234,568', '0.0123', '7')
    """
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def span(seconds: float) -> str:
    return _scaled(seconds, _SPANS, "s")


def percent(share: float) -> str:
    """A share, rounded neither to none nor up to all.

    >>> percent(0.99996), percent(0.5), percent(0.00042)
    ('99.9%', '50%', '0.04%')
    """
    if share < 0.01:
        return f"{100 * share:.1g}%"
    steps = 10 if share > 0.99 else 1  # in a per cent
    return f"{math.floor(100 * steps * share + 1e-9) / steps:g}%"


def _scaled(value: float, units: tuple[tuple[float, str], ...], plain: str) -> str:
    size, unit = next(
        ((size, unit) for size, unit in units if size <= value < math.inf), (1, plain)
    )
    scaled = value / size
    return f"{number(round(scaled, 1 if scaled < 10 else 0))} {unit}"

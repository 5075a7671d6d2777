"""Who lives in the synthetic home, and what each device or intruder does there.

The figures are plausible, not measured. Addresses are private or reserved for documentation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

BENIGN = "benign"


def _hosts(network: str, first: int, count: int = 1) -> tuple[str, ...]:
    return tuple(f"{network}.{host}" for host in range(first, first + count))


LAN = "192.168.1"
ROUTER, HUB, TV, THERMOSTAT, PRINTER = (_hosts(LAN, host) for host in (1, 10, 30, 40, 45))
CAMERAS, SPEAKERS = _hosts(LAN, 20, 3), _hosts(LAN, 25, 2)
PLUGS, BULBS = _hosts(LAN, 50, 4), _hosts(LAN, 60, 6)
PHONES, LAPTOP = _hosts(LAN, 100, 2), _hosts(LAN, 110)
GADGETS = HUB + TV + THERMOSTAT + CAMERAS + SPEAKERS + PLUGS + BULBS
PEOPLE = PHONES + LAPTOP
INFECTED_CAMERA, INFECTED_PLUG = CAMERAS[-1:], PLUGS[-1:]

VENDORS, TIME_SERVERS = _hosts("192.0.2", 10, 8), _hosts("192.0.2", 120, 4)
WEB, STREAMING = _hosts("198.51.100", 1, 200), _hosts("198.51.100", 220, 12)
STRANGERS = _hosts("203.0.113", 100, 150)
CONTROLLER, DROP, VICTIM = (_hosts("203.0.113", host) for host in (7, 23, 80))
HIGH_PORTS = range(1024, 65536)


@dataclass(frozen=True)
class Habit:
    """One kind of conversation. Sizes and times are medians of log-normal draws."""

    weight: float  # its share of a day's flows, in about percent
    sources: Sequence[str]
    targets: Sequence[str]
    ports: Sequence[int]
    service: str | None
    sent: float  # payload bytes from the source
    received: float  # payload bytes back; 0 for UDP that expects no answer
    seconds: float
    turns: float = 1  # how many messages each side's payload is split into, at least
    spread: float = 0.5  # standard deviation of the logarithms
    proto: Literal["tcp", "udp", "icmp"] = "tcp"
    unanswered: float = 0.015
    refused: float = 0.005
    reset: float = 0.05
    timing: Literal["steady", "waking hours", "bursts"] = "steady"
    label: str = BENIGN


def _udp(*habits: Habit) -> list[Habit]:
    return [replace(habit, proto="udp") for habit in habits]


def _by_people(*habits: Habit) -> list[Habit]:
    return [replace(habit, timing="waking hours") for habit in habits]


def _attack(family: str, *habits: Habit) -> list[Habit]:
    return [replace(habit, label=family, timing="bursts") for habit in habits]


# fmt: off
#         weight, sources, targets, ports, service, sent, received, seconds
HABITS = (
    *_udp(
        Habit(13, GADGETS, ROUTER, [53], "dns", 38, 95, 0.018, spread=0.3),
        Habit(4, GADGETS, TIME_SERVERS, [123], "ntp", 48, 48, 0.03, spread=0, unanswered=0.06),
        Habit(0.4, GADGETS + PEOPLE, ROUTER, [67], "dhcp", 300, 300, 0.01, spread=0.04),
        # Discovery and status broadcasts, which nobody answers.
        Habit(3, HUB + TV + SPEAKERS, _hosts(LAN, 255), [1900], None, 520, 0, 3, turns=3),
        Habit(3, PLUGS + BULBS, _hosts(LAN, 255), [6666, 6667], None, 1700, 0, 45, turns=10),
        Habit(4, HUB, BULBS, [5683, 38899], None, 70, 130, 0.04, unanswered=0.12),
        # Cameras keep a hole open in the router for remote viewing.
        Habit(2.5, CAMERAS, VENDORS, [3478, 10001, 32100], None, 180, 140, 20, turns=4,
              unanswered=0.15),
    ),
    Habit(2, HUB + CAMERAS, ROUTER + VENDORS, [0], None, 112, 112, 1, turns=2, proto="icmp",
          unanswered=0.05),
    # Keep-alives, which look like beacons.
    Habit(5, PLUGS + BULBS, VENDORS, [8883], "ssl", 420, 360, 60, turns=4, spread=0.35),
    Habit(3, HUB + THERMOSTAT, VENDORS, [1883], "mqtt", 160, 30, 30, turns=3, spread=0.35),
    Habit(4, CAMERAS + SPEAKERS, VENDORS, [443, 443, 8443], "ssl", 900, 3900, 1.2, turns=3),
    Habit(1.5, PLUGS + TV, VENDORS, [80, 8080], "http", 210, 260, 0.3),
    Habit(2, THERMOSTAT + HUB, VENDORS, [443], "ssl", 2400, 4800, 0.8, turns=4),
    # Failures, which look like scans: a vendor that has shut down, and a hub seeking devices.
    Habit(1.5, BULBS[:2] + TV, VENDORS[-1:], [80, 443, 8886], None, 200, 200, 1,
          unanswered=0.9, refused=0.1),
    Habit(1, HUB + PHONES, GADGETS, [80, 554, 1400, 8008, 8080, 9100, 9999], None, 130, 400, 0.05,
          unanswered=0.25, refused=0.55),
    # Firmware updates, which look like a malware download.
    Habit(0.2, GADGETS, VENDORS, [80], "http", 220, 900_000, 6, spread=1.2),
    *_by_people(
        *_udp(
            Habit(10, PEOPLE + TV, ROUTER, [53], "dns", 46, 150, 0.025, spread=0.45),
            Habit(4, PEOPLE + TV, WEB, [443], "quic", 4500, 45_000, 4, turns=7, spread=1.3),
            Habit(0.3, PEOPLE, STRANGERS, HIGH_PORTS, None, 600_000, 600_000, 90, turns=1500,
                  spread=1.3, unanswered=0.2),  # calls and games
        ),
        Habit(11, PEOPLE, WEB, [443], "ssl", 2600, 24_000, 7, turns=5, spread=1.4, reset=0.18),
        Habit(1, PEOPLE, WEB, [80], "http", 380, 2200, 0.4, spread=1.2),
        Habit(2.5, TV, STREAMING, [443], "ssl", 14_000, 9e6, 50, turns=12, spread=1.2, reset=0.2),
        Habit(1, SPEAKERS, STREAMING, [443, 4070], "ssl", 4000, 3e6, 180, turns=6, spread=0.7),
        Habit(1, SPEAKERS, VENDORS, [443], "ssl", 60_000, 25_000, 5, turns=20, spread=0.6),
        Habit(1.5, PHONES, HUB, [80, 8123], "http", 450, 1800, 0.08, spread=0.8),
        Habit(0.3, PHONES, CAMERAS, [554], "rtsp", 1400, 6e6, 40, turns=7, spread=1),
        Habit(0.05, LAPTOP, PRINTER, [631, 9100], None, 400_000, 600, 8, turns=3, spread=1),
        Habit(0.1, LAPTOP, HUB, [22], "ssh", 6000, 14_000, 70, turns=45, spread=1.1),
        # Motion clips and backups, which look like exfiltration.
        Habit(1.8, CAMERAS, VENDORS, [443], "ssl", 1.6e6, 5200, 18, turns=4, spread=0.8),
        Habit(0.4, PEOPLE, WEB, [443], "ssl", 3e6, 7000, 12, turns=5, spread=1.3),
    ),
    *_attack("syn-flood",
        Habit(7, INFECTED_CAMERA, VICTIM, [80, 443], None, 0, 0, 1, unanswered=0.93, refused=0.07),
    ),
    *_attack("udp-flood", *_udp(
        Habit(3, INFECTED_CAMERA + INFECTED_PLUG, VICTIM, HIGH_PORTS, None, 6000, 0, 2, turns=12,
              spread=0.9),
    )),
    *_attack("port-scan",
        Habit(1.2, INFECTED_CAMERA, GADGETS, range(1, 10_000), None, 0, 0, 0.01,
              unanswered=0.25, refused=0.73, reset=1),
        Habit(0.6, INFECTED_CAMERA, STRANGERS, [23, 23, 2323, 80, 8080, 5555], None, 0, 0, 0.2,
              unanswered=0.8, refused=0.16, reset=1),
    ),
    *_attack("brute-force",
        Habit(0.4, INFECTED_CAMERA, HUB + ROUTER, [22], "ssh", 1300, 2100, 4, turns=9, spread=0.3,
              refused=0.04, reset=0.3),
        Habit(0.2, INFECTED_CAMERA, STRANGERS, [23, 2323], None, 60, 240, 7, turns=6, reset=0.4),
    ),
    Habit(0.25, INFECTED_CAMERA + INFECTED_PLUG, CONTROLLER, [6667], None, 110, 70, 35, turns=3,
          spread=0.3, unanswered=0.08, label="c2-beacon"),
    Habit(0.1, INFECTED_PLUG, CONTROLLER, [443], "ssl", 620, 1500, 2, turns=3, spread=0.25,
          label="c2-beacon"),
    *_attack("dns-tunnel", *_udp(
        Habit(0.2, INFECTED_PLUG, ROUTER, [53], "dns", 190, 260, 0.12, spread=0.25),
    )),
    *_attack("exfiltration",
        Habit(0.1, INFECTED_CAMERA, DROP, [443, 8443], "ssl", 1.4e7, 2600, 170, turns=2,
              spread=0.7),
    ),
    *_attack("malware-download",
        Habit(0.06, INFECTED_CAMERA + INFECTED_PLUG, DROP, [80, 80, 8081], "http", 90, 70_000, 1.5,
              spread=0.4),
    ),
)
# fmt: on

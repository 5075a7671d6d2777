"""Synthetic flows of a smart home with two infected devices. Only a table: nothing is sent."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flowsift.datasets.smart_home_habits import HABITS, Habit
from flowsift.errors import InputError

Counts = NDArray[np.int64]

_FIRST_MIDNIGHT = 1_740_960_000  # 3 March 2025, UTC
_DAY = 86_400
_PAYLOAD_PER_PACKET = 1448
_HEADERS = {"tcp": 52, "udp": 28, "icmp": 28}  # with the IP header
_SYN, _BARE_RESET = 60, 40
# How lively the home is in each hour from midnight.
_LIVELINESS = np.repeat([1.0, 6, 3, 4, 10, 3], [6, 3, 4, 5, 5, 1])


class _Traffic(NamedTuple):
    state: NDArray[np.str_]
    duration: NDArray[np.float64]
    src_pkts: Counts
    dst_pkts: Counts
    src_bytes: Counts
    dst_bytes: Counts


def generate(flows: int, *, seed: int, day: int = 0) -> pl.DataFrame:
    """One day of `flows` flows in time order, with `label` holding "benign" or the attack family.

    Each day has the same habits in a different mix, with sizes and delays that drift a little.
    The rarest family has about one flow in 1,700, so a small table may lack it.

    >>> generate(500, seed=0).shape
    (500, 14)
    """
    if min(flows, seed, day) < 0:
        raise InputError("The number of flows, the seed and the day cannot be negative.")
    rng = np.random.default_rng([seed, day])
    weights = np.array([habit.weight for habit in HABITS]) * rng.lognormal(0, 0.15, len(HABITS))
    counts = rng.multinomial(flows, weights / weights.sum())
    parts = [_flows_of(habit, count, rng) for habit, count in zip(HABITS, counts, strict=True)]
    midnight = _FIRST_MIDNIGHT + day * _DAY
    ts = ((pl.col("ts") + midnight) * 1e6).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    return pl.concat(parts).with_columns(ts).sort("ts", maintain_order=True)


def _flows_of(habit: Habit, count: int, rng: np.random.Generator) -> pl.DataFrame:
    traffic = _traffic(habit, count, rng)
    sources = np.array(habit.sources)[rng.integers(len(habit.sources), size=count)]
    known_targets = np.array(habit.targets)
    drawn = rng.integers(len(known_targets), size=count)
    drawn += known_targets[drawn] == sources  # a sensor never sees a device talk to itself
    # A sensor names the service from the payload, so a failed handshake has none.
    carried_payload = (habit.proto != "tcp") | ~np.isin(traffic.state, ["S0", "REJ"])
    return pl.DataFrame(
        {
            "ts": _start_times(habit, count, rng),
            "src_ip": sources,
            # ICMP has no ports. Zeek writes type and code there, and 8 is an echo request.
            "src_port": np.where(habit.proto == "icmp", 8, rng.integers(32_768, 61_000, count)),
            "dst_ip": known_targets[drawn % len(known_targets)],
            "dst_port": rng.choice(np.array(habit.ports), count),
            "proto": np.full(count, habit.proto),
            "service": carried_payload,
            **traffic._asdict(),
            "label": np.full(count, habit.label),
        },
    ).with_columns(service=pl.when("service").then(pl.lit(habit.service, pl.String)))


def _start_times(habit: Habit, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Seconds after midnight."""
    if habit.timing == "waking hours":
        hours = rng.choice(24, count, p=_LIVELINESS / _LIVELINESS.sum())
        return np.asarray((hours + rng.random(count)) * 3600)
    if habit.timing == "bursts":
        return rng.uniform(0, _DAY - 600, 3)[rng.integers(3, size=count)] + rng.random(count) * 600
    return (np.arange(count) + rng.uniform(0.4, 0.6, count)) * _DAY / max(count, 1)


def _traffic(habit: Habit, count: int, rng: np.random.Generator) -> _Traffic:
    """Draw payloads and outcomes, and derive packets and bytes from them so that they agree."""
    bulk = rng.normal(size=count)  # a big flow is big in every way

    def around(median: float, spread: float = habit.spread) -> NDArray[np.float64]:
        todays_drift = rng.normal(0, 0.1)
        noise = 0.7 * bulk + 0.7 * rng.normal(size=count) + todays_drift
        return np.asarray(median * np.exp(spread * noise))

    turns = np.maximum(np.rint(around(habit.turns) if habit.turns > 1 else 1), 1)
    sent, received = (
        np.ceil(around(size)).astype(np.int64) for size in (habit.sent, habit.received)
    )
    out, back = (
        np.clip(turns, np.ceil(payload / _PAYLOAD_PER_PACKET), payload).astype(np.int64)
        for payload in (sent, received)
    )
    seconds = around(habit.seconds, habit.spread + 0.4)
    fate = rng.random(count)
    unanswered = fate < habit.unanswered
    header = _HEADERS[habit.proto]

    if habit.proto != "tcp":
        if habit.proto == "icmp":
            back, received = out, sent  # an echo
        back, received = back * ~unanswered, received * ~unanswered
        state = np.where(back > 0, "SF", "S0") if habit.proto == "udp" else np.full(count, "OTH")
        seconds = np.where(out + back > 1, seconds, 0).round(6)
        return _Traffic(state, seconds, out, back, sent + header * out, received + header * back)

    failed = [unanswered, fate < habit.unanswered + habit.refused]
    reset = rng.random(count) < habit.reset
    # Besides data: opening and closing, and an acknowledgement of about every second packet.
    src_pkts = out + 3 + ~reset + rng.binomial(back, 0.5)
    dst_pkts = back + 1 + ~reset + rng.binomial(out, 0.5)
    # Programs retry a silent peer after 1, 2, 4... seconds; tools that only probe seldom do.
    tries = 1 + rng.binomial(4, 0.45 if habit.sent else 0.04, count)
    round_trip = rng.lognormal(np.log(0.008), 1.2, count)
    waited = (2.0 ** (tries - 1) - 1) * rng.uniform(1, 1.05, count)
    return _Traffic(
        state=np.select([*failed, reset], ["S0", "REJ", "RSTO"], "SF"),
        duration=np.select(failed, [waited, round_trip], seconds + round_trip).round(6),
        src_pkts=np.select(failed, [tries, 1], src_pkts),
        dst_pkts=np.select(failed, [0, 1], dst_pkts),
        src_bytes=np.select(failed, [tries * _SYN, _SYN], sent + header * (src_pkts - 1) + _SYN),
        dst_bytes=np.select(failed, [0, _BARE_RESET], received + header * (dst_pkts - 1) + _SYN),
    )

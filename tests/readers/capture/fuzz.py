"""Feeds damaged captures to the reader: python fuzz.py ROUNDS [SEED]

Compiled code does not notice an overrun. Set NUMBA_DISABLE_JIT=1, or for a long run set
NUMBA_BOUNDSCHECK=1 and NUMBA_CACHE_DIR to an empty folder, and it becomes an IndexError.
"""

import random
import sys
import warnings
from collections import Counter

import numpy as np
import traffic

from flowsift.errors import InputError
from flowsift.readers.capture.containers import Container
from flowsift.readers.capture.packets import decoded
from flowsift.readers.capture.reading import flows
from flowsift.readers.capture.records import FRAME
from flowsift.readers.streams import Source

EDGES = [
    bytes.fromhex(edge)
    for edge in ["00", "ff", "7f", "80", "0000", "ffff", "ffffffff", "0c000000", "8100"]
]


def mutated(data, chance, reach):
    data = bytearray(data)
    for _ in range(chance.choice((1, 1, 2, 4, 8))):
        at, elsewhere = chance.randrange(min(reach, len(data))), chance.randrange(len(data))
        new = chance.choice((chance.randbytes(1), chance.choice(EDGES), data[elsewhere:][:8]))
        data[at : at + (len(new) if chance.random() < 0.9 else chance.randrange(8))] = new
    return bytes(data[: chance.randrange(len(data) + 1)] if chance.random() < 0.4 else data)


def fate_alone(frame, link):
    """In an array of its own size, a read past the end of a frame is an overrun too."""
    frames = np.array([(0, 0, len(frame), len(frame), link)], FRAME)
    return int(decoded(np.frombuffer(frame, np.uint8).copy(), frames)["fate"][0])


def outcome(capture):
    data = np.frombuffer(capture, np.uint8).copy()
    try:
        found = 0
        for frames in Container("fuzz").frames(data):
            assert ((frames["start"] <= frames["end"]) & (frames["end"] <= len(data))).all()
            found += len(frames)
        tables = [table for _, table in flows([Source("fuzz", iter([capture]))])]
    except InputError:
        return "refused"
    assert sum(table["src_pkts"].sum() + table["dst_pkts"].sum() for table in tables) <= found
    assert all(table["duration"].min() >= 0 for table in tables)
    return "read"


def main(rounds, seed=0):
    warnings.simplefilter("ignore")
    chance, packets, seen = random.Random(seed), traffic.assortment(), Counter()
    for _ in range(rounds):
        link, wrap = chance.choice(list(traffic.LINKS.values()))
        frames = [*map(wrap, packets), traffic.arp(1, traffic.CLIENT, traffic.SERVER)]
        damaged = [mutated(frame, chance, 120) for frame in frames]
        seen.update(fate_alone(frame, link) for frame in damaged)
        timed = traffic.spaced(chance.sample(frames + damaged, 8), chance.choice((0.1, 7, 4000)))
        container = chance.choice((traffic.pcap, traffic.pcapng))
        capture = container(timed, link, order=chance.choice("<>"))
        seen[outcome(mutated(capture, chance, chance.choice((120, len(capture)))))] += 1
    print(dict(seen))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

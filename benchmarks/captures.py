"""Packets a second from a capture to flows, start-up included, beside nfstream.

    python benchmarks/captures.py [--packets 5000000] [--per-flow 20 1] [--no-peer]
    python benchmarks/captures.py --packets 100000 --per-flow 20 --write big.pcap

Each reader runs in a new process, after one run on a small capture that fills Numba's cache.
nfstream has one meter and no dissection. The captures are written to files, and never sent.
"""

import argparse
import resource
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

PACKETS_A_SECOND = 20_000
CONCURRENT = 10_000
SNAP_LENGTH = 96
SYN, ACK, FIN = 2, 16, 1

RECORD = np.dtype(
    [
        *[(name, "<u4") for name in ("seconds", "microseconds", "captured", "on_wire")],
        *[("macs", "V12"), ("ether_type", ">u2"), ("version", ">u2"), ("length", ">u2")],
        *[("fragment", ">u4"), ("ttl", "u1"), ("proto", "u1"), ("checksum", ">u2")],
        *[("src_ip", ">u4"), ("dst_ip", ">u4"), ("src_port", ">u2"), ("dst_port", ">u2")],
        *[("sequence", ">u4"), ("acknowledged", ">u4"), ("offset", "u1"), ("flags", "u1")],
        ("rest", f"V{SNAP_LENGTH - 48}"),
    ]
)

READERS = {
    "flowsift": """
from flowsift.readers import read
flows = read(path)
print(flows.height, flows["src_pkts"].sum() + flows["dst_pkts"].sum())
""",
    "nfstream": """
from nfstream import NFStreamer
sizes = [f.bidirectional_packets for f in NFStreamer(path, n_meters=1, n_dissections=0)]
print(len(sizes), sum(sizes))
""",
}


def write_capture(path, packets, per_flow=20, seed=0):
    """Write interleaved TCP and UDP conversations of `per_flow` packets each, as pcap."""
    random, step = np.random.default_rng(seed), CONCURRENT * per_flow
    with Path(path).open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, SNAP_LENGTH, 1))
        for start in range(0, packets, step):
            _records(np.arange(start, min(start + step, packets)), per_flow, random).tofile(file)


def _records(number, per_flow, random):
    turn = number // CONCURRENT % per_flow
    flow = number // (CONCURRENT * per_flow) * CONCURRENT + number % CONCURRENT
    tcp, answer = flow % 4 > 0, turn % 2 == 1
    client = 0x0A000000 + flow // 50_000 * 256 + flow % 251, 10_000 + flow % 50_000
    server = 0xC6120000 + flow * 7919 % 65_521, np.where(tcp, 443, 5683)
    records = np.zeros(len(number), RECORD)
    records["seconds"] = 1_700_000_000 + number // PACKETS_A_SECOND
    records["microseconds"] = number % PACKETS_A_SECOND * (1_000_000 // PACKETS_A_SECOND)
    records["length"] = random.integers(SNAP_LENGTH, 1500, len(number))
    records["captured"], records["on_wire"] = SNAP_LENGTH, records["length"] + 14
    records["ether_type"], records["version"], records["ttl"] = 0x0800, 0x4500, 64
    records["proto"] = np.where(tcp, 6, 17)
    for field, ours, theirs in zip(("ip", "port"), client, server, strict=True):
        records[f"src_{field}"] = np.where(answer, theirs, ours)
        records[f"dst_{field}"] = np.where(answer, ours, theirs)
    udp_length = (records["length"].astype(np.uint32) - 20) << 16
    records["sequence"], records["offset"] = np.where(tcp, turn, udp_length), 0x50
    stages = [turn == 0, turn == 1, turn >= per_flow - 2]
    records["flags"] = np.select(stages, [SYN, SYN | ACK, FIN | ACK], ACK)
    return records


def run(reader, path):
    """Flows, packets, wall seconds and CPU seconds."""
    command = [sys.executable, "-c", f"import sys; path = sys.argv[1]{READERS[reader]}", str(path)]
    wall, cpu = time.perf_counter(), _cpu_of_children()
    counts = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return *map(int, counts.split()), time.perf_counter() - wall, _cpu_of_children() - cpu


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packets", type=int, default=5_000_000)
    parser.add_argument("--per-flow", type=int, nargs="+", default=[20, 1])
    parser.add_argument("--no-peer", action="store_true", help="leave nfstream out")
    parser.add_argument("--write", type=Path, help="only write a capture, to this file")
    args = parser.parse_args()
    if args.write:
        write_capture(args.write, args.packets, args.per_flow[0])
        return
    print("| reader | packets | flows | seconds | CPU seconds | packets/s | time / flowsift's |")
    print("|---" * 7 + "|")
    readers = ["flowsift"] if args.no_peer else list(READERS)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "generated.pcap")
        write_capture(path, 1000)
        for reader in readers:
            run(reader, path)
        for per_flow in args.per_flow:
            write_capture(path, args.packets, per_flow)
            results = {reader: run(reader, path) for reader in readers}
            for reader, (flows, packets, wall, cpu) in results.items():
                print(
                    f"| {reader} | {packets:,} | {flows:,} | {wall:.2f} | {cpu:.2f} "
                    f"| {packets / wall:,.0f} | {wall / results['flowsift'][2]:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()

"""Many flows through `detect --follow`, with rotations and a kill. Linux only.

python benchmarks/soak.py --flows 20000000

The log is rotated in turn by renaming, by copy-truncate and by renaming and compressing, and
writes end in the middle of a line. Halfway, the service is killed, and the log is rotated twice
while it is down. The run fails unless the incidents are those that the same flows give when they
are judged in order in one process, and memory is flat.
"""

import argparse
import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from detect_speed import train
from sensor_logs import write_large_log

import flowsift
from flowsift.detection.incidents import incidents_in
from flowsift.features.intake import read_batches

FILES = 20
MOST_GROWTH = 1.25  # of a run's peak memory, from its second quarter to its last


class Service:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        command = "-m flowsift detect model conn.log --follow -o alerts.jsonl"
        self.process = subprocess.Popen([sys.executable, *command.split()], cwd=folder)
        self.megabytes: list[float] = []

    def _offset_in(self, log: Path) -> int | None:
        for link in Path(f"/proc/{self.process.pid}/fd").iterdir():
            try:
                if link.samefile(log):
                    return int((link.parent.parent / "fdinfo" / link.name).read_text().split()[1])
            except OSError:
                continue
        return None

    def catch_up(self) -> None:
        """Wait until it has read to the end of the log, and note its memory."""
        log = self._folder / "conn.log"
        while self._offset_in(log) != log.stat().st_size:
            if self.process.poll() is not None:
                sys.exit("The service ended by itself.")
            time.sleep(0.02)
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        self.megabytes.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)

    def stop(self, how: int) -> None:
        self.process.send_signal(how)
        self.process.wait()


def rotate(log: Path, number: int, header: bytes, rest_of_line: bytes) -> bytes:
    """Returns what the writer has still to write of its line."""
    old = log.with_name(f"conn.log.{number}")
    if number % 3 == 0:
        shutil.copy(log, old)
        os.truncate(log, 0)
        return rest_of_line
    with log.open("ab") as file:
        file.write(rest_of_line)
    log.rename(old)
    log.write_bytes(header)
    if number % 3 == 2:
        Path(f"{old}.gz").write_bytes(gzip.compress(old.read_bytes(), 1))
        old.unlink()
    return b""


def soak(folder: Path, source: Path) -> list[Service]:
    log, services = folder / "conn.log", [Service(folder)]
    size = source.stat().st_size // (4 * FILES) + 1
    try:
        with source.open("rb") as flows:
            header = b"".join(flows.readline() for _ in range(8))
            unwritten = header
            for step in count(1):
                if not (block := flows.read(size)):
                    break
                with log.open("ab") as file:
                    file.write(unwritten + block)
                unwritten = flows.readline()
                if step == 2 * FILES + 1:
                    services[-1].stop(signal.SIGKILL)
                if step % 4 == 0:
                    unwritten = rotate(log, step // 4, header, unwritten)
                if step == 2 * FILES + 9:
                    services.append(Service(folder))
                if step % 4 and services[-1].process.returncode is None:
                    services[-1].catch_up()
        with log.open("ab") as file:
            file.write(unwritten + b"#close\t2025-03-03-00-00-00\n")
        services[-1].catch_up()
    finally:
        services[-1].stop(signal.SIGTERM)
    return services


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--flows", type=int, default=20_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, source = Path(scratch), Path(scratch, "all.log")
        write_large_log(source, options.flows)
        train(folder / "model")
        started = time.perf_counter()
        services = soak(folder, source)
        print(f"{options.flows:,} flows in {time.perf_counter() - started:.0f} s")
        records = map(json.loads, (folder / "alerts.jsonl").read_text().splitlines())
        told = [record["incident"] for record in records if "incident" in record]
        expected = incidents_in(flowsift.load(folder / "model"), read_batches(source))

    counts = {each["id"]: each["count"] for each in told}
    wrong = counts.items() ^ {each.id: each.flows for each in expected}.items()
    print(f"{len(counts):,} incidents of {sum(counts.values()):,} alerts; {len(wrong):,} differ")
    flat = True
    for service in services:
        memory, quarter = service.megabytes, len(service.megabytes) // 4
        early, late = max(memory[quarter : 2 * quarter]), max(memory[-quarter:])
        print(f"peak memory: {early:.0f} MB in the run's second quarter, {late:.0f} MB in its last")
        flat &= late <= MOST_GROWTH * early
    if wrong or not flat or services[-1].process.returncode:
        sys.exit("FAILED")


if __name__ == "__main__":
    main()

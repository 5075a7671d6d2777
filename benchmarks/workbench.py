"""Time from a keypress to the next card on screen, in Chromium.

    python benchmarks/workbench.py [--rows 5000000] [--answers 150] [--pauses 1 0.35]

Each answer is the generated log's own label. The clock runs in the page, from the key's event to
the frame after the next card is drawn, so it includes saving the answer to disk. One run answers
single flows; the other labels whole conversations, which leaves far more flows labelled.
`--folder` keeps the log and the workspace for the next time.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright
from sensor_logs import write_large_log

from flowsift.workspace import Settings, Workspace, create_workspace

STOPWATCH = """() => {
  let pressed;
  document.addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  const flow = () => document.querySelector(".card")?.dataset.flow;
  window.watch = () => {
    const before = flow();
    window.lap = new Promise((done) => {
      new MutationObserver((_, observer) => {
        if (flow() === before) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - pressed)));
      }).observe(document.body, { childList: true, subtree: true });
    });
    return Number(before);
  };
}"""


def answer_times(page: Page, workspace: Workspace, answers: int, pause: float, whole: bool):
    page.evaluate(STOPWATCH)
    shift, keys, laps = "Shift+" if whole else "", {"benign": "b"}, []
    for _ in range(answers):
        family = workspace.pool.take([page.evaluate("watch()")])["label"].item()
        time.sleep(pause)
        if family in keys:
            page.keyboard.press(shift + keys[family])
        else:
            page.keyboard.press(f"{shift}n")
            page.keyboard.insert_text(family)
            page.keyboard.press("Enter")
            keys[family] = f"Digit{len(keys)}"
        laps.append(page.evaluate("lap"))
    return laps


def sitting(original: Path, answers: int, pause: float, whole: bool) -> str:
    with tempfile.TemporaryDirectory(dir=original.parent) as scratch, sync_playwright() as driver:
        folder = shutil.copytree(original, Path(scratch, "workspace"))
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        command = [sys.executable, "-m", "flowsift", "label", folder, "--no-browser"]
        started = time.perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                page.goto(server.stdout.readline().strip())
                page.locator(".card").wait_for(timeout=600_000)
                first = time.perf_counter() - started
                laps = answer_times(page, Workspace(folder), answers, pause, whole)
            finally:
                server.kill()
        median, high, worst = np.percentile(laps, [50, 95, 100])
        return (
            f"| {'conversations' if whole else 'flows'} | {pause:g} s | {first:.1f} s "
            f"| {median:.0f} ms | {high:.0f} ms | {worst:.0f} ms "
            f"| {len(Workspace(folder).labels):,} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--answers", type=int, default=150)
    parser.add_argument(
        "--pauses", type=float, nargs="+", default=[1, 0.35], help="seconds on each card, over 0.3"
    )
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        original, log = folder / f"pool-{options.rows}", folder / f"conn-{options.rows}.log"
        if not original.exists():
            folder.mkdir(parents=True, exist_ok=True)
            write_large_log(log, options.rows, labelled=True)
            create_workspace(original, [log], Settings())
        print(f"{options.rows:,} flows, {options.answers} answers\n")
        print("| labelling | pause | first card | median | 95th percentile | worst | labelled |")
        print("|---|---|---|---|---|---|---|")
        for whole in (False, True):
            for pause in options.pauses:
                print(sitting(original, options.answers, pause, whole), flush=True)


if __name__ == "__main__":
    main()

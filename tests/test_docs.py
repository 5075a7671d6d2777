import csv
import re
import shlex
import shutil
from pathlib import Path

import pytest

from flowsift.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(r"^```(console|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def pages(wanted):
    chosen = [page for page in PAGES if wanted.search(page.read_text())]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.stem)


def flowsift(*arguments):
    with pytest.raises(SystemExit) as ending:
        main(arguments)
    assert ending.value.code == 0, arguments


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "demo"
    flowsift("demo", "-o", str(folder))
    return folder


def fill_in(batch):
    """Stand in for the analyst."""
    with batch.open(encoding="utf-8-sig") as file:
        ids = [row["flow_id"] for row in csv.DictReader(file)]
    answers = (f"{flow},{'benign' if at % 3 else 'port-scan'}\n" for at, flow in enumerate(ids))
    batch.write_text("flow_id,answer\n" + "".join(answers))


def run_command(line):
    program, command, *arguments = shlex.split(line.partition(" > ")[0], comments=True)
    assert program == "flowsift"
    assert "--scheduler" not in arguments, "an example that needs a cluster belongs in an sh block"
    if command == "label":  # it waits for a person, and tests/web has its own
        flowsift("ask", arguments[0], "-o", "sitting.csv")
        command, arguments = "tell", [arguments[0], "sitting.csv"]
    if command == "tell" and arguments[1].endswith(".csv"):
        fill_in(Path(arguments[1]))
    if command != "demo":
        flowsift(command, *arguments)


@pages(EXAMPLE)
def test_the_examples_run(page, demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            for line in filter(None, code.splitlines()):
                run_command(line)


LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")


@pages(LINK)
def test_links_lead_somewhere(page):
    for path, anchor in LINK.findall(page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]

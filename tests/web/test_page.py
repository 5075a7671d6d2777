"""The workbench as its user meets it: `flowsift label`, in Chromium."""

import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import flowsift
from flowsift.evaluation import audit
from flowsift.workspace import Workspace

PATIENCE_MS = 180_000  # a first run compiles
GLANCE_MS = 320  # the page ignores answers that come sooner


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(program).exists():
            pytest.skip("no Chromium: put `chromium` on PATH, or run `playwright install chromium`")
        expect.set_options(timeout=PATIENCE_MS)
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_tab(browser):
    """Open a tab. A script error, or anything that the security policy blocks, fails the test."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    context.set_default_timeout(PATIENCE_MS)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda line: "Security" in line.text and faults.append(line.text))

    def open_tab(address):
        page = context.new_page()
        page.goto(address)
        return page

    yield open_tab
    context.close()
    assert not faults


def look(page):
    """The flow on the card, once a person could have read it."""
    flow = int(page.locator(".card").get_attribute("data-flow"))
    page.evaluate("new Promise(requestAnimationFrame)")
    page.wait_for_timeout(GLANCE_MS)
    return flow


def answer(page, key, family=None):
    flow = look(page)
    page.keyboard.press(key)
    if family:
        page.get_by_role("dialog").get_by_label("Name").fill(family)
        page.keyboard.press("Enter")
    page.locator(f'.card[data-flow="{flow}"]').wait_for(state="detached")
    return flow


def go(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()


def click(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def on_disk(folder):
    labels = Workspace(folder).labels
    return {int(i): labels.names[c] for i, c in zip(labels.ids, labels.classes, strict=True)}


def test_a_sitting_survives_a_kill_and_ends_in_a_detector(
    serve, open_tab, folder, flows_file, tmp_path
):
    server = serve()
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", server.address)
    page = open_tab(server.address)
    expected = {answer(page, "b"): "benign", answer(page, "n", "scna"): "scan"}
    expected |= {answer(page, "1"): "scan", answer(page, "a"): "attack"}
    skipped, slip = answer(page, "s"), answer(page, "a")
    page.keyboard.press("u")
    expect(page.locator(".card")).to_have_attribute("data-flow", str(slip))
    expected[answer(page, "b")] = "benign"

    go(page, "Families")
    page.get_by_role("row", name="scna").get_by_role("button", name="Rename").click()
    page.get_by_label("New name").fill("scan")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Renamed")
    go(page, "Label")
    expected[answer(page, "1")] = "scan"

    server.process.kill()
    server.process.wait()
    unsaved = look(page)
    page.keyboard.press("b")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert look(page) == unsaved
    assert on_disk(folder) == expected
    assert Workspace(folder).labels.skipped.tolist() == [skipped]

    page = open_tab(serve("--port", re.search(r":(\d+)/", server.address)[1]).address)
    expect(page.get_by_role("banner")).to_contain_text("6 of 800 flows labelled")
    assert look(page) not in (*expected, skipped)
    go(page, "Finish")
    click(page, "Train the detector")
    for link in ("Detector", "Known devices"):
        with page.expect_download() as download:
            page.get_by_role("link", name=link).click()
        download.value.save_as(tmp_path / download.value.suggested_filename)
    detector = flowsift.load(tmp_path / "detector.flowsift")
    assert {"benign", "scan"} <= set(detector.classes)
    alerts = detector.detect(flowsift.read(flows_file))["alert"].sum()
    expect(page.locator(".stat", has_text="Alerts in this").locator("strong")).to_have_text(
        str(alerts)
    )


def test_two_tabs_and_hasty_fingers_lose_and_invent_nothing(serve, open_tab, folder, flows_file):
    address = serve().address
    one, two, expected = open_tab(address), open_tab(address), {}
    for _ in range(3):
        expected |= {look(one): "benign", look(two): "attack"}
        for page, key in ((one, "b"), (two, "a")):
            page.keyboard.press(key)
        for page in (one, two):
            expect(page.locator(".card")).not_to_have_attribute(
                "data-flow", re.compile(f"^({'|'.join(map(str, expected))})$")
            )
    assert len(expected) == 6
    assert on_disk(folder) == expected

    # A second press while the first is being saved, and a third the moment the next card shows.
    expected[look(one)] = "benign"
    one.evaluate(
        """() => new Promise((done) => {
            const press = () => document.body.dispatchEvent(
                new KeyboardEvent("keydown", {key: "b", bubbles: true}));
            new MutationObserver((_, observer) => { observer.disconnect(); press(); done(); })
                .observe(document.querySelector(".desk").parentNode, {childList: true});
            press();
            press();
        })"""
    )
    contested = look(one)
    assert on_disk(folder) == expected

    two.goto(f"{address}#flow/{contested}")
    two.get_by_role("button", name="Back").wait_for()
    look(two)
    two.keyboard.press("a")
    expect(two.get_by_text("Now labelled")).to_be_visible()
    one.keyboard.press("b")
    expect(one.get_by_role("alert")).to_contain_text("labelled 'attack' elsewhere")
    expected[contested] = "attack"
    assert on_disk(folder) == expected

    one.reload()
    while not one.get_by_role("checkbox").is_enabled():
        answer(one, "s")
    flows = pl.read_parquet(flows_file).with_row_index()
    row = flows.row(look(one), named=True)
    one.keyboard.press("w")
    expect(one.get_by_role("status")).to_contain_text("Copied")
    assert f"ip.addr == {row['dst_ip']}" in one.evaluate("navigator.clipboard.readText()")
    answer(one, "Shift+B")
    together = flows.filter(**{key: row[key] for key in ("src_ip", "dst_ip", "dst_port", "proto")})
    assert on_disk(folder) == dict.fromkeys(together["index"], "benign") | expected
    one.keyboard.press("Control+z")
    expect(one.get_by_role("status")).to_contain_text("Took back")
    assert on_disk(folder) == expected


def test_every_view_does_its_job_and_shows_markup_as_text(
    serve, open_tab, folder, flows_file, markup, tmp_path
):
    page = open_tab(serve().address)

    def shows_markup_as_text():
        expect(page.get_by_role("main")).to_contain_text(markup)
        assert page.locator("#injected, main img").count() == 0

    noted = look(page)
    page.keyboard.press("m")
    page.get_by_label("For this flow").fill(markup)
    page.keyboard.press("Enter")
    expect(page.locator(".note")).to_have_text(markup)
    answer(page, "n", markup)
    shows_markup_as_text()

    flows = pl.read_parquet(flows_file).with_row_index("flow_id").filter(pl.col("flow_id") != noted)
    lookups = flows.filter(dst_port=53)["flow_id"]
    go(page, "Search")
    page.get_by_label("Destination port").fill("53")
    page.keyboard.press("Enter")
    page.get_by_label("Label all of them as").fill("dns")
    shows_markup_as_text()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(f"{len(lookups)} flows will get a first")
    assert len(on_disk(folder)) == 1
    click(page, "Apply the rule")
    expect(page.get_by_role("status")).to_contain_text("Saved")
    assert on_disk(folder) == {noted: markup} | dict.fromkeys(lookups, "dns")
    click(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("Took back")

    given = flows.select("flow_id", "label").gather_every(8)
    given.write_csv(tmp_path / "labels.csv")
    go(page, "Import")
    page.get_by_label("File").set_input_files(tmp_path / "labels.csv")
    click(page, "Preview the file…")
    click(page, "Import")
    expect(page.get_by_role("status")).to_contain_text("Imported")
    assert on_disk(folder) == {noted: markup} | dict(given.rows())

    for view in ("Review", "Progress", "Families"):
        go(page, view)
        page.get_by_role("heading", name=view, exact=True).wait_for()
        shows_markup_as_text()
    page.get_by_role("row", name=markup).get_by_role("button", name="Mark as benign").click()
    expect(page.get_by_role("status")).to_contain_text("is benign")
    assert Workspace(folder).declared_benign == [markup]
    page.get_by_role("row", name=markup).get_by_role("button", name="Merge").click()
    page.get_by_label("Merge into").select_option("benign")
    page.get_by_role("dialog").get_by_role("button", name="Merge").click()
    expect(page.get_by_role("status")).to_contain_text("Merged")
    assert on_disk(folder)[noted] == "benign"

    go(page, "Audit")
    click(page, "Start the audit")
    first = look(page)
    expect(page.get_by_role("main")).not_to_contain_text(re.compile("Why this|Looks like|similar"))
    learner = Workspace(folder).learner()
    rest = [flow for flow in audit.pending(learner).tolist() if flow != first]
    learner.tell(rest, pl.read_parquet(flows_file)["label"].gather(rest))
    answer(page, "b")
    page.get_by_role("link", name="See the result").click()
    expect(page.get_by_role("main")).to_contain_text("100 of 100 random flows answered")
    assert page.title() == "home · flowsift"

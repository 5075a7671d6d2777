import re
import socket
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from flowsift import InputError
from flowsift.jobs.workbench import Workbench
from flowsift.web import guard
from flowsift.web.app import build_app
from flowsift.web.server import serve
from flowsift.workspace import Workspace

HOME = "http://127.0.0.1:8000"  # a name only: the test client opens no socket
ANSWER = {"flow": 1, "name": "scan"}


@pytest.fixture
def client(folder):
    app = build_app(Workbench(Workspace(folder)), "TOKEN", "TICKET")
    return TestClient(app, HOME, headers={"X-Tab": "test"}, follow_redirects=False)


def test_nothing_is_served_without_the_token(client):
    paths = ["api/workspace", "api/answers.csv", "static/main.js"]
    assert [client.get(f"/TOKEN/{path}").status_code for path in paths] == [200] * 3
    assert client.get("/?token=TOKEN").status_code == 200
    for start in ("/", "/WRONG/", "/TOKE/", "/TOKENS/", "/é/"):
        for path in ("", "?token=", "?token=é", "docs", *paths, f"{paths[0]}?token=TOKEN"):
            reply = client.get(start + path)
            assert reply.status_code == 403
            assert "TOKEN" not in reply.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test:8000"},
        {"Host": "127.0.0.1.example.test", "Origin": "http://127.0.0.1.example.test"},
        {"Origin": "http://127.0.0.1:8001"},
        {"Origin": "null"},
    ],
)
def test_another_host_or_origin_can_change_nothing(client, folder, headers):
    assert client.post("/TOKEN/api/answer", json=ANSWER, headers=headers).status_code == 403
    assert len(Workspace(folder).log) == 0
    assert client.post("/TOKEN/api/answer", json=ANSWER, headers={"Origin": HOME}).is_success


def test_the_browsers_ticket_works_once(client):
    assert client.get("/?ticket=WRONG").status_code == 403
    assert client.get("/?ticket=TICKET").headers["location"] == "/?token=TOKEN"
    assert client.get("/?ticket=TICKET").status_code == 403


def test_every_reply_forbids_foreign_content_referrers_and_caching(client):
    for path in ("/", "/?token=TOKEN", "/TOKEN/static/main.js", "/TOKEN/api/workspace"):
        headers = client.get(path).headers
        assert headers["content-security-policy"].startswith("default-src 'none'")
        assert "unsafe" not in headers["content-security-policy"]
        assert (headers["referrer-policy"], headers["cache-control"]) == ("no-referrer", "no-store")


def test_bodies_are_bounded(client, monkeypatch):
    monkeypatch.setattr(guard, "MOST_UPLOADED_BYTES", 100_000)
    upload = "/TOKEN/api/import/file?name=../../labels.csv&preview=true"
    rows = b"flow_id,label\n" + b"1,scan\n" * 10_000
    assert client.post(upload, content=rows).json()["receipt"]["added"] == 1
    assert client.post(upload, content=rows * 2).status_code == 413
    assert client.post(upload, content=iter([rows])).status_code == 411
    assert client.post("/TOKEN/api/note", content=rows).status_code == 413


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("answer", {"flow": 800, "name": "scan"}, "no flow 800"),
        ("answer", {"flow": "one", "name": "scan"}, "flow: "),
        ("answer", {"flow": 1, "name": " "}, "blank"),
        ("search", {"where": {"src_ip": "10.0.0.999"}}, "10.0.0.999"),
        ("undo", {}, "nothing to undo"),
        ("import/file?name=my labels.csv&preview=false", {"a": 1}, "my labels.csv"),
    ],
)
def test_a_bad_request_gets_a_sentence_and_changes_nothing(client, folder, path, body, message):
    reply = client.post(f"/TOKEN/api/{path}", json=body)
    assert reply.status_code == 400
    assert message in reply.json()["error"]
    assert len(Workspace(folder).log) == 0


def test_a_port_in_use_is_named(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"Port {port} is in use"):
            serve(Workspace(folder), port, print)


def test_the_page_names_no_outside_address_and_parses_no_markup():
    for path in Path(guard.__file__).parent.rglob("*"):
        if path.suffix in (".html", ".js", ".css"):
            text = path.read_text(encoding="utf-8").replace("http://www.w3.org/2000/svg", "")
            assert not re.search(r"https?://|innerHTML|insertAdjacentHTML", text), path

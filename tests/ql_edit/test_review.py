"""`ql review`: its server, its scripted forms, and the whole way from a run to an export."""

import signal
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect
from typer.testing import CliRunner

from ql_edit.cli.app import app
from qlcore.errors import Refused
from storage import reviews
from storage.errors import StoreError
from storage.store import Store
from tests.support.batches import own_server, run_job, start_ql, write_scenes
from tests.support.browser import chromium, serving, visiting
from tests.support.history import ask, failure, record_run
from tests.support.pictured import pictured


@pytest.fixture
def store(tmp_path):
    store = Store.open(tmp_path / "store", create=True)
    rows = [pictured(store, name, edit_key=name, good=name != "miss") for name in ("good", "fine", "miss")]
    record_run(store, "1", [*rows, pictured(store, "lost", edit_key="lost", output="edits/lost.png"), failure()])
    return store


def ql(store, *arguments):
    return CliRunner().invoke(app, [*map(str, arguments), "--store", store.url], catch_exceptions=False).output


def test_the_server_answers_only_its_own_page(store):
    decision = {"edit_key": "good", "review": "rejected"}
    with serving(store) as address, httpx.Client(base_url=address, trust_env=False) as client:
        own = urlsplit(address)
        root = f"http://{own.netloc}"
        assert own.hostname == "127.0.0.1"
        for path in ("/", "/review", f"{own.path[:-2]}/", "/é/", f"//{own.path[1:]}"):
            assert client.get(root + path).status_code == 403
        for headers in ({"Host": "example.test"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
            for method, path in (("GET", ""), ("POST", "review"), ("OPTIONS", "review")):
                answer = client.request(method, path, json=decision, headers=headers)
                assert (answer.status_code, answer.headers.get("access-control-allow-origin")) == (403, None)
        assert reviews.stored(store) == {}
        policy = client.get("").headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
        tunnelled = {"Host": "localhost:9", "Origin": "http://localhost:9"}
        assert client.post("review", json=decision, headers=tunnelled).status_code == 200
        assert reviews.stored(store) == {"good": "rejected"}
        with pytest.raises(Refused, match="Cannot listen on port"):
            ql(store, "review", "--port", own.port)


def test_the_server_gives_and_takes_only_what_it_shows(store):
    with serving(store, "image != 'fine'") as address, httpx.Client(base_url=address, trust_env=False) as client:
        (good,) = ask(store, "SELECT output FROM results WHERE image = 'good'")
        assert client.get("picture", params={"path": good["output"]}).content == store.get(good["output"])
        for path in ("ql-store.json", "../store/" + good["output"], ""):
            assert client.get("picture", params={"path": path}).status_code == 404
        for rows in ("4", "-1", "a", "", ",".join(["0"] * 201)):
            assert client.get("0/edits", params={"rows": rows}).status_code == 400
        bodies = [("fine", "approved", 404), ("good", "maybe", 400), (None, "approved", 400), ("x" * 5000, None, 413)]
        for key, review, status in bodies:
            assert client.post("review", json={"edit_key": key, "review": review}).status_code == status
        assert reviews.stored(store) == {}


def test_a_reload_shows_new_results_and_an_open_page_keeps_its_own(store):
    with serving(store) as address, httpx.Client(base_url=address, trust_env=False) as client:
        worst = client.get("0/edits?rows=0").json()
        for run in ("2", "3"):
            assert client.get("0/edits?rows=0").json() == worst
            record_run(store, run, [failure(f"{run}-new.png")])
            assert f"{run}-new.png" in client.get("").text
        assert client.get("0/edits?rows=0").status_code == 409


def test_reviews_from_a_script(store):
    said = ql(store, "review", "--approve", "image != 'miss' -- a comment", "--reject", "success = 0")
    assert said == "Approved 2 edits. Passed over 2 edits with no picture.\nRejected 1 edit.\n"
    first = {"good": "approved", "fine": "approved", "miss": "rejected"}
    assert reviews.stored(store) == first
    ql(store, "review", "--where", "image = 'good' OR image = 'lost'", "--reject", "review = 'approved'")
    assert reviews.stored(store) == first | {"good": "rejected"}
    assert ql(store, "review", "--undo") == "Took back the review of 1 edit.\n"
    for arguments in (["--reject", ""], ["--approve", "true", "--reject", "true"], ["--undo", "--reject", "true"]):
        with pytest.raises(Refused):
            ql(store, "review", *arguments)
    with pytest.raises(StoreError, match="no_such_column"):
        ql(store, "review", "--approve", "true", "--reject", "no_such_column")
    assert reviews.stored(store) == first


@contextmanager
def started(folder):
    """`ql review` in a process of its own, and its address."""
    with start_ql(folder, "review", "--store", "store") as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


def test_from_a_run_through_the_page_and_a_restart_to_the_export(tmp_path):
    folder = write_scenes(tmp_path / "in", [0, 1], "remove one")
    (folder / "broken.png").write_bytes(b"")

    def run():
        run_job(tmp_path / "store", folder, methods="anchored,copy")
        store = Store.open(tmp_path / "store")
        rows = ask(store, "FROM current_results WHERE status = 'ok'")
        return store, {(row["image"], row["method"]): row for row in rows}

    def exported(name):
        ql(store, "export", "--format", "yolo", "--out", tmp_path / name)
        return sorted(Image.open(path).tobytes() for path in (tmp_path / name).rglob("*.png"))

    def pixels(*rows):
        return sorted(Image.open(Path(store.root, row["output"])).tobytes() for row in rows)

    with own_server():
        store, first = run()
        kept, rejected, approved = first["0.png", "anchored"], first["1.png", "anchored"], first["0.png", "copy"]
        assert [row["success"] for row in (kept, rejected, approved)] == [1, 1, 0]
        with chromium() as browser:
            with started(tmp_path) as (server, address), visiting(browser, address) as page:
                expect(page.locator(".verdict")).to_have_text(["failed"] * 2 + ["not edited"] * 2 + ["success"] * 2)
                expect(page.locator(".cause").first).to_contain_text("broken.png is an empty file")
                cards = [page.locator("article", has_text=row["edit_key"]) for row in (approved, rejected, kept)]
                expect(cards[0].locator(".fault")).to_have_text(["extra dog"])
                for card, key, review in zip(cards, "ar", ("approved", "rejected"), strict=False):
                    card.press(key)
                    expect(card).to_have_attribute("data-review", review)
                server.kill()
                server.wait()
                cards[2].press("r")
                expect(page.locator("#controls .notice")).to_contain_text("That review was not stored")
                expect(cards[2]).to_have_attribute("data-review", "not reviewed")
            with started(tmp_path) as (server, again), visiting(browser, again) as page:
                assert urlsplit(again).path != urlsplit(address).path
                expect(page.locator("[data-review=approved]")).to_contain_text(approved["edit_key"])
                expect(page.locator("[data-review=rejected]")).to_contain_text(rejected["edit_key"])
                server.send_signal(signal.SIGINT)
                assert (server.wait(), server.stderr.read()) == (0, "")
        assert exported("reviewed") == pixels(kept, approved)

        _, second = run()
    assert [name for name in first if first[name]["edit_key"] != second[name]["edit_key"]] == [("1.png", "anchored")]
    assert exported("redone") == pixels(kept, approved, second["1.png", "anchored"])
    ql(store, "prune")
    assert [store.exists(row["output"]) for row in (kept, approved, rejected)] == [True, True, False]

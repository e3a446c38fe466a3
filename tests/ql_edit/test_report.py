import pytest
from playwright.sync_api import sync_playwright

from ql_edit.report.page import write_report
from qlcore.errors import Refused
from storage.schemas import ADAPTERS
from storage.store import Store
from tests.support.history import failure, ql, record_run
from tests.support.pictured import pictured
from tests.support.s3 import find_tool

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
MARKUP = """</script><img src=x onerror="document.title='run'"> <!-- "a" & 'b' {{ 7 * 7 }} =1+1"""


@pytest.fixture(scope="module")
def browser():
    chromium = find_tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a report, which must raise no error and ask for nothing but itself."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def visit(path):
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert faults == []


@pytest.fixture
def store(tmp_path):
    return Store.open(tmp_path / "store", create=True)


def test_the_page_shows_tables_charts_and_the_worst_edits_first(store, tmp_path, visit):
    store.commit(ADAPTERS, [{"adapter_key": "k", "losses": [0.5, 0.3, 0.2]}])
    rows = [
        pictured(store, "good.png", adapter_key="k", source_count=2),
        pictured(store, "good.png", method="copy", edit_happened=False, success=False),
        pictured(store, "miss.png", good=False),
        failure("broken.png", error="It is empty."),
    ]
    record_run(store, "1", rows)
    record_run(store, "2", rows[:1])
    done = ql("report", "--store", store.url, "--out", tmp_path / "r.html")
    assert "4 of 4 edits" in done.stdout, done.stderr
    page = visit(tmp_path / "r.html")

    cells = page.locator("#leaderboard tr", has_text="anchored").locator("td").all_inner_texts()
    assert [cell.split()[0] for cell in cells[4:9]] == ["3", "3", "1", "33.3", "50.0"]
    assert [page.locator(f"#{chart} circle").count() for chart in ("counts", "trend", "losses")] == [3, 3, 3]
    assert page.locator("#trend title", has_text="copy: 0 ").count() == 1
    page.select_option("#metric", "oa")
    assert page.locator("#trend title", has_text="copy: 100 ").count() == 1

    assert page.locator(".verdict").all_inner_texts() == ["failed", "wrong layout", "not edited", "success"]
    assert page.locator("article .error").inner_text() == "It is empty."
    page.select_option("select[name=verdict]", "success")
    frame, box = (page.locator(part).first.bounding_box() for part in ("img[alt=result]", "rect.target"))
    centre = [(box[at] + box[size] / 2 - frame[at]) / frame[size] for at, size in (("x", "width"), ("y", "height"))]
    assert centre == pytest.approx([0.25, 0.5], abs=0.005)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [96, 96]
    page.uncheck("#show-target")
    assert [page.locator(f"rect.{kind}:visible").count() for kind in ("target", "found")] == [0, 1]
    page.click(".pair")
    assert page.locator("dialog img:visible").count() == 2


def test_users_words_stay_text(store, tmp_path, visit):
    words = dict.fromkeys(("caption", "method", "label", "pack", "disagreement"), MARKUP)
    rows = [pictured(store, MARKUP, MARKUP, target_labels=[MARKUP] * 2, **words), failure(error=MARKUP)]
    record_run(store, MARKUP, rows, manifest=MARKUP)
    write_report(store, tmp_path / "r.html", f"image != $${MARKUP}!$$")
    page = visit(tmp_path / "r.html")
    assert page.title() == "QL-Edit report"
    assert page.locator("img").count() == 2
    for part in ("article b", "article .error", "#leaderboard td", ".legend span", "code"):
        assert any(MARKUP in text for text in page.locator(part).all_text_contents()), part
    page.select_option("select[name=method]", MARKUP)
    assert page.locator("article").count() == 1


def test_ten_thousand_edits_are_paged_and_all_can_be_found(store, tmp_path, visit):
    row = pictured(store)
    edits = [
        row | {"image": f"{n}.png", "image_key": str(n // 5), "edit_key": str(n), "ap": n / 1e4} for n in range(10_001)
    ]
    record_run(store, "1", edits)
    assert write_report(store, tmp_path / "r.html") == (10_000, 10_001)
    page = visit(tmp_path / "r.html")
    assert page.get_by_text("holds the 10,000 worst").is_visible()
    page.click("#next")
    assert (page.inner_text("#range"), page.locator("article").count()) == ("49 to 96 of 10000", 48)
    page.fill("#search", "9999.PNG")
    assert page.inner_text("#range") == "1 to 1 of 1"


def test_a_lost_picture_is_marked(store, tmp_path, visit):
    record_run(store, "1", [pictured(store, output="edits/gone.png")])
    write_report(store, tmp_path / "r.html")
    assert visit(tmp_path / "r.html").inner_text(".absent") == "file missing from the store"


def test_refusals(store, tmp_path):
    for out, message in (("r.html", "no results"), ("no/r.html", "Cannot write"), (".", "Cannot write")):
        with pytest.raises(Refused, match=message):
            write_report(store, tmp_path / out)

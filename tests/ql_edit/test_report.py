"""The page in Chromium, as a file and as served."""

import re
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from ql_edit.report import charts
from ql_edit.report.page import write_report
from ql_edit.report.selection import Selection
from qlcore.errors import Refused
from qlcore.images import encode_png
from storage import reviews
from storage.metrics import METRICS
from storage.schemas import ADAPTERS, FILES
from storage.store import Store
from tests.support.browser import chromium, serving, visiting
from tests.support.history import failure, record_run
from tests.support.pictured import PLACES, TREE, pictured

MARKUP = """</script><img src=x onerror="document.title='run'"> <!-- "a" & 'b' {{ 7 * 7 }} =1+1"""
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
BOTH = pytest.mark.parametrize("served", [False, True], ids=["report", "review"])


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def store(tmp_path):
    return Store.open(tmp_path / "store", create=True)


@pytest.fixture
def visit(browser, store, tmp_path):
    def visit(served=False, where=None, **options):
        if served:
            address = stack.enter_context(serving(store, where))
        else:
            write_report(store, tmp_path / "r.html", where)
            address = (tmp_path / "r.html").as_uri()
        page = stack.enter_context(visiting(browser, address, **options))
        page.wait_for_selector("article")
        return page

    with ExitStack() as stack:
        yield visit


def many(store, count):
    """Successes named 000.png and so on, in that order from worst to best."""
    return [pictured(store, f"{n:03}.png", ap=n / count, width=96, height=64) for n in range(count)]


def test_the_leaderboard_and_the_charts(store, visit):
    store.commit(ADAPTERS, [{"adapter_key": "k", "losses": [0.5, 0.9, 0.4]}])
    rows = [
        pictured(store, "good.png", adapter_key="k", source_count=2, self_judged=True),
        pictured(store, "good.png", method="copy", edit_happened=False, success=False),
        pictured(store, "miss.png", good=False),
        failure("broken.png"),
    ]
    record_run(store, "1", rows)
    record_run(store, "2", rows[:1])
    page = visit(**PHONE)

    assert page.locator("#leaderboard thead th").all_inner_texts()[1:] == [
        *("Success %", "OA %", "AP %", "Edits", "Pictures", "Failed")
    ]
    anchored, copy = (page.locator("#leaderboard tr", has_text=method) for method in ("anchored", "copy"))
    assert [cell.split()[0] for cell in anchored.locator("td").all_inner_texts()] == [
        *("33.3", "50.0", "50.0", "3", "3", "1")
    ]
    assert [row.locator(".best").all_inner_texts() for row in (anchored, copy)] == [["33.3"], ["100.0", "100.0"]]
    expect(anchored.locator("[data-metric=success]")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.locator("#self-judged")).to_contain_text("mini pack, the judge is also the detector")
    assert all(metric.meaning in page.inner_text("#glossary") for metric in METRICS)

    assert [page.locator(f"#{chart} circle").count() for chart in ("counts", "trend", "losses")] == [3, 3, 3]
    dots = page.locator("circle", has_text="anchored").evaluate_all("dots => dots.map(dot => dot.getAttribute('fill'))")
    assert set(dots) == {anchored.locator("path").get_attribute("stroke")}
    assert copy.locator("path").get_attribute("stroke") not in dots
    heights = page.locator("#losses polyline").evaluate_all("lines => lines.flatMap(l => [...l.points].map(p => p.y))")
    assert 10 <= min(heights) < max(heights) <= 220, "a curve leaves the axes"
    assert page.locator("#trend title", has_text="copy: 0 ").count() == 1
    page.select_option("#metric", "oa")
    assert page.locator("#trend title", has_text="copy: 100 ").count() == 1


def test_a_fall_in_loss_shows_through_noise_unlike_pictures_and_early_stops(store):
    rng, curves = np.random.default_rng(0), {}
    for steps, level in enumerate(np.geomspace(0.001, 0.1, 40), 180):
        curves[str(steps)] = level * np.linspace(1.02, 0.79, steps) * rng.gamma(4, 1 / 4, steps)
    store.commit(ADAPTERS, [{"adapter_key": key, "losses": curve.tolist()} for key, curve in curves.items()])
    record_run(store, "1", [pictured(store, key, adapter_key=key) for key in curves])
    (series,) = charts.losses(Selection(store))
    shown = [point["loss"][0] for point in series["points"]]
    assert shown == pytest.approx(np.linspace(100, 80, len(shown)), abs=4)


def test_the_trend_joins_only_runs_that_are_alike(store):
    fewer = {"variant": "v2", "label": "edit.steps=2"}
    for run, columns, instructions in (("1", {}, "a"), ("2", fewer, "a"), ("3", {}, "a"), ("4", {}, "b")):
        record_run(store, run, [pictured(store, **columns)], instructions=instructions)
    lines = {series["name"]: [point["x"] for point in series["points"]] for series in charts.trend(Selection(store))}
    assert lines == {"anchored, default, a": [1, 3], "anchored, edit.steps=2": [2], "anchored, default, b": [4]}


def test_cards_come_worst_first_and_say_what_is_wrong(store, visit):
    told = {"faults": [{"fault": "extra", "label": "dog", "box": TREE}], "miss_reason": "A dog is left over."}
    rows = [
        pictured(store, "good.png", oa=0, faults=[], reading="2 dogs become cats", meta={"sku": "A-1"}, kind="layout"),
        pictured(store, "own-class.png", judged=False),
        pictured(store, "ugly.png", oa=0, success=False, faults=[], miss_reason="The fill is smeared."),
        pictured(store, "same.png", edit_happened=False, success=False),
        pictured(store, "told.png", good=False, ap=0.5, **told),
        pictured(store, "from-0.1.1.png", good=False),
        failure("broken.png", error="It is empty."),
    ]
    record_run(store, "1", rows)
    page = visit()
    verdicts = ["failed", "wrong layout", "wrong layout", "not edited", "other miss", "not judged", "success"]
    assert page.locator(".verdict").all_inner_texts() == verdicts
    broken, old, new, _, ugly, unjudged, good = page.locator("article").all()
    assert [card.locator(".cause").inner_text() for card in (broken, new, ugly)] == [
        *("It is empty.", "A dog is left over.", "The fill is smeared.")
    ]
    assert "cat" in old.locator(".cause").inner_text()
    assert "does not know the class" in unjudged.locator(".cause").inner_text()
    assert good.locator(".fault, .cause").count() == 0
    assert all(text in good.inner_text() for text in ("2 dogs become cats", "sku: A-1", rows[0]["edit_key"]))

    for card, text, (x0, y0, x1, y1) in ((old, "missing cat", PLACES[1]), (new, "extra dog", TREE)):
        assert card.locator(".fault").all_inner_texts() == [text]
        frame, box = (card.locator(part).bounding_box() for part in ("img[alt=after]", ".fault"))
        edges = [(box["x"] - frame["x"]) / frame["width"], (box["y"] - frame["y"]) / frame["height"]]
        sides = [box["width"] / frame["width"], box["height"] / frame["height"]]
        assert edges + sides == pytest.approx([x0, y0, x1 - x0, y1 - y0], abs=0.01)
    assert good.locator(".box:visible").all_inner_texts() == ["cat", "cat"]
    page.check("#controls input[name=found]")
    page.uncheck("#controls input[name=target]")
    assert good.locator(".box:visible").count() == 1
    page.keyboard.press("b")
    assert page.locator(".box:visible").count() == 0


def test_superseded_edits_are_history(store, tmp_path):
    record_run(store, "1", [pictured(store, edit_key="from the wrong labels")])
    record_run(store, "2", [pictured(store, edit_key="from the right labels")])
    assert write_report(store, tmp_path / "r.html", "review IS NULL AND started_at < now()") == (1, 1)
    assert "wrong labels" not in (tmp_path / "r.html").read_text()
    assert write_report(store, tmp_path / "r.html", history=True, limit=1) == (1, 2)
    assert "holds the 1 worst" in (tmp_path / "r.html").read_text()


@BOTH
def test_users_words_stay_text(store, visit, served):
    words = dict.fromkeys(("caption", "method", "label", "pack", "disagreement", "reading", "miss_reason"), MARKUP)
    words |= {"meta": {MARKUP: MARKUP}, "faults": [{"fault": "extra", "label": MARKUP, "box": TREE}]}
    worded = pictured(store, MARKUP, MARKUP, good=False, target_labels=[MARKUP] * 2, self_judged=True, **words)
    record_run(store, MARKUP, [worded, failure(error=MARKUP)], manifest=MARKUP)
    page = visit(served, f"image != $${MARKUP}!$$")
    page.click("nav a[href='#summary']")
    page.wait_for_selector("#leaderboard table")
    page.locator(".pair").last.click()
    for part in ("article b", ".cause", ".box", "#leaderboard th", ".legend", "code", "#about dt", "#self-judged"):
        expect(page.locator(part, has_text=MARKUP).first).to_be_attached()
    assert page.title().startswith("QL-Edit")
    assert page.locator("img").count() == 4
    page.keyboard.press("Escape")
    page.select_option("select[name=method]", MARKUP)
    page.reload()
    expect(page.locator("article")).to_have_count(1)


def test_filters_live_in_the_address(store, visit):
    other = pictured(store, "007.png", "add two", kind="count", meta={"sku": "Café-9"}, edit_key="0123456789abcdef")
    record_run(store, "1", [*many(store, 120), other])
    page = visit(served=True)
    shown = page.locator("#range")
    page.click("#more")
    expect(shown).to_have_text("49 to 96 of 121")
    page.locator("article").last.scroll_into_view_if_needed()
    page.select_option("select[name=kind]", "class")
    expect(shown).to_have_text("1 to 48 of 120")
    expect(page.locator("article", has_text="000.png")).to_be_in_viewport()
    page.fill("#search", "CATS 11")
    expect(shown).to_have_text("1 to 11 of 11")

    page.reload()
    expect(shown).to_have_text("1 to 11 of 11")
    expect(page.locator("#search")).to_have_value("CATS 11")
    page.go_back()
    page.go_back()
    expect(shown).to_have_text("49 to 96 of 121")
    assert [page.input_value(control) for control in ("#search", "select[name=kind]")] == ["", ""]

    for words in ("cafe\N{COMBINING ACUTE ACCENT}-9", "01234567", "edits/01/0123456789abcdef.png", '"add two"'):
        before = page.url
        page.fill("#search", words)
        expect(page).not_to_have_url(before)
        expect(shown).to_have_text("1 to 1 of 1")
    page.click("#clear")
    page.get_by_role("button", name="007.png").first.click()
    expect(shown).to_have_text("1 to 2 of 2")
    assert page.url.endswith("#image=007.png")


def test_the_large_view_by_key_mouse_and_finger(store, visit):
    record_run(store, "1", many(store, 50))
    page = visit(**PHONE)
    place, picture = page.locator("#place"), page.locator("#stage img:visible")
    page.locator("article").nth(47).focus()
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowRight")
    expect(place).to_have_text("49 of 50")
    page.reload()
    expect(page.locator("#about")).to_contain_text("048.png")
    assert (picture.get_attribute("alt"), picture.bounding_box()["width"]) == ("after", 390)

    page.click("#forward")
    page.keyboard.press("+")
    page.mouse.move(300, 250)
    page.mouse.down()
    page.mouse.move(100, 250)
    page.mouse.up()
    zoomed = picture.bounding_box()
    assert (zoomed["x"], zoomed["width"]) == (-195, 585)
    page.keyboard.press("Space")
    assert (picture.get_attribute("alt"), picture.bounding_box()) == ("before", zoomed)
    page.keyboard.press("0")

    session = page.context.new_cdp_session(page)

    def touch(*moments):
        for kind, xs in zip(("touchStart", "touchMove", "touchEnd"), (*moments, ()), strict=True):
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": 250} for x in xs]})

    touch([100], [300])
    expect(place).to_have_text("49 of 50")
    touch([150, 250], [100, 300])
    expect(picture).to_have_css("width", "780px")
    page.keyboard.press("Escape")
    expect(page.locator("article", has_text="048.png")).to_be_focused()
    assert "edit=" not in page.url


@BOTH
def test_a_picture_that_cannot_be_shown_says_why(store, visit, served):
    clear = encode_png(Image.new("RGBA", (96, 64)))
    names = ("clear", "cut", "lost", "pruned")
    for name in names:
        store.put(f"edits/{name}.png", clear)
    record_run(store, "1", [pictured(store, name, output=f"edits/{name}.png") for name in names])
    store.fs.pipe_file(store.locate("edits/cut.png"), clear[:-20])
    store.delete("edits/lost.png")
    store.delete("edits/pruned.png")
    store.commit(FILES, [{"path": "edits/pruned.png", "pruned": True}])
    page = visit(served, viewport={"width": 1400, "height": 1400})
    expect(page.locator(".absent")).to_contain_text(["Damaged", "Missing", "ql prune"])
    alpha = """async image => {
        await image.decode();
        const canvas = new OffscreenCanvas(1, 1).getContext("2d");
        canvas.drawImage(image, 0, 0);
        return canvas.getImageData(0, 0, 1, 1).data[3];
    }"""
    assert [page.locator(f"img[alt={side}]").first.evaluate(alpha) for side in ("before", "after")] == [255, 0]
    if served:
        page.locator("article", has_text="lost").get_by_role("button", name="Approve").click()
        expect(page.locator("#controls .notice")).to_contain_text("not stored. Missing")
        assert reviews.stored(store) == {}


def test_reviews_by_key_are_stored_and_undone(store, visit):
    rows = many(store, 4)
    keys = [row["edit_key"] for row in rows]
    record_run(store, "1", [failure("broken.png"), *rows])
    reviews.record(store, [keys[1]], "approved")
    page = visit(served=True)
    tally = page.locator("#tally")
    for key in ("ArrowRight", "r", "A", "Control+a", "r", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#place")).to_have_text("4 of 5")
    # Held down, the key repeats.
    for _ in range(3):
        page.keyboard.down("r")
    expect(tally).to_have_text(re.compile(r"1\sapproved · 2\srejected"))
    assert reviews.stored(store) == {keys[0]: "approved", keys[1]: "rejected", keys[2]: "rejected"}

    page.keyboard.press("u")
    page.keyboard.press("Control+z")
    expect(page.locator("#place")).to_have_text("3 of 5")
    expect(page.locator("#about [value=approved]")).to_have_attribute("aria-pressed", "true")
    assert reviews.stored(store) == {keys[0]: "approved", keys[1]: "approved"}
    page.click("#about [value=approved]")
    expect(tally).to_have_text(re.compile(r"1\sapproved$"))
    page.keyboard.press("Escape")
    page.locator("#search").press_sequentially("ra")
    page.click("#clear")
    page.select_option("select[name=review]", "approved")
    expect(page.locator("article")).to_have_count(1)
    page.click("nav a[href='#summary']")
    expect(page.locator("#agreement [data-count=approved_successes]")).to_have_text("1")
    assert reviews.stored(store) == {keys[0]: "approved"}


def test_refusals(store, tmp_path):
    for out, message in (("r.html", "no results"), ("no/r.html", "Cannot write"), (".", "Cannot write")):
        with pytest.raises(Refused, match=message):
            write_report(store, tmp_path / out)

"""`scorecard-db edit` in Chromium, with the mouse and with the keyboard."""

import signal

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import scorecard_db as sdb
from tests.conftest import SCRIPT
from tests.editor.browser.screen import Screen
from tests.editor.comparing import assert_is_the_fit_of_its_spec, labels, points
from tests.editor.serving import served


@pytest.fixture
def opened(tab, tmp_path):
    """Gives the screen for a card and its rows. No test may cause an error in the page, or a request to elsewhere."""
    tab.on("console", lambda line: "Content Security Policy" in line.text and tab.errors.append(line.text))

    def run(card, rows):
        with served(card, rows, tmp_path) as server:
            tab.goto(server.address)
            yield Screen(tab).settle(), server

    sessions = []
    yield lambda card, rows: sessions.append(run(card, rows)) or next(sessions[-1])
    for session in sessions:
        next(session, None)
    assert tab.errors == tab.outside == []


def test_with_the_mouse(opened, first, book):
    screen, server = opened(first, book)
    screen.shoot("opened")
    screen.choose("age")
    screen.drag(screen["cut 3"], right=70, shot="dragging a cut")
    screen.expect_edits(1, "age: moved the cut at 40 to 4")
    chart = screen.root.locator(".bin-chart")
    between = np.mean([screen[f"cut {cut}"].bounding_box()["x"] + 12 for cut in (2, 3)]) - chart.bounding_box()["x"]
    chart.dblclick(position={"x": between, "y": 120})
    screen.expect_edits(2, "age: split [30, ")
    screen["tick 0"].check()
    screen["tick 1"].check()
    screen["merge"].click()
    screen.expect_edits(3, "merged (-inf, 25) and [25, 30)")
    screen.shoot("ranges")

    screen.choose("purpose")
    screen.drag(screen["category holiday"], onto=screen.root.locator('[data-group="3"]'), shot="dragging a category")
    screen.expect_edits(4, "moved holiday to the group {small business}")
    screen["freeze"].click()
    screen.expect_edits(5, "froze all the variables but purpose")
    screen.shoot("categories")
    screen.choose("income")
    screen.shoot("frozen")
    screen.choose("delinquencies")
    screen.shoot("off the card")
    screen["add"].click()
    screen.expect_edits(6, "delinquencies: added")
    screen["rebin"].click()
    screen.expect_edits(7, "binned afresh")
    screen["drop"].click()
    screen.expect_edits(8, "dropped")
    screen["undo"].click()
    screen.expect_edits(7)
    screen.choose("id")
    screen.shoot("no variable")
    screen["sql"].click()
    card = sdb.load(server.out)
    expect(screen["sql text"]).to_have_text(card.to_sql(source="applications"))
    screen["dialect"].select_option("snowflake")
    expect(screen["sql text"]).to_have_text(card.to_sql("snowflake", source="applications"))
    screen.shoot("sql")

    assert_is_the_fit_of_its_spec(card, book)
    shown = screen.root.locator(".tile .rank").all_inner_texts()
    assert shown == [f"{gini:.4f}" for gini in card.performance()["gini"]]


def test_with_the_keyboard_alone(opened, first, book):
    screen, server = opened(first, book)
    keys = screen.page.keyboard

    def tab_to(key, backwards=False):
        for _ in range(80):
            if screen[key].evaluate("node => node === document.activeElement"):
                return
            keys.press("Shift+Tab" if backwards else "Tab")
        pytest.fail(f"Tab does not reach {key}")

    def enter(key, text, **direction):
        tab_to(key, **direction)
        keys.press("Control+a")
        keys.type(text)
        keys.press("Enter")

    tab_to("save")
    keys.press("Tab")
    keys.type("inco")
    keys.press("Enter")
    expect(screen.root.locator(".chosen h2 bdi")).to_have_text("income")
    enter("special", "0, 99")
    screen.expect_edits(1, "special codes to 0 and 99")
    tab_to("cut 2")
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft"):
        keys.press(key)
    screen.shoot("keyboard")
    moved = screen["cut 2"].get_attribute("aria-valuetext")
    keys.press("Enter")
    screen.expect_edits(2, f"moved the cut at 30000 to {moved}")
    expect(screen["cut 2"]).to_be_focused()
    keys.press("Delete")
    screen.expect_edits(3, "merged")
    keys.press("Control+z")
    screen.expect_edits(2)
    keys.press("Control+Shift+z")
    screen.expect_edits(3)
    enter("points 0", "-12")
    screen.expect_edits(4, "at -12")
    enter("from 1", "21500")
    screen.expect_edits(5, "to 21500")
    tab_to("treat -1")
    keys.type("w")
    screen.expect_edits(6, "missing to worst")
    enter("split", "abc")
    expect(screen.root.get_by_role("alert")).to_contain_text("'abc' is no value of 'income'")
    screen.shoot("refused")
    enter("split", "80000")
    screen.expect_edits(7, "at 80000")
    enter("note 7", "Private banking")
    screen.settle()

    search = screen.root.get_by_role("searchbox")
    search.fill("")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "Enter"):
        keys.press(key)
    tab_to("category car")
    keys.press("ArrowDown")
    keys.press("Enter")
    screen.expect_edits(8, "moved car to")
    expect(screen["category car"]).to_be_focused()
    enter("move", "Medical")
    screen.expect_edits(9, "moved medical to a new group")

    card = sdb.load(server.out)
    assert labels(card, "income") == ["(-inf, 21500)", "[21500, 50000)", "[50000, 80000)", "[80000, inf)"]
    assert points(card, "income")[0] == -12
    assert card.record.edits[6].note == "Private banking"


def test_a_reload_loses_nothing_and_a_lost_connection_shows(opened, first, book):
    screen, server = opened(first, book)
    screen.choose("age")
    screen.type("split", "50")
    screen.expect_edits(1)
    screen.page.reload()
    screen.expect_edits(1, "split [40, 60) at 50")
    expect(screen.root.locator(".chosen h2 bdi")).to_have_text("age")

    server.process.send_signal(signal.SIGSTOP)
    screen.type("split", "35")
    expect(screen.root.get_by_role("status")).to_have_text("Working…")
    screen.shoot("working")
    server.process.send_signal(signal.SIGCONT)
    screen.expect_edits(2)

    server.process.send_signal(signal.SIGINT)
    expect(screen.root.get_by_role("status")).to_have_text("Not connected")
    screen.shoot("lost")
    assert server.process.wait(60) == 0
    assert len(sdb.load(server.out).record.edits) == 2


def test_users_text_stays_text_at_any_width(opened, awkward):
    rows = awkward(3_000, 6).rename(columns={"bureau_attribute_0": '"><img src=x onerror=alert(1)>'})
    screen, _ = opened(sdb.fit(rows, target="bad", spec={"selection": {"criterion": "none"}}), rows)
    screen.choose("<b>occupation</b>")
    screen.drag(screen.root.locator(".chip", has_text=SCRIPT), onto=screen.root.locator('[data-group="-2"]'))
    screen.expect_edits(1, SCRIPT)
    screen.type("note 1", SCRIPT)
    screen.settle()
    assert screen.root.locator("script, img, .chosen b").count() == 0
    assert screen.page.title() == "Bin editor"
    for width in (1440, 900, 420):
        screen.page.set_viewport_size({"width": width, "height": 900})
        room = screen.root.locator(".chosen").evaluate("part => part.clientWidth")
        expect(screen.root.locator(".bin-chart")).to_have_attribute("width", str(room))
        screen.shoot(f"awkward at {width}")
        assert screen.overflowing() == []


def test_500_candidates(opened):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.standard_normal((2_000, 500)).round(2)).add_prefix("attribute_")
    rows["bad"] = random.random(2_000) < 1 / (1 + np.exp(1.5 - rows["attribute_0"] - rows["attribute_377"]))
    screen, _ = opened(sdb.fit(rows, target="bad", include="attribute_0"), rows)
    expect(screen.root.locator(".list button.off")).to_have_count(499)
    expect(screen.root.locator(".list button.off").first).to_contain_text("attribute_377")
    screen.shoot("500 candidates")
    screen.root.get_by_role("searchbox").fill("_499")
    expect(screen.root.locator(".list button")).to_have_count(1)


def test_a_large_table_shows_an_estimate_first(opened, spec):
    rows = sdb.loan_book(40_000)
    screen, _ = opened(sdb.fit(rows, target="bad", spec=spec | {"model": {"working_set": 25_000}}), rows)
    screen.root.evaluate(
        """root => new MutationObserver(() => (window.seen ??= []).push(root.querySelector(".status").textContent))
            .observe(root, {attributes: true})"""
    )
    screen["drop"].click()
    screen.expect_edits(1)
    seen = screen.page.evaluate("seen")
    assert any(text.startswith("Estimate from") for text in seen)
    assert seen[-1] == "Saved in edited.json"

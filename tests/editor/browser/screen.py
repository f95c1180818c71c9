"""The editor on screen, as its user works it."""

import os
from pathlib import Path

from playwright.sync_api import expect


class Screen:
    def __init__(self, page):
        self.page, self.root = page, page.locator(".sdb-editor").first

    def __getitem__(self, key):
        return self.root.locator(f'[data-key="{key}"]')

    def settle(self):
        expect(self.root).to_have_attribute("data-status", "ready")
        return self

    def choose(self, variable):
        self[f"variable {variable}"].click()
        expect(self.root.locator(".chosen h2 bdi")).to_have_text(variable)
        self.settle()

    def type(self, key, text):
        self[key].fill(text)
        self[key].press("Enter")

    def drag(self, source, right=0, onto=None, shot=None):
        source.scroll_into_view_if_needed()
        box, mouse = source.bounding_box(), self.page.mouse
        x, y = box["x"] + box["width"] / 2, box["y"] + 8
        mouse.move(x, y)
        mouse.down()
        mouse.move(x + right, y if onto is None else onto.bounding_box()["y"] + 12, steps=4)
        if shot:
            self.shoot(shot, whole=False)
        mouse.up()

    def expect_edits(self, count, last=None):
        edits = self.root.locator(".history li:not(.undone) .what")
        refusal = self.root.locator(".notice.fail")
        expect(edits.nth(count - 1).or_(refusal).first).to_be_visible()
        assert not refusal.count(), refusal.all_inner_texts()
        expect(edits).to_have_count(count)
        if last:
            expect(edits.first).to_contain_text(last)
        self.settle()

    def overflowing(self):
        """What sticks out of the editor, or of the table's own box."""
        return self.root.evaluate(
            """root => [root, ...root.querySelectorAll(".scrolls, .centre, .tile")]
                .filter(box => box.scrollWidth > box.clientWidth + 2).map(box => box.className)"""
        )

    def shoot(self, name, whole=True):
        """Keep a picture, if SCORECARD_DB_SCREENSHOTS names a folder."""
        if folder := os.environ.get("SCORECARD_DB_SCREENSHOTS"):
            if whole:
                self.page.evaluate("scrollTo(0, 0)")
            self.page.screenshot(path=Path(folder, f"{name}.png"), full_page=whole)

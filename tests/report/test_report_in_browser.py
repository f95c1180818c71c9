"""The page as headless Chromium lays it out."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

import scorecard_db as sdb

QUIET = [f"--disable-{each}" for each in ("gpu", "quic", "background-networking", "component-update", "sync")]
MEASURE = """<script>
const all = selector => [...document.querySelectorAll(selector)];
const outside = (inner, outer) => inner.left < outer.left - 1 || inner.right > outer.right + 1
    || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
document.body.dataset.measured = JSON.stringify({
  title: document.title,
  scripts: all("script").length,
  headings: all("h2").map(heading => heading.lastChild.textContent),
  drawn: all("article svg").filter(svg => svg.getBoundingClientRect().height > 50).length,
  tooWide: all("html, .table, pre").filter(box => box.scrollWidth > box.clientWidth + 1)
    .map(box => box.innerText.slice(0, 80)),
  cutOff: all("svg text")
    .filter(text => outside(text.getBoundingClientRect(), text.ownerSVGElement.getBoundingClientRect()))
    .map(text => text.textContent),
  deadLinks: all("nav a").filter(link => !document.querySelector(link.hash)).length,
  bins: all("td.bin").map(cell => cell.textContent),
});
</script>"""


def lay_out(report, folder):
    """Without the page's content policy, so that this script runs, and so would any in a user's text."""
    page, dropped = re.subn(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", report.read_text(encoding="utf-8"))
    assert dropped == 1
    (measured := folder / "measured.html").write_text(page.replace("</body>", f"{MEASURE}</body>"), encoding="utf-8")
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    assert browser, "these tests need chromium on the PATH"
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    options = [
        "--headless",
        "--no-first-run",
        *QUIET,
        *as_root,
        f"--user-data-dir={folder / 'profile'}",
        "--window-size=1100,1400",
    ]
    run = subprocess.run(
        [browser, *options, "--dump-dom", measured.as_uri()], capture_output=True, timeout=300, check=True
    )
    return json.loads(html.unescape(re.search(r'data-measured="([^"]*)"', run.stdout.decode())[1]))


@pytest.mark.parametrize("variables", [4, 60])
def test_nothing_runs_overflows_or_is_cut_off(awkward, variables, tmp_path):
    rows = awkward(4_000, variables).assign(month=lambda frame: frame.index % 3)
    groups = [[category] for category in rows.iloc[:, 0].unique()]
    spec = {"binning": {"method": "quantile", "max_bins": 3}, "selection": {"criterion": "none"}}
    spec["variables"] = {rows.columns[0]: {"groups": groups}}
    card = sdb.fit(rows[:3_000], target="bad", exclude=["month"], spec=spec)
    title = "评分卡 </title><script>document.title = 'ran'</script>"
    report = card.report(tmp_path / "report.html", samples={"<i>测试</i>": rows[3_000:]}, by="month", title=title)

    found = lay_out(report, tmp_path)
    assert (found["title"], found["scripts"]) == (title, 1)
    assert found["headings"][:3] == ["Verdict", "The card", "Performance"]
    assert found["drawn"] == variables
    assert (found["tooWide"], found["cutOff"], found["deadLinks"]) == ([], [], 0)
    assert {category for (category,) in groups if category.isprintable()} <= set(found["bins"])

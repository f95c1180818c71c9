"""The page, the workbook and the charts: their figures, their verdict, and users' text."""

import io
import re
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import scorecard_db as sdb
from scorecard_db.report.review import review
from scorecard_db.report.verdict import verdict_of

FEW = ["bureau_score", "utilisation"]


@pytest.fixture(scope="module")
def split_card(book):
    spec = {
        "holdout": {"share": 0.3, "column": "applied", "start": "2024-07-01"},
        "selection": {"criterion": "marginal", "entry": 0.002, "stay": 0.002},
        "variables": {"utilisation": {"cuts": [0.3, 0.6]}},
        "constraints": [{"name": "utilisation", "UP": ["2:0.2"], "LO": ["0:-5"]}],
    }
    return sdb.fit(book, target="bad", include=[*FEW, "region"], spec=spec)


def sheets(path):
    return pd.read_excel(path, sheet_name=None, header=3)


def test_the_workbook_has_the_fits_own_samples_and_the_apis_figures(split_card, book, tmp_path):
    found = sheets(split_card.report(tmp_path / "report.xlsx", book, by="applied", period="year"))
    fitted, late = split_card.performance(), book[book["applied"] >= "2024-07-01"]
    assert found["Performance"]["Sample"].tolist() == fitted["sample"].tolist()
    assert found["Performance"]["Gini"].tolist() == pytest.approx(fitted["gini"].tolist())
    assert found["Card"]["Points"].tolist() == split_card.table()["points"].tolist()
    psi = found["Stability"].query("Sample == 'out of time'")["PSI"]
    assert psi.tolist() == pytest.approx(split_card.stability(late)["psi"].tolist())
    assert found["Constraints"].set_index("Id")["Binds"].fillna("no").loc[[0, 2]].tolist() == ["no", "yes"]
    assert found["Selection"]["Variable"].tolist() == split_card.steps()["variable"].tolist()
    assert "region" in found["Dropped"]["Variable"].tolist()
    assert found["Segments"]["Rows"].sum() == len(book)

    counts = pd.crosstab(np.digitize(late["utilisation"], [0.3, 0.6]), late["bad"], normalize="columns")
    woe = found["Bins by sample"].query("Variable == 'utilisation'")["out of time: WOE"]
    assert woe.tolist() == pytest.approx(np.log(counts[1] / counts[0]).tolist())
    scored = split_card.score(late, points=True)
    levelled = scored["score"] - scored["points_utilisation"] + scored["points_utilisation"].mean()
    rise = log_loss(late["bad"], 1 / (1 + 50 * 2 ** ((levelled - 600) / 20))) - log_loss(
        late["bad"], scored["probability"]
    )
    contributions = found["Variables by sample"].set_index("Variable")["out of time: Marginal contribution"]
    assert contributions["utilisation"] == pytest.approx(rise)


def test_a_segments_variable_is_levelled_only_in_its_segment(book, later):
    segments = [{"name": "young", "where": "age < 35"}, {"name": "old"}]
    card = sdb.fit(book, target="bad", include=FEW, spec={"segments": segments, "scale": {"base": "spread"}})
    found = review(card.model, samples={"new": later}).samples[1].contributions
    scored = card.score(later, points=True)
    points = scored["points_utilisation"][later["age"] < 35]
    levelled = scored["score"].add(points.mean() - points, fill_value=0)
    before, after = (
        log_loss(later["bad"], card.model.curve.at(each.to_numpy())) for each in (scored["score"], levelled)
    )
    position = [each.name for each in card.model.binned].index("utilisation [young]")
    assert found[position] == pytest.approx(after - before)


def test_another_table_is_never_passed_off_as_the_fits_test_sample(split_card, book):
    with pytest.warns(sdb.ScorecardWarning, match="not the table that the card was fitted on"):
        found = review(split_card.model, book.assign(id=book["id"] + 1))
    assert list(found.evaluations) == ["supplied rows"]
    assert "Samples" in [finding.topic for finding in verdict_of(found).findings]


def test_the_page_needs_only_the_card_and_fetches_nothing(split_card, tmp_path):
    page = split_card.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(f"{gini:.3f}" in page for gini in split_card.performance()["gini"])
    assert page.count("<svg") == 1 + len(split_card.variables)
    assert not re.findall(r"""<script|<link|@import|src=|(?:href="|url\()(?!#)""", page)


@pytest.mark.parametrize(
    "options",
    [
        {"target": "loan_amount", "include": ["income"], "spec": {"model": {"loss": "linear", "encoding": "raw"}}},
        {"target": "bad", "include": ["income"], "spec": {"model": {"encoding": "woe"}, "binning": {"missing": 0}}},
    ],
    ids=["linear and raw", "woe with a joined bin"],
)
def test_other_kinds_of_card_and_samples_of_one_class_or_one_row(book, later, options, tmp_path):
    card = sdb.fit(book, **options)
    samples = {"goods": later[later["bad"] == 0], "one": later[:1]}
    page = card.report(tmp_path / "report.html", book, samples=samples, by="home").read_text(encoding="utf-8")
    assert "Coefficients" in page
    assert not re.findall(r">[^<]*\b(?:nan|None)\b", page)
    assert len(sheets(card.report(tmp_path / "report.xlsx", samples=samples))["Performance"]) == 3


def test_text_is_never_a_formula(awkward, tmp_path):
    rows = awkward(2_000, 4)
    groups = [[category] for category in rows.iloc[:, 0].unique()]
    card = sdb.fit(rows, target="bad", spec={"variables": {rows.columns[0]: {"groups": groups}}})
    workbook = openpyxl.load_workbook(card.report(tmp_path / "report.xlsx", samples={"=2+2": rows[:900]}, title="=3+3"))
    cells = [cell for sheet in workbook for row in sheet.iter_rows() for cell in row]
    assert {"=1+1", "<r>&</r>", "=2+2", "=SUM(A1)", "个体工商户", "https://example.com/x"} <= {
        cell.value for cell in cells
    }
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]

    exported = pd.read_csv(card.report(tmp_path / "card.csv"))
    assert {"'=1+1", "'=SUM(A1)", "个体工商户"} <= {*exported["variable"], *exported["bin"]}
    assert exported["points"].tolist() == [card.base_points, *card.table()["points"]]


def test_charts_draw_the_evaluation(card, later):
    charts = card.charts(samples={"_test": later})
    axes = charts.roc().axes[0]
    goods, bads = axes.lines[0].get_data()
    assert -np.trapezoid(bads, goods) == pytest.approx(card.evaluate(later).auc)
    assert axes.get_legend().get_texts()[0].get_text().startswith("_test, Gini")
    figure = charts.variable("bureau_score")
    assert [bar.get_width() for bar in figure.axes[2].patches] == card.table("bureau_score").query("rows > 0")[
        "points"
    ].tolist()
    assert figure._repr_svg_().startswith("<svg")
    figure.savefig(picture := io.BytesIO(), format="png")
    assert picture.getvalue().startswith(b"\x89PNG")
    for draw, message in [
        (card.charts().roc, "needs labelled rows"),
        (charts.trend, "by="),
        (lambda: charts.ks("tset"), "_test"),
    ]:
        with pytest.raises(sdb.ScorecardError, match=message):
            draw()


def test_refusals_lose_nothing(card, later, tmp_path, monkeypatch):
    (path := tmp_path / "report.xlsx").write_text("earlier")
    for options, message in [
        ({"samples": [later]}, "Name each sample"),
        ({"samples": {"test": later[:0]}}, "has no rows"),
        ({"samples": {"test": later}, "by": "aplied"}, "Did you mean 'applied'"),
        ({"samples": dict.fromkeys("abcdef", later)}, "at most 6 samples"),
    ]:
        with pytest.raises(sdb.ScorecardError, match=message):
            card.report(path, **options)
    with pytest.raises(sdb.ScorecardError, match=r"\.html or \.xlsx"):
        card.report(tmp_path / "report.pdf")
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    with pytest.raises(sdb.ScorecardError, match=r"\[report\]"):
        card.report(path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("report.xlsx", "earlier")]


def test_the_command_never_writes_over_its_data(card, later, cli, tmp_path):
    card.save(saved := tmp_path / "card.json")
    later[:500].to_excel(data := tmp_path / "later.xlsx", index=False)
    before = data.read_bytes()
    assert "also an input" in cli("report", saved, "--sample", f"test={data}", "--out", data).err
    with pytest.raises(sdb.ScorecardError, match="also an input"):
        card.report(data, samples={"test": data})
    assert data.read_bytes() == before
    assert cli("report", saved, "--sample", f"test={data}", "--out", tmp_path / "report.xlsx").status == 0
    assert sheets(tmp_path / "report.xlsx")["Performance"]["Rows"].tolist() == [6_000, 500]

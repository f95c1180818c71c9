"""Each edit, against an ordinary fit of the spec that it leaves."""

from datetime import date

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import scorecard_db as sdb
from tests.editor.comparing import assert_is_the_fit_of_its_spec, labels, points


def test_cuts_are_merged_split_and_moved(editor, book):
    editor.merge("age", [1, 2]).split("age", at=47.5).move_cut("age", 25, to="23")
    assert labels(editor.card, "age") == ["(-inf, 23)", "[23, 40)", "[40, 47.5)", "[47.5, 60)", "[60, inf)"]
    assert_is_the_fit_of_its_spec(editor.card, book)


def test_categories_are_regrouped(editor, book):
    editor.regroup("purpose", "holiday", to=0).regroup("purpose", ["medical"]).merge("purpose", [3, 4])
    editor.regroup("purpose", "education", to=-2)
    expected = ["car, holiday", "home improvement, major purchase", "debt consolidation", "medical, small business"]
    assert labels(editor.card, "purpose") == expected
    assert labels(editor.regroup("purpose", "education", to=2).card, "purpose")[2] == "debt consolidation, education"
    assert_is_the_fit_of_its_spec(editor.card, book)


def test_a_shape_holds_the_points(editor):
    editor.set_shape("income", "increasing")
    assert (np.diff([points(editor.card, "income")[each] for each in range(4)]) <= 0).all()
    editor.set_shape("income", "valley", turn=35_000)
    assert np.argmax([points(editor.card, "income")[each] for each in range(4)]) <= 2
    assert editor.card.summary().set_index("variable")["shape"]["income"] == "valley"


def test_treatments_follow_their_bins(editor, book):
    editor.set_treatment("income", "missing", 3).merge("income", [0, 1]).split("income", at=10_000)
    assert editor.card.table("income").set_index("bin")["treatment"]["missing"] == "joined to 3"
    editor.set_treatment("bureau_score", -3, "neutral").set_special("bureau_score", [999, -1])
    assert editor.card.table("bureau_score").set_index("bin")["points"]["special -1"] == 0
    editor.merge("bureau_score", [-4, 0])
    assert points(editor.card, "bureau_score")[-4] == points(editor.card, "bureau_score")[0]
    assert_is_the_fit_of_its_spec(editor.card, book)


def test_fixed_points_follow_their_bin_and_can_be_freed(editor, first, book):
    editor.fix_points("bureau_score", 3, 20).merge("bureau_score", [0, 1])
    assert points(editor.card, "bureau_score")[2] == 20
    assert_is_the_fit_of_its_spec(editor.card, book)
    editor.undo().fix_points("bureau_score", 3, None)
    assert editor.card.table()["points"].equals(first.table()["points"])
    assert not editor.card.spec.constraints


def test_the_users_own_constraints_follow_their_bins(book, spec):
    chain = {"name": "income", ">": [[0, 1, 2, 3]], "difference": [{"bins": [2, 3], "min": 0.1}]}
    editor = sdb.fit(book, target="bad", spec=spec | {"constraints": [chain]}).edit(book)
    (constraint,) = editor.merge("income", [0, 1]).split("income", at=70_000).card.spec.constraints
    assert constraint.falling == ((0, 1), (1, 2), (1, 3))
    assert [each.bins for each in constraint.difference] == [(1, 2), (1, 3)]
    with pytest.raises(sdb.ScorecardError, match="a ratio or a difference"):
        editor.merge("income", [1, 2])


def test_freezing_keeps_the_other_variables_points(editor, first, book):
    assert editor.freeze(but="bureau_score").card.table()["points"].equals(first.table()["points"])
    editor.merge("bureau_score", [0, 1, 2]).add("enquiries")
    for name in ("age", "income", "purpose", "utilisation"):
        assert points(editor.card, name) == points(first, name)
    assert_is_the_fit_of_its_spec(editor.card, book)
    with pytest.raises(sdb.ScorecardError, match="'age' is frozen"):
        editor.split("age", at=50)
    assert points(editor.fix_points("income", 0, -30).card, "income") == points(first, "income") | {0: -30}
    with pytest.raises(sdb.ScorecardError, match=r"would break the rule .*decreasing"):
        editor.fix_points("age", 0, 50)
    assert points(editor.unfreeze().card, "utilisation") != points(first, "utilisation")


def test_variables_are_added_dropped_and_binned_afresh(editor, first, book):
    editor.drop("age").add("delinquencies").rebin("bureau_score", max_bins=3)
    card = editor.card
    assert card.variables == ["income", "bureau_score", "purpose", "utilisation", "delinquencies"]
    assert card.dropped().set_index("variable")["reason"]["age"] == "it was dropped in the editor"
    assert 2 <= len(labels(card, "bureau_score")) <= 3
    assert labels(card, "income") == labels(first, "income")
    assert_is_the_fit_of_its_spec(card, book)
    assert editor.add("age").card.summary().set_index("variable")["reason"]["age"] == "Age of applicant"
    assert "age" not in set(editor.card.dropped()["variable"])


def test_what_a_variable_would_add_is_near_what_it_then_adds(editor):
    before = editor.drop("bureau_score").variables().set_index("variable")
    assert before.query("not on_card").index[0] == "bureau_score"
    assert before["adds"]["region"] < 0.001
    assert before["adds"][["id", "applied"]].isna().all()
    after = editor.add("bureau_score").variables().set_index("variable")
    assert before["adds"]["bureau_score"] == pytest.approx(after["adds"]["bureau_score"], rel=0.35)


def test_history_notes_undo_and_redo(editor, first, book, tmp_path):
    editor.merge("age", [2, 3], note="Too alike").drop("utilisation").note("Not in the new feed")
    edited, history = editor.card, editor.history()
    assert history["change"].tolist() == ["merged [30, 40) and [40, 60)", "dropped from the card"]
    assert history["note"].tolist() == ["Too alike", "Not in the new feed"]
    late = book[book["applied"] >= "2024-09-01"]
    ginis = [2 * roc_auc_score(late["bad"], -card.score(late)["score"]) - 1 for card in (first, edited)]
    assert [history["gini_before"][0], history["gini_after"][1]] == pytest.approx(ginis)

    assert editor.undo().undo().card.record == first.record
    assert editor.redo().redo().card.record == edited.record
    editor.undo().split("age", at=70)
    with pytest.raises(sdb.ScorecardError, match="no edit to redo"):
        editor.redo()

    edited.save(tmp_path / "edited.json")
    again = sdb.load(tmp_path / "edited.json").edit(book).split("income", at=40_000)
    assert again.history()["action"].tolist() == ["merge", "drop", "split"]
    with pytest.raises(sdb.ScorecardError, match="no edit to undo"):
        again.undo().undo()


def test_the_report_lists_the_edits_as_text(editor, tmp_path):
    editor.split("age", at=50, note="<b>Policy</b> & practice").card.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "split [40, 60) at 50" in page
    assert "&lt;b&gt;Policy&lt;/b&gt; &amp; practice" in page


REFUSALS = {
    "not neighbours": lambda editor: editor.merge("age", [0, 2]),
    "two or more bins": lambda editor: editor.merge("age", [1, 1]),
    "has no bin 9": lambda editor: editor.merge("age", [4, 9]),
    "Did you mean 'age'": lambda editor: editor.merge("agee", [0, 1]),
    "would take 'age' off the card": lambda editor: editor.merge("age", range(5)),
    "already has a cut at 30": lambda editor: editor.split("age", at=30),
    r"no training row has 'age' in \[200, inf\)": lambda editor: editor.split("age", at=200),
    "'4,5' is no value": lambda editor: editor.split("age", at="4,5"),
    "nan is no value": lambda editor: editor.split("age", at=float("nan")),
    "has categories, not cuts": lambda editor: editor.split("purpose", at=1),
    "has no cut at 26": lambda editor: editor.move_cut("age", 26, to=27),
    "has another at 30": lambda editor: editor.move_cut("age", 25, to=35),
    "Did you mean 'car'": lambda editor: editor.regroup("purpose", "carr", to=1),
    "already so": lambda editor: editor.regroup("purpose", "small business"),
    "has ranges, not categories": lambda editor: editor.regroup("age", 30, to=1),
    "shape is 'wavy'": lambda editor: editor.set_shape("age", "wavy"),
    "missing is 'best'": lambda editor: editor.set_treatment("income", "missing", "best"),
    "is none": lambda editor: editor.set_treatment("income", 0, "worst"),
    "cannot all hold": lambda editor: editor.fix_points("age", 0, 30),
    "not whole": lambda editor: editor.fix_points("age", 0, -1.5),
    "are not fixed": lambda editor: editor.fix_points("age", 0, None),
    "already on the card": lambda editor: editor.add("age"),
    "target": lambda editor: editor.add("bad"),
    "has no column 'salary'": lambda editor: editor.add("salary"),
    "nothing to unfreeze": lambda editor: editor.unfreeze(),
    "no edit to undo": lambda editor: editor.undo(),
    "no edit 0": lambda editor: editor.note("why"),
    "at most 2,000 characters": lambda editor: editor.split("age", at=50, note="x" * 2_001),
}


def test_a_refused_edit_says_why_and_changes_nothing(editor, first):
    undone = editor.split("income", at=40_000).card.record
    editor.undo()
    for message, edit in REFUSALS.items():
        with pytest.raises(sdb.ScorecardError, match=message):
            edit(editor)
        assert editor.card.record == first.record
    assert editor.redo().card.record == undone


def test_cards_that_an_edit_would_silently_change_are_refused(first, book):
    with pytest.raises(sdb.ScorecardError, match="training rows, and the card had"):
        first.edit(book[100:])
    with pytest.raises(sdb.ScorecardError, match="the points of 'age' differ"):
        sdb.fit(book, target="bad", include="age").edit(book.assign(age=book["age"] + 5))
    with pytest.raises(sdb.ScorecardError, match="calibrated"):
        first.calibrate(book, bad_rate=0.05).edit(book)
    with pytest.raises(sdb.ScorecardError, match="no bins to edit"):
        sdb.fit(book, target="bad", include="age", spec={"model": {"encoding": "raw"}}).edit(book)


def test_grades_stay_and_protected_columns_stay_out(book, spec):
    card = sdb.fit(book, target="bad", spec=spec | {"protected": ["region"]}).with_grades({"A": 0.05, "B": 1})
    editor = card.edit(book).merge("age", [0, 1])
    assert set(editor.card.score(book[:200])["grade"]) == {"A", "B"}
    with pytest.raises(sdb.ScorecardError, match="protected"):
        editor.add("region")


def test_dates_flags_and_labels_in_a_file(book, tmp_path):
    path = tmp_path / "loans.csv"
    book.assign(bad=np.where(book["bad"], "Default", np.where(book["id"] % 9, "Paid", "Open"))).to_csv(
        path, index=False
    )
    variables = {"applied": {"cuts": [date(2024, 1, 1)]}, "term": {"type": "categorical"}}
    roles = {"target": "bad", "bad": "Default", "good": "Paid"}
    spec = {"variables": variables, "selection": {"criterion": "none"}}
    editor = sdb.fit(path, include=["applied", "has_guarantor", "term"], spec=spec, **roles).edit(path)
    editor.move_cut("applied", "2024-01-01", to=pd.Timestamp("2023-06-01")).split("applied", at=date(2024, 6, 1))
    assert labels(editor.card, "applied")[1] == "[2023-06-01, 2024-06-01)"
    editor.regroup("term", 48, to=-2).regroup("term", "48").fix_points("has_guarantor", "true", 5)
    assert labels(editor.card, "term")[-1] == "48"
    assert_is_the_fit_of_its_spec(editor.card, path, **roles)
    with pytest.raises(sdb.ScorecardError, match="also an input"):
        editor.card.save(path)


def test_the_editor_works_on_its_own_copy_and_leaves_nothing_behind(first, book):
    con = duckdb.connect()
    con.execute("CREATE TABLE loans AS FROM book")
    with first.edit("loans", con=con) as editor:
        con.execute("DELETE FROM loans WHERE bad = 1")
        assert_is_the_fit_of_its_spec(editor.split("age", at=50).card, book)
    assert con.sql("SELECT table_name FROM duckdb_tables()").fetchall() == [("loans",)]
    with pytest.raises(sdb.ScorecardError, match="closed"):
        editor.split("age", at=55)
    assert len(editor.history()) == 1


def test_each_edit_is_saved_and_earlier_edits_are_not_replaced(first, book, tmp_path):
    out = tmp_path / "edited.json"
    first.edit(book, out=out).split("age", at=50).note("Policy")
    assert sdb.load(out).record.edits[0].note == "Policy"
    with pytest.raises(sdb.ScorecardError, match="they would be lost"):
        first.edit(book, out=out)
    assert len(sdb.load(out).edit(book, out=out).split("age", at=55).history()) == 2


def test_a_derived_variable_is_edited_dropped_and_added_like_a_column(book):
    derived = {"burden": {"expression": "loan_amount / income", "cuts": [0.2, 0.4], "reason": "Large loan"}}
    spec = {"variables": derived, "selection": {"criterion": "none"}, "holdout": {"share": 0.3}}
    editor = sdb.fit(book, target="bad", include=["burden", "income", "utilisation"], spec=spec).edit(book)
    assert len(labels(editor.split("burden", at=0.3).drop("income").card, "burden")) == 4
    assert_is_the_fit_of_its_spec(editor.card, book)
    assert editor.drop("burden").variables().set_index("variable")["adds"].notna()["burden"]
    assert set(editor.add("burden").card.inputs) == {"loan_amount", "income", "utilisation"}
    assert_is_the_fit_of_its_spec(editor.card, book)


def test_ordered_categories_stay_in_order(book):
    order = ["own", "mortgage", "with parents", "rent"]
    home = {"order": order, "groups": [order[:3], order[3:]], "shape": "increasing"}
    editor = sdb.fit(book, target="bad", include=["home"], spec={"variables": {"home": home}}).edit(book)
    with pytest.raises(sdb.ScorecardError, match="only neighbours"):
        editor.regroup("home", "own", to=1)
    editor.set_treatment("home", "other", 1).regroup("home", "OWN")
    assert labels(editor.card, "home") == ["own", "mortgage, with parents", "rent"]
    assert editor.card.spec.variables["home"].other == 2
    assert_is_the_fit_of_its_spec(editor.card, book)


def test_points_cannot_be_held_on_a_scale_that_moves_them(book, spec):
    editor = sdb.fit(book, target="bad", spec=spec | {"scale": {"range": [300, 850]}}).edit(book)
    assert_is_the_fit_of_its_spec(editor.merge("bureau_score", [0, 1]).card, book)
    for edit in (lambda: editor.freeze(but="age"), lambda: editor.fix_points("age", 0, 0)):
        with pytest.raises(sdb.ScorecardError, match="none can be held"):
            edit()


def test_a_crossed_characteristic_stays_whole(book):
    spec = {"variables": {"age_by_home": {"cross": ["age", "home"]}}, "selection": {"criterion": "none"}}
    card = sdb.fit(book, target="bad", include=["age", "utilisation", "age_by_home"], spec=spec)
    editor = card.edit(book).split("age", at=51.5).rebin("utilisation").freeze("age_by_home").drop("age")
    assert labels(editor.card, "age_by_home") == labels(card, "age_by_home")
    assert_is_the_fit_of_its_spec(editor.card, book)
    editor._view.choose("age_by_home")
    shown = editor._view.state(with_gains=True)["variable"]["bins"]
    assert [each["samples"][0]["rows"] for each in shown] == card.table("age_by_home")["rows"].tolist()
    with pytest.raises(sdb.ScorecardError, match="a table on two variables"):
        editor.merge("age_by_home", [0, 1])
    with pytest.raises(sdb.ScorecardError, match="Undo"):
        editor.drop("age_by_home").add("age_by_home")


def test_a_column_that_cannot_be_read_only_stays_off_the_card(book, tmp_path):
    path, odd = tmp_path / "loans.csv", book["id"] % 2 == 1
    born = pd.Series(pd.date_range("1930-01-01", "2005-01-01", len(book))).dt.date
    rows = book.assign(fee=np.where(odd, "$", "EUR ") + book["term"].astype(str), applied=born)
    rows.to_csv(path, index=False)
    editor = sdb.fit(path, target="bad", include="utilisation").edit(path)
    listed = editor.variables().set_index("variable")
    assert "'fee'" in listed["reason"]["fee"]
    assert listed["adds"]["bureau_score"] > 0.01
    assert editor._view.state(with_gains=True)["variable"]["periods"] is None

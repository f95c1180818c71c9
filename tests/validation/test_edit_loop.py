"""Write the spec, edit it, fit again, and see what changed."""

import pandas as pd
import pytest
import tomlkit

import scorecard_db as sdb


@pytest.fixture
def refit(card, book, tmp_path):
    def edited(edit):
        card.save_spec(path := tmp_path / "card.toml")
        spec = tomlkit.parse(path.read_text(encoding="utf-8"))
        edit(spec)
        path.write_text(tomlkit.dumps(spec), encoding="utf-8")
        return sdb.fit(book, target="bad", spec=path)

    return edited


def test_an_unedited_spec_gives_the_same_card(card, refit):
    again = refit(lambda spec: None)
    assert again.to_sql(source="loans") == card.to_sql(source="loans")
    assert card.compare(again).same
    assert "the same bins and points" in repr(card.compare(again))


def test_bins_are_paired_by_their_bounds_and_not_their_labels(book):
    card = sdb.fit(book, target="bad", include=["enquiries"])
    (counted,) = card.record.variables
    plain = counted.model_copy(update={"binning": counted.binning.model_copy(update={"whole": False})})
    relabelled = sdb.Scorecard(card.record.model_copy(update={"variables": (plain,)}))
    assert relabelled.table()["bin"][0] != card.table()["bin"][0]
    assert card.compare(relabelled).same


def test_a_moved_cut_shows_as_two_bins_gone_and_two_new(card, refit, later):
    cut = card.spec.variables["bureau_score"].cuts[1]
    edited = refit(lambda spec: spec["variables"]["bureau_score"]["cuts"].__setitem__(1, cut + 7))
    found = card.compare(edited, later)

    change = found.variables.set_index("variable").loc["bureau_score"]
    assert (change["change"], change["detail"]) == ("rebinned", f"cut {cut:g} removed; cut {cut + 7:g} added")
    assert found.bins[["points_before", "points_after"]].isna().sum().tolist() == [2, 2]
    gap = edited.score(later)["score"] - card.score(later)["score"]
    assert found.scores == pytest.approx(
        {"changed": (gap != 0).mean(), "mean": gap.mean(), "mean_size": gap.abs().mean()}
    )
    gini = found.performance.set_index(["sample", "figure"]).loc["given rows", "gini"]
    assert (gini["before"], gini["after"]) == pytest.approx((card.evaluate(later).gini, edited.evaluate(later).gini))


def test_merged_groups_pool_their_rows(card, refit):
    def merge(spec):
        first, second, *others = spec["variables"]["purpose"]["groups"]
        spec["variables"]["purpose"]["groups"] = [[*first, *second], *others]

    bins = card.compare(refit(merge)).bins.query("variable == 'purpose'")
    gone, new = bins[bins["points_after"].isna()], bins[bins["points_before"].isna()]
    assert (len(gone), len(new)) == (2, 1)
    assert new["count_after"].sum() == gone["count_before"].sum()


def test_pinned_points_hold(card, refit):
    pinned = card.table("purpose")["points"][0] + 4
    pin = tomlkit.value(f'[{{ name = "purpose", "=" = ["0:{pinned}"], unit = "points" }}]')
    found = card.compare(refit(lambda spec: spec.update(constraints=pin)))
    assert found.bins.query("variable == 'purpose'").iloc[0][["points_before", "points_after"]].tolist() == [
        pinned - 4,
        pinned,
    ]
    assert set(found.variables["change"]) == {"points"}


def test_a_variable_can_be_dropped_or_binned_afresh(card, refit):
    def edit(spec):
        spec["include"].remove("income")
        spec["variables"]["utilisation"] = {"max_bins": 3}

    edited = refit(edit)
    changes = card.compare(edited).variables.set_index("variable")["change"]
    assert (changes["income"], changes["utilisation"]) == ("removed", "rebinned")
    assert len(edited.spec.variables["utilisation"].cuts) <= 2


def test_the_command_shows_variables_and_settings(card, book, later, cli, tmp_path):
    card.save(before := tmp_path / "before.json")
    other = sdb.fit(book, target="bad", include=["bureau_score", "age"], spec={"scale": {"pdo": 40}})
    other.save(after := tmp_path / "after.json")
    later.assign(bad=None).to_parquet(data := tmp_path / "later.parquet")
    printed = " ".join(cli("compare", before, after, data).out.split())
    for expected in ("scale.pdo: 20 -> 40", "age added", "purpose removed", "of the scores change"):
        assert expected in printed


def test_a_refit_keeps_the_weight_and_the_split_when_a_column_is_added(tmp_path):
    loans = sdb.loan_book(3_000)[["utilisation", "home", "bad"]].assign(w=lambda rows: 10 - 9 * rows["bad"])
    first = sdb.fit(loans, target="bad", weight="w", spec={"holdout": {"share": 0.3}})
    first.save_spec(tmp_path / "card.toml")
    again = sdb.fit(loans.assign(derived=loans["utilisation"] ** 2), target="bad", spec=tmp_path / "card.toml")
    assert first.compare(again).same
    pd.testing.assert_frame_equal(again.performance(), first.performance(), rtol=1e-9)
    with pytest.warns(sdb.ScorecardWarning, match="no column 'w', the spec's weight"):
        other = sdb.fit(loans.drop(columns="w"), target="bad", spec=first.spec)
    assert first.compare(again).same_rows
    assert "not like for like" in repr(first.compare(other))
    with pytest.warns(sdb.ScorecardWarning, match="training and held-out together"):
        first.evaluate(loans)


def test_the_spec_s_heading_has_the_labels_of_the_fit(tmp_path):
    sdb.fit(sdb.loan_book(1_000), target="bad", bad=0, include="age").save_spec(tmp_path / "card.toml")
    assert "--target bad --bad 0 --good 1 --spec" in (tmp_path / "card.toml").read_text()

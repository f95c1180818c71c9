"""PAI's commands, typed as its users type them."""

import json
import math
import shlex

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import scorecard_db as sdb

LOANS = sdb.loan_book(4_000)
FEATURES = "age,income,utilisation,home"
BINNING = f"-name=binning -DinputTableName=loans -DlabelColumn=bad -DselectedColNames={FEATURES} -DnDivide=5"
TRAINING = "-name=linear_model -DinputTableName=loans -DlabelColName=bad"
BINNED = f"{TRAINING} -DinputBinTableName=bins"
PREDICTION = "-name=lm_predict -DinputFeatureTableName=loans -DinputModelTableName=model -DoutputTableName=scores"
SCALE = """-Dscale='{"scaledValue":800,"odds":50,"pdo":25}'"""


class Database:
    def __init__(self, path, cli):
        self.path, self._cli = path, cli

    def sql(self, statement, *parameters):
        with duckdb.connect(self.path) as con:
            return con.execute(statement, parameters).df()

    def attempt(self, command):
        return self._cli("pai", "--db", self.path, *shlex.split(command))

    def pai(self, command):
        finished = self.attempt(command)
        assert finished.status == 0, finished.err
        return finished.err

    def constrain(self, text):
        self.sql("CREATE OR REPLACE TABLE rules AS SELECT ? AS anything", text)


@pytest.fixture
def db(tmp_path, cli):
    with duckdb.connect(tmp_path / "bank.duckdb") as con:
        con.from_df(LOANS).create("loans")
    database = Database(tmp_path / "bank.duckdb", cli)
    database.pai(f"{BINNING} -DoutputTableName=bins")
    return database


def indicators(db):
    """From the bins' labels, as a reader of the bin table would."""
    columns = {}
    for row in db.sql("FROM bins WHERE total > 0").itertuples():
        values = LOANS[row.variable]
        if row.bin == "missing" or row.variable == "home":
            inside = values.isna() if row.bin == "missing" else values.isin(row.bin.split(", "))
        else:
            inside = values.between(*map(float, row.bin[1:-1].split(", ")), inclusive="right")
        assert (inside.sum(), LOANS["bad"][inside].sum()) == (row.total, row.positive)
        columns[row.variable, row.bin_id] = inside.astype(float)
    return pd.DataFrame(columns)


def test_the_default_is_an_unpenalised_unshaped_dummy_fit_in_log_odds(db):
    db.pai(f"{BINNED} -DoutputTableName=model")
    db.pai(f"{PREDICTION} -DmetaColNames=id,bad")
    design = indicators(db)
    expected = sm.Logit(LOANS["bad"], sm.add_constant(design.drop(columns=0, level=1).to_numpy())).fit(disp=0).predict()
    scores = db.sql("FROM scores")
    assert list(scores) == ["id", "bad", "prediction_score", "prediction_prob"]
    assert scores["prediction_prob"].to_numpy() == pytest.approx(expected, abs=1e-7)
    weights = db.sql("FROM model").set_index(["variable", "bin_id"])["weight"]
    by_hand = weights["intercept"].item() + design.to_numpy() @ weights[list(design)].to_numpy()
    assert scores["prediction_score"].to_numpy() == pytest.approx(by_hand)


def test_the_whole_command_with_constraints_scale_and_selection(db):
    db.constrain(json.dumps([{"name": "utilisation", "<": [[0, 1, 2, 3]], "=": ["2:0"], "%": [["3:1.0", "4:1.0"]]}]))
    said = db.pai(
        f"{BINNED} -project=algo_public -DinputConstraintTableName=rules -DoutputTableName=model "
        f"-DfeatureColNames={FEATURES} -DpositiveLabel=1 -Doptimization=barrier_method -Dloss=logistic_regression "
        f"""{SCALE} -Dselected='{{"max_step":2,"slentry":0.0001,"slstay":0.0001}}' -Dlifecycle=28"""
    )
    assert "-project is ignored" in said
    assert "-Dlifecycle is ignored" in said
    model = db.sql("FROM model")
    intercept, bins = model.iloc[0], model.iloc[1:]
    assert (intercept["variable"], intercept["total"], bins["variable"].nunique()) == ("intercept", len(LOANS), 2)
    own = bins.query("variable == 'utilisation'").set_index("bin_id")
    assert (own["weight"][2], own["weight"][3]) == pytest.approx((0, own["weight"][4]), abs=1e-9)
    assert "bin 2 = 0" in own["constraint"][2]
    assert (bins["scaled_weight"] - bins["weight"] * 25 / math.log(2)).abs().max() <= 0.5
    assert (bins["contribution"] > 1e-4).all()
    assert own[["percentage_pos", "percentage_neg"]].sum().tolist() == pytest.approx([1, 1])
    assert own["woe"][0] == pytest.approx(math.log(own["percentage_pos"][0] / own["percentage_neg"][0]))

    db.pai(f"{PREDICTION} -DoutputFeatureScore=true")
    scores = db.sql("FROM scores")
    assert (scores["prediction_score"] == intercept["scaled_weight"] + scores.filter(like="points_").sum(axis=1)).all()
    odds = scores["prediction_prob"] / (1 - scores["prediction_prob"])
    assert scores["prediction_score"].to_numpy() == pytest.approx(800 + 25 * np.log2(odds.to_numpy() / 50))


@pytest.mark.parametrize(("loss", "label"), [("logistic_regression", "bad"), ("least_square", "loan_amount")])
def test_without_a_bin_table_it_is_plain_regression(db, loss, label):
    db.pai(
        f"-name linear_model -DinputTableName=loans -DlabelColName={label} -Dloss={loss} "
        "-DfeatureColNames=age,enquiries -DoutputTableName=model"
    )
    regression = sm.Logit if label == "bad" else sm.OLS
    expected = regression(LOANS[label], sm.add_constant(LOANS[["age", "enquiries"]].astype(float))).fit(disp=0)
    weights = db.sql("SELECT weight FROM model WHERE coalesce(bin_id, 0) = 0")["weight"]
    assert weights.tolist() == pytest.approx(expected.params.tolist(), rel=1e-7)
    db.pai(PREDICTION)
    assert db.sql("FROM scores")["prediction_score"].tolist() == pytest.approx(expected.fittedvalues.tolist())


def test_our_flags_choose_woe_the_criterion_and_forced_variables(db):
    said = db.pai(f"{BINNED} -DoutputTableName=model -Dencoding=woe -Dcriterion=score -DforceColNames=home")
    assert "step 1: enter" in said
    assert "enter home" not in said
    home = db.sql("FROM model WHERE variable = 'home' AND total > 0")
    assert abs(home["weight"].corr(home["woe"])) == pytest.approx(1)


def test_a_detected_code_keeps_its_own_bin_in_the_model(db):
    db.pai(
        "-name=binning -DinputTableName=loans -DlabelColumn=bad -DselectedColNames=bureau_score -DoutputTableName=coded"
    )
    db.pai(f"{TRAINING} -DinputBinTableName=coded -DfeatureColNames=bureau_score -DoutputTableName=model")
    for table in ("coded", "model"):
        assert db.sql(f"SELECT bin FROM {table} WHERE bin_id = -3")["bin"].tolist() == ["special -1"]


def test_binning_flags(db):
    assert db.sql("SELECT bin FROM bins WHERE variable = 'age' AND bin_id = 1")["bin"].item().endswith("]")
    db.pai("-name=binning -DinputTableName=loans -DoutputTableName=plain -DnDivide=3 -DisLeftOpen=false")
    age = db.sql("FROM plain WHERE variable = 'age' AND bin_id >= 0")
    assert (len(age), age["bin"][1][0], age["woe"].isna().all()) == (3, "[", True)
    db.pai(f"{TRAINING} -DinputBinTableName=plain -DoutputTableName=model")
    assert db.sql("FROM model WHERE variable = 'age' AND bin_id >= 0")["bin"].tolist() == age["bin"].tolist()


def test_a_text_label_and_an_edited_definition(db):
    db.sql("ALTER TABLE loans ALTER bad TYPE VARCHAR USING CASE WHEN bad = 1 THEN 'late' ELSE 'paid' END")
    db.sql("UPDATE bins SET definition = ? WHERE variable = 'age' AND bin_id = 0", '{"cuts": [40]}')
    assert "-DpositiveLabel" in db.attempt(f"{BINNED} -DoutputTableName=model").err
    db.pai(f"{BINNED} -DoutputTableName=model -DfeatureColNames=AGE -DpositiveLabel=paid")
    model = db.sql("FROM model")
    assert model["bin"][1:].tolist() == ["(-inf, 40)", "[40, inf)", "missing"]
    assert model["positive"][0] == (LOANS["bad"] == 0).sum()


def test_refusals_name_the_flag_and_write_nothing(db):
    db.constrain('{"name": "age", "<": [[0, 1]]}')
    train = f"{BINNED} -DoutputTableName=model"
    for command, message in [
        ("-DinputTableName=loans", "-name is missing"),
        ("-name=kmeans", "-name=linear_model"),
        (f"{train} -Dl1Weight=0.5", "no flag -Dl1Weight"),
        (f"{train} -DfeatureColName=age", "Did you mean '-DfeatureColNames'"),
        (f"{train} -DlabelColName=term", "given twice"),
        (f"{train} --fast", "not a PAI flag"),
        (BINNED, "outputTableName: this is needed"),
        (f"{train} -Doptimization=adam", "barrier_method"),
        (f"""{train} -Dscale='{{"scaledValue":800,"odds":50}}'""", "scale.pdo"),
        (f"{train} -Dscale={{odds:50}}", "-Dscale is not valid JSON"),
        (f"""{train} -Dselected='{{"max_steps":2}}'""", "max_step"),
        (f"{train} -Dloss=least_square {SCALE}", "leave out -Dscale"),
        (f"{train} -DfeatureColNames=age,term", "no bins for it"),
        (f"{train} -Dcriterion=f", "marginal"),
        (f"{train} -DinputConstraintTableName=rules -Doptimization=lbfgs", "sqp"),
        (f"{train} -DinputConstraintTableName=loans", "one row and one column"),
        (f"{TRAINING} -DoutputTableName=model -Dencoding=woe", "-DinputBinTableName"),
        (f"{TRAINING} -DoutputTableName=model -DinputConstraintTableName=rules", "-DinputBinTableName"),
        (f"{TRAINING} -DoutputTableName=model -DinputBinTableName=loans", "not a bin table"),
        (f"{BINNED} -DoutputTableName=LOANS --replace", "would be lost"),
        (f"{BINNED} -DoutputTableName=bins --replace", "would be lost"),
        (f"{BINNED} -DoutputTableName=rules", "already exists"),
        (PREDICTION.replace("=model", "=bins"), "-name=linear_model"),
    ]:
        finished = db.attempt(command)
        assert (finished.status, message in finished.err) == (1, True), (command, finished.err)
    for text, message in [('{"name": "age", ', "rules is not valid JSON"), ('{"name":"age","=":["9:0"]}', "bin 9")]:
        db.constrain(text)
        assert message in db.attempt(f"{train} -DinputConstraintTableName=rules").err
    assert db.sql("SHOW TABLES")["name"].tolist() == ["bins", "loans", "rules"]


def test_a_model_table_is_replaced_only_when_asked_and_never_scores_against_its_rows(db):
    db.pai(f"{BINNED} -DoutputTableName=model")
    db.pai(f"{BINNED} -DoutputTableName=model {SCALE} --replace")
    assert "needs 'income'" in db.attempt(f"{PREDICTION} -DfeatureColNames=age").err
    db.sql("UPDATE model SET scaled_weight = scaled_weight + 1 WHERE variable = 'home' AND bin_id = 0")
    assert "'home' in model were changed" in db.attempt(PREDICTION).err

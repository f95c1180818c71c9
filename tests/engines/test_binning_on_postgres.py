"""Binning, conversion and PAI's commands on PostgreSQL, with awkward names, against DuckDB."""

import pandas as pd
import psycopg
import pytest

import scorecard_db as sdb

AWKWARD = 'select "x"'
ROWS = sdb.loan_book(1_500)[["id", "age", "income", "home", "bad"]].rename(columns={"age": AWKWARD, "income": "score"})
ROWS["home"] = ROWS["home"].astype(str).replace("rent", r"O'Brien \ Sons")


@pytest.fixture(scope="module")
def con(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as con:
        con.execute("CREATE SCHEMA binning")
        con.execute('CREATE TABLE binning.loans (id int, "select ""x""" int, score float8, home text, bad int)')
        with con.cursor().copy("COPY binning.loans FROM STDIN") as copy:
            for row in ROWS.astype(object).where(ROWS.notna(), None).itertuples(index=False):
                copy.write_row(row)
        yield con
        con.execute("DROP SCHEMA binning CASCADE")


@pytest.mark.parametrize("form", ["woe", "dummy", "bin"])
def test_the_same_bins_and_conversion(con, form):
    there, here = (
        sdb.bin("binning.loans", con=con, target="bad", exclude="id"),
        sdb.bin(ROWS, target="bad", exclude="id"),
    )
    pd.testing.assert_frame_equal(there.table(), here.table())
    converted = there.convert("binning.loans", con=con, to=form, keep="id")
    pd.testing.assert_frame_equal(converted, here.convert(ROWS, to=form, keep="id"), check_dtype=False)


def test_pai_s_three_commands(con, postgres_url, cli):
    rows = "-DinputTableName=binning.loans"
    for command in (
        f"-name=binning {rows} -DlabelColumn=bad -DselectedColNames=score,home -DoutputTableName=binning.bins",
        f"-name=linear_model {rows} -DlabelColName=bad -DinputBinTableName=binning.bins "
        "-DoutputTableName=binning.record",
        "-name=lm_predict -DinputFeatureTableName=binning.loans -DinputModelTableName=binning.record "
        "-DmetaColNames=score -DoutputTableName=binning.scores",
    ):
        finished = cli("pai", "--db", postgres_url, *command.split())
        assert finished.status == 0, finished.err
    # A maximum-likelihood fit with an intercept predicts the bad rate on average.
    count, mean = con.execute("SELECT COUNT(score), AVG(prediction_prob) FROM binning.scores").fetchone()
    assert (count, mean) == (ROWS["score"].count(), pytest.approx(ROWS["bad"].mean(), abs=1e-6))

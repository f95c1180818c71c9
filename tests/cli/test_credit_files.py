"""Each public credit file, from the command line to a queried view."""

import duckdb
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import scorecard_db as sdb

FILES = {
    "germancredit.csv": ("creditability", "bad", []),
    "CreditScoring.csv": ("Status", 2, ["--good", 1]),
    "lending_club.csv": ("Class", "bad", []),
    "UCI_Credit_Card.csv": ("default.payment.next.month", 1, ["--exclude", "ID"]),
    "bank-additional-full.csv": ("y", "yes", ["--exclude", "duration"]),
    "polish_5year.csv": ("class", 1, []),
}


@pytest.mark.parametrize("name", FILES)
def test_the_view_the_command_and_python_agree(shared_data, cli, tmp_path, name):
    target, bad, options = FILES[name]
    data, saved, scored = shared_data / name, tmp_path / "card.json", tmp_path / "scored.parquet"
    assert cli("fit", data, "--target", target, "--bad", bad, *options, "--out", saved).status == 0
    assert cli("score", saved, data, "--out", scored).status == 0

    con = duckdb.connect()
    con.read_csv(str(data)).to_table("loans")
    con.execute(cli("sql", saved, "--source", "loans", "--view", "scored").out)
    in_view = con.table("scored").df()

    frame, card = pd.read_csv(data, sep=";" if name.startswith("bank") else ","), sdb.load(saved)
    for scores in (pd.read_parquet(scored), card.score(frame), card.score(data)):
        assert scores["score"].tolist() == in_view["score"].tolist()
        assert scores["probability"].to_numpy() == pytest.approx(in_view["probability"].to_numpy(), rel=1e-12)
    labelled = frame[target] != 0 if name == "CreditScoring.csv" else slice(None)
    auc = roc_auc_score((frame[target] == bad)[labelled], in_view["probability"][labelled])
    assert auc > 0.72
    assert card.performance()["auc"][0] == pytest.approx(auc, abs=1e-9)

"""A failure or a kill never damages an earlier output, and no output replaces its own input."""

import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import scorecard_db as sdb
from scorecard_db.files import atomic_path, write_text

# Past this size of file the kernel sends SIGXFSZ, which ends the process in mid-write with no clean-up.
KILLED_WHILE_WRITING = """
import resource, signal, sys
from scorecard_db.cli import main

sys.dont_write_bytecode = True
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, 1_000))
main(sys.argv[1:])
"""
FIT = ["fit", "loans.csv", "--target", "bad", "--include", "age,home"]


@pytest.mark.parametrize(
    "command",
    [
        [*FIT, "--out", "earlier.json"],
        ["score", "card.json", "loans.csv", "--out", "earlier.csv"],
        ["demo", "--rows", "500", "--out", "earlier.parquet"],
    ],
    ids=lambda command: command[0],
)
def test_a_kill_in_mid_write_leaves_the_earlier_file(folder, command):
    output = Path(command[-1])
    output.write_text("earlier")
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, *command], capture_output=True)
    assert killed.returncode == -signal.SIGXFSZ
    assert output.read_text() == "earlier"
    assert 1_000 in [path.stat().st_size for path in folder.glob("*.partial-*")]


def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path):
    write_text(tmp_path / "out", "earlier")
    with pytest.raises(sdb.ScorecardError, match="No space left"), atomic_path(tmp_path / "out") as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "earlier")]


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    write_text(tmp_path / "link", "new")
    assert (tmp_path / "private").read_text() == "new"
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("output", ["loans.csv", "link.json", "spec.toml", "rules.json"])
@pytest.mark.parametrize("option", ["--out", "--spec-out"])
def test_fit_never_writes_over_an_input(folder, cli, output, option):
    Path("link.json").symlink_to("loans.csv")
    Path("spec.toml").write_text('constraints = "rules.json"')
    Path("rules.json").write_text("[]")
    before = Path(output).read_bytes()
    finished = cli(*FIT, "--spec", "spec.toml", option, output)
    assert (finished.status, Path(output).read_bytes()) == (1, before)
    assert "is also an input" in finished.err


def test_a_card_is_never_saved_over_the_rows_that_it_was_fitted_to(folder):
    card = sdb.fit("loans.csv", target="bad", include="age")
    for write in (card.save, card.save_spec):
        with pytest.raises(sdb.ScorecardError, match="is also an input"):
            write(folder / "loans.csv")


@pytest.mark.parametrize("command", [["fit", "--target", "bad"], ["score", "card.json"]])
def test_the_file_behind_a_view_is_an_input(command, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sdb.loan_book(500).to_csv("loans.csv", index=False)
    sdb.fit("loans.csv", target="bad").save("card.json")
    with duckdb.connect("bank.duckdb") as con:
        con.execute("CREATE VIEW every AS FROM '*.csv'; CREATE VIEW recent AS FROM every WHERE id > 10")
    finished = cli(*command, "recent", "--db", "bank.duckdb", "--out", "loans.csv")
    assert (finished.status, "also an input" in finished.err) == (1, True)

"""The log of statements, and what a command says when its output cannot be written."""

import logging
import os
import re
import resource
import subprocess
import sys
from functools import partial

import pytest

import scorecard_db as sdb

COMMANDS = {
    "show": ["show", "card.json"],
    "score": ["score", "card.json", "loans.csv"],
    "version": ["--version"],
}


def test_every_statement_of_a_fit_is_logged_with_its_time(small_book, caplog):
    with caplog.at_level(logging.DEBUG, "scorecard_db"):
        sdb.fit(small_book, target="bad", include=["income"])
    records = [record for record in caplog.records if record.name == "scorecard_db.sql"]
    assert any("GROUP BY" in record.sql for record in records)
    for record in records:
        assert record.getMessage() == f"-- duckdb took {record.seconds:.3f} s\n{record.sql};"


@pytest.mark.parametrize("arguments", ["--verbose verify card.json", "verify card.json --verbose"])
def test_verbose_shows_the_statements_for_that_run_only(folder, cli, arguments):
    finished = cli(*arguments.split())
    assert finished.out.startswith("PASS")
    assert re.search(r"-- duckdb took \d+\.\d+ s\nCREATE TEMPORARY VIEW", finished.err)
    assert cli("verify", "card.json").err == ""


@pytest.mark.parametrize(
    ("command", "output"),
    [("show", "full"), ("score", "full"), ("version", "full"), ("show", "pipe"), ("score", "pipe")],
)
def test_output_that_cannot_be_written_gets_one_message(folder, command, output):
    if output == "pipe":
        reader, writer = os.pipe()
        os.close(reader)
    else:
        writer = os.open("/dev/full", os.O_WRONLY)
    program = [sys.executable, "-m", "scorecard_db", *COMMANDS[command]]
    finished = subprocess.run(program, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert finished.returncode == 1
    assert re.fullmatch(r"error: cannot write the output: (No space left|its pipe was closed).*\n", finished.stderr)


@pytest.mark.parametrize("command", ["report card.json --out out.xlsx", "demo --rows 500 --out out.csv"])
def test_a_file_that_cannot_be_written_gets_one_message(folder, command):
    """Past this limit a write fails, as it does on a full disk."""
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (2_000, 2_000))
    program = [sys.executable, "-B", "-m", "scorecard_db", *command.split()]
    finished = subprocess.run(program, capture_output=True, text=True, preexec_fn=limit)
    assert (finished.returncode, "Traceback" in finished.stderr) == (1, False)
    assert re.search(r"^error: cannot write '.*out[.].*intact.\n\Z", finished.stderr, re.MULTILINE)
    assert sorted(path.name for path in folder.iterdir()) == ["card.json", "loans.csv"]

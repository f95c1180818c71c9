"""Fixtures for every test."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

import scorecard_db as sdb

VARIABLES = ["bureau_score", "utilisation", "income", "purpose"]
SCRIPT = "<script>document.title = 'ran'</script>"
AWKWARD_CATEGORIES = [
    *(SCRIPT, "=1+1", "$5-$10 \\frac", "O'Brien & Sons", "https://example.com/x", "_hidden", "a\nb", "<r>&</r>"),
    *(
        "个体工商户",
        "Самозанятый",
        "عمل حر",
        "Self-employed, in a partnership or sole trade of under two years' standing",
    ),
]

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data() -> Path:
    """The folder of public credit files, which are not part of the project."""
    folder = os.environ.get("SCORECARD_DB_TEST_DATA")
    if not folder:
        pytest.skip("SCORECARD_DB_TEST_DATA does not name a folder of the public credit files")
    return Path(folder).resolve()


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys) -> Callable[..., Finished]:
    """Runs `scorecard-db` in this process, with its arguments as separate values."""
    from scorecard_db.cli import main

    def run(*arguments: object) -> Finished:
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return Finished(int(ending.value.code or 0), *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def book():
    return sdb.loan_book(6_000)


@pytest.fixture(scope="session")
def later():
    """Other loans, with whole and fractional weights."""
    random = np.random.default_rng(1)
    return sdb.loan_book(3_000, seed=1).assign(copies=random.integers(0, 4, 3_000), w=random.gamma(2, 1, 3_000))


@pytest.fixture(scope="session")
def card(book):
    return sdb.fit(book, target="bad", include=VARIABLES, spec={"variables": {"bureau_score": {"special": [-1]}}})


@pytest.fixture(scope="session")
def linear_card(book):
    return sdb.fit(book, target="loan_amount", include=["income", "term"], spec={"model": {"loss": "linear"}})


def awkward_rows(rows, variables, seed=0):
    """Long names, several scripts, and text that a page or a spreadsheet might run."""
    random = np.random.default_rng(seed)
    kinds = random.integers(len(AWKWARD_CATEGORIES), size=rows)
    names = ["月收入（元）", "=SUM(A1)", "number_of_unsecured_revolving_accounts_opened_in_the_last_24_months_" * 2]  # noqa: RUF001
    names += [f"bureau_attribute_{index}" for index in range(variables - 4)]
    numbers = np.round(random.standard_normal((len(names), rows)), 2)
    log_odds = -1.5 + 0.25 * (kinds - 5) + 2 * numbers.sum(axis=0) / np.sqrt(len(names))
    columns = {"<b>occupation</b>": np.array(AWKWARD_CATEGORIES)[kinds], **dict(zip(names, numbers, strict=True))}
    return pd.DataFrame(columns | {"bad": random.random(rows) < 1 / (1 + np.exp(-log_odds))})


@pytest.fixture(scope="session")
def awkward():
    return awkward_rows


@pytest.fixture(scope="session")
def small_book():
    return sdb.loan_book(2_000)


@pytest.fixture(scope="session")
def fitted(small_book):
    """It has ranges, categories, a boolean, gaps and a special code."""
    spec = {"selection": {"criterion": "none"}, "variables": {"bureau_score": {"special": [-1]}}}
    return sdb.fit(small_book, target="bad", include=["bureau_score", "income", "home", "has_guarantor"], spec=spec)


@pytest.fixture
def folder(tmp_path, monkeypatch, small_book, fitted):
    """The working folder, with loans.csv and card.json."""
    monkeypatch.chdir(tmp_path)
    small_book.to_csv("loans.csv", index=False)
    fitted.save("card.json")
    return tmp_path

import pytest

import scorecard_db as sdb

HOLDOUT = {"share": 0.25, "column": "applied", "start": "2024-09-01"}
VARIABLES = {
    "age": {"cuts": [25, 30, 40, 60], "shape": "decreasing", "reason": "Age of applicant"},
    "income": {"cuts": [20_000, 30_000, 50_000]},
    "bureau_score": {"cuts": [600, 650, 700], "special": [-1]},
    "purpose": {
        "groups": [
            ["car", "education"],
            ["home improvement", "major purchase"],
            ["debt consolidation", "holiday", "medical"],
            ["small business"],
        ]
    },
}


@pytest.fixture(scope="session")
def spec():
    """The bins are given, so that these tests do not depend on the bins that a fit would choose."""
    variables = {name: {"smoothing": 2.0} | options for name, options in VARIABLES.items()}
    variables["utilisation"] = {"cuts": [0.3, 0.5, 0.7], "smoothing": 2.0}
    pinned = {"format": 2, "include": list(variables), "variables": variables, "selection": {"criterion": "none"}}
    return pinned | {"holdout": HOLDOUT}


@pytest.fixture(scope="session")
def first(book, spec):
    return sdb.fit(book, target="bad", spec=spec)


@pytest.fixture(scope="session")
def _opened(first, book):
    with first.edit(book) as editor:
        yield editor


@pytest.fixture
def editor(_opened):
    """One editor serves all the tests, and each leaves it at the first card."""
    yield _opened
    for _ in range(len(_opened.history())):
        _opened.undo()

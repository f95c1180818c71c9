"""A synthetic loan book, for the demo, the manual and experiments."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_DEMO_ROWS

if TYPE_CHECKING:
    import pandas as pd

NO_BUREAU_FILE = -1

_FIRST_DAY, _DAYS = np.datetime64("2023-01-01"), 731
# Each category's share of the loans, and what it adds to the log-odds of bad.
_PURPOSES = {
    "debt consolidation": (0.36, 0.15),
    "car": (0.2, -0.3),
    "home improvement": (0.16, -0.15),
    "major purchase": (0.11, 0.0),
    "medical": (0.07, 0.2),
    "holiday": (0.05, 0.25),
    "education": (0.03, -0.1),
    "small business": (0.02, 0.9),
}
_HOMES = {"with parents": 0.15, "rent": 0.25, "mortgage": -0.15, "own": -0.3}
_REGIONS = ["north", "south", "east", "west", "central"]


def loan_book(rows: int = 20_000, seed: int = 0) -> "pd.DataFrame":
    """Make up a book of personal loans from 2023 and 2024, to try the library on. About 10% went bad.

    `bureau_score` is -1 for an applicant with no credit file. `income` and `months_employed` have missing values.
    `region` has no bearing on risk. Over the two years, applicants drift to higher `utilisation` and more `enquiries`.

    Args:
        rows: How many loans to make.
        seed: The same seed gives the same loans.

    Returns:
        A row a loan. `bad` is 1 for those that went bad.

    Example:
        >>> loans = sdb.loan_book(5_000)
    """
    frame: pd.DataFrame = loan_table(rows, seed).to_pandas(date_as_object=False)
    return frame


def loan_table(rows: int, seed: int) -> pa.Table:
    if not 1 <= rows <= MAX_DEMO_ROWS or seed < 0:
        raise ScorecardError(
            f"asked for {rows:,} rows with seed {seed}. Give 1 to {MAX_DEMO_ROWS:,}, and a seed from 0."
        )
    random = np.random.default_rng(seed)

    def noise() -> NDArray[np.float64]:
        return random.standard_normal(rows)

    day = np.sort(random.integers(_DAYS, size=rows))
    late = day / _DAYS
    # Two traits that nobody observes make the columns correlate.
    prudence, means = noise(), noise()
    age = np.minimum(19 + random.gamma(3.2, 6.8, rows), 82).astype(np.int64)
    income = np.round(np.exp(10.55 + 0.45 * means + 0.2 * noise() - ((age - 48) / 45) ** 2), -2)
    undeclared = random.random(rows) < 0.04
    no_file = random.random(rows) < np.where(age < 26, 0.25, 0.025)
    bureau = np.clip(665 + 48 * prudence + 14 * means + 0.7 * (age - 40) + 34 * noise(), 300, 850).astype(np.int64)
    utilisation = np.round(np.maximum(1.2 / (1 + np.exp(0.6 + 0.7 * prudence - 0.45 * late - noise())) - 0.08, 0), 3)
    debt_to_income = np.round(np.minimum(np.exp(-1.5 - 0.2 * means - 0.15 * prudence + 0.45 * noise()), 1.5), 3)
    months_employed = np.minimum(random.exponential(3.2 * (age - 17)), 12 * (age - 17)).astype(np.int64)
    not_employed = random.random(rows) < np.where(age > 65, 0.7, 0.05)
    enquiries = random.poisson(np.exp(-0.2 - 0.4 * prudence + 0.35 * late))
    delinquencies = np.where(no_file, 0, random.poisson(np.exp(-1.9 - 0.8 * prudence)))
    amount = np.clip(np.round(income * np.exp(-1.5 + 0.6 * noise()) / 500) * 500, 1_000, 50_000).astype(np.int64)
    term = np.array([12, 24, 36, 48, 60])[
        np.digitize(np.log(amount) - 0.3 * prudence + 0.6 * noise(), [7.7, 8.4, 9.3, 9.8])
    ]
    home = np.digitize((age - 40) / 14 + 0.4 * means + 0.7 * noise(), [-1.5, -0.1, 1.3])
    shares, purpose_risks = np.array(list(_PURPOSES.values())).T
    purpose = random.choice(len(shares), rows, p=shares)
    has_guarantor = random.random(rows) < np.where(no_file, 0.35, 0.07)

    log_odds = (
        -4.15
        + np.where(no_file, 0.7, -(bureau - 665) / 85)
        + 1.7 * np.maximum(utilisation - 0.3, 0)
        + 0.35 * (utilisation == 0)
        + 1.9 * np.minimum(debt_to_income, 0.7)
        + 0.6 * ((np.minimum(age, 72) - 52) / 30) ** 2
        + np.where(undeclared, 0.45, -0.45 * np.log(income / 35_000))
        + np.where(not_employed, 0.35, 0.5 * np.exp(-months_employed / 24) - 0.15)
        + 0.16 * np.minimum(enquiries, 6)
        + 0.42 * np.minimum(delinquencies, 3)
        + 0.012 * (term - 36)
        + np.array(list(_HOMES.values()))[home]
        + purpose_risks[purpose]
        - 0.55 * has_guarantor
    )
    return pa.table(
        {
            "id": np.arange(1, rows + 1),
            "applied": _FIRST_DAY + day,
            "age": age,
            "income": pa.array(income, mask=undeclared),
            "bureau_score": np.where(no_file, NO_BUREAU_FILE, bureau),
            "utilisation": utilisation,
            "debt_to_income": debt_to_income,
            "months_employed": pa.array(months_employed, mask=not_employed),
            "enquiries": enquiries,
            "delinquencies": delinquencies,
            "loan_amount": amount,
            "term": term,
            "home": pa.array(list(_HOMES)).take(home),
            "purpose": pa.array(list(_PURPOSES)).take(purpose),
            "region": pa.array(_REGIONS).take(random.integers(len(_REGIONS), size=rows)),
            "has_guarantor": has_guarantor,
            "bad": (random.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(np.int64),
        }
    )

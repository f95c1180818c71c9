"""A titled table, and how each of its columns is headed and rounded, for both the page and the workbook."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import pandas as pd

from scorecard_db.text import printable

_WITH_INTERVALS = ("observed", "gini", "impact_ratio", "standardised_difference", "points")
_HEADINGS = {
    **{key: key.upper() for key in ("auc", "ks", "woe", "iv", "psi", "vif", "rmse")},
    "r2": "R²",
    "bin_id": "Id",
    "p_value": "p-value",
    "p_value_bins": "p-value on bins - 1",
    "std_error": "Standard error",
    **{f"{key}_{end}": f"95% {end}" for key in _WITH_INTERVALS for end in ("low", "high")},
    "kept": "Risk order kept",
    "max_probability": "Highest probability",
    "cutoff": "Cut-off",
    "contribution": "Marginal contribution",
    "refit_contribution": "Loss if dropped",
    "variable_psi": "Largest variable PSI",
    "min_points": "Least points",
    "max_points": "Most points",
    "shift_share": "Share of shift",
    "cumulative_bad": "Bads captured",
    "cumulative_good": "Goods captured",
    "bad_approved": "Bads approved",
    "good_approved": "Goods approved",
}
_SHARES = (
    *("share", "bad_rate", "declined_bad_rate", "approval_rate", "bad_approved", "good_approved", "shift_share"),
    *("cumulative_share", "cumulative_bad", "cumulative_good", "cumulative_total", "training_share"),
)
_FORMS = {
    **dict.fromkeys(_SHARES, "z.1%"),
    **dict.fromkeys(
        ("auc", "gini", "gini_low", "gini_high", "ks", "iv", "psi", "variable_psi", "r2", "rank_correlation"), "z.3f"
    ),
    **dict.fromkeys(("p_value", "p_value_bins"), ".3f"),
    **dict.fromkeys(("log_loss", "brier"), ".4f"),
    **dict.fromkeys(("lift", "vif", "correlation"), "z.2f"),
    **{f"{key}{end}": "z.2f" for key in ("impact_ratio", "standardised_difference") for end in ("", "_low", "_high")},
    **dict.fromkeys(("gini_before", "gini_after", "r2_before", "r2_after"), "z.3f"),
    "kept": "z.0%",
    "max_probability": ".2%",
    # One column holds values in many units.
    **dict.fromkeys(("estimate", "std_error", "slope"), "z,.6g"),
}
LOGISTIC_FORMS = {
    **dict.fromkeys(("predicted", "observed", "observed_low", "observed_high"), ".2%"),
    **dict.fromkeys(("mean_score", "mean_points"), "z,.1f"),
    "shift": "+z.2f",
    "difference": "+z.1f",
    **dict.fromkeys(("points_low", "points_high"), "z,.1f"),
    "woe": "z.2f",
    **dict.fromkeys(("contribution", "refit_contribution"), "z.4f"),
}
"""Under the linear loss these are in the target's units, and their size sets their digits."""


class Column(NamedTuple):
    key: str
    heading: str
    group: str
    """A heading over several columns, such as their sample."""
    form: str | None
    """A format specification, or None for text."""


@dataclass(frozen=True)
class Headed:
    """The name of a column that has a user's text as its heading, and is rounded as `key` is."""

    heading: str
    key: str


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[list[Any]]
    """Plain values, with None for a missing one."""
    note: str = ""

    @classmethod
    def of(cls, title: str, frame: pd.DataFrame, note: str = "", forms: Mapping[str, str] | None = None) -> Self:
        """A column is named by its key, by a pair of its group and key, or by `Headed`. Empty columns are left out."""
        frame = frame.dropna(axis="columns", how="all") if len(frame) else frame
        columns = []
        for name, values in frame.items():
            group, key = name if isinstance(name, tuple) else ("", name.key if isinstance(name, Headed) else str(name))
            numeric = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
            form = (
                ({**_FORMS, **(forms or {})}.get(key) or _form_for(key, values.dropna().tolist())) if numeric else None
            )
            columns.append(Column(key, name.heading if isinstance(name, Headed) else _heading(key), group, form))
        cells = frame.astype(object)
        return cls(title, columns, cells.where(cells.notna(), None).to_numpy().tolist(), note)


def _heading(key: str) -> str:
    return _HEADINGS.get(key) or key.replace("_", " ").capitalize()


def spelled(value: Any, column: Column) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else ""
    if column.form is None:
        return printable(str(value))
    if column.key.startswith("p_value") and value < 0.0005:
        return "< 0.001"
    return format(value, column.form).replace("-", "\N{MINUS SIGN}")


def _form_for(key: str, values: Sequence[float]) -> str:
    """Whole numbers as they are, and others to four digits of the largest, or six if they are points."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    if all(float(value).is_integer() for value in values) or largest < 1e-10:
        return "z,.0f"
    digits = 6 if key == "points" else 4
    return f"z,.{max(0, digits - 1 - math.floor(math.log10(largest)))}f" if 1e-6 < largest < 1e15 else ".3e"

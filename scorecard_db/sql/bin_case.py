"""The one definition of a bin's CASE, for training, scoring and monitoring."""

from collections.abc import Mapping

from scorecard_db.bins import Bins
from scorecard_db.sql.dialect import Dialect
from scorecard_db.sql.rules import Rule, is_numeric, rules_of
from scorecard_db.sql.templates import macro
from scorecard_db.sql.values import read_for_bins


def bin_case(
    bins: Bins,
    column_sql: str,
    outcomes: Mapping[int, str],
    dialect: Dialect,
    *,
    typed: bool = False,
    nested: bool = False,
    commented: bool = False,
) -> str:
    """SQL that gives the outcome of the bin that a column's value falls in. Every bin id needs an outcome.

    `typed` says that `column_sql` is already what `read_for_bins` gives. `nested` finds the bin by binary search, in
    an engine that orders exact text by its code points. `commented` writes a line a bin, with its label.
    """
    value = column_sql if typed else read_for_bins(column_sql, bins, dialect)
    rules = rules_of(bins)
    if nested and bins.groups is not None:
        listed = sorted((each, rule.bin_id) for rule in rules if rule.test == "in" for each in rule.values)
        return macro("macros/bins.sql", "searched_case", dialect)(value, is_numeric(bins), rules, listed, outcomes)
    searched = [rule for rule in rules if nested and rule.bin_id >= 0]
    tested = rules[: len(rules) - len(searched)] if searched else rules[:-1]
    case = macro("macros/bins.sql", "bin_case", dialect)
    return case(value, is_numeric(bins), tested, searched or rules[-1:], outcomes, bins.label if commented else None)


def holds(rule: Rule, bins: Bins, value_sql: str, dialect: Dialect) -> str:
    """One rule, as a condition on what `read_for_bins` gives."""
    return macro("macros/bins.sql", "holds", dialect)(value_sql, is_numeric(bins), rule)

"""How a column's cells are read as a variable's values. Training, `score` and the view share these rules."""

from scorecard_db.bins import Bins, ValueType
from scorecard_db.sql.categories import CategoryKeys, keys_of
from scorecard_db.sql.dialect import Dialect
from scorecard_db.sql.rules import codes_lost_in_32_bits
from scorecard_db.sql.templates import macro

# All three are matched on a cell that is trimmed of spaces and in lower case.
MISSING_MARKERS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?", ".", "-")
"""Missing values among numbers, dates and booleans. In a text variable they are categories, except for ''."""
TRUE_WORDS = ("true", "yes", "t", "y")
FALSE_WORDS = ("false", "no", "f", "n")
BOOLEAN_SPELLINGS = {"true": (*TRUE_WORDS, "1", "1.0"), "false": (*FALSE_WORDS, "0", "0.0")}
"""Engines without the type keep booleans as 1 and 0."""


def read_value(column_sql: str, value_type: ValueType, dialect: Dialect, stored_as_text: bool = False) -> str:
    """SQL for the value in a column of unknown SQL type, which is NULL where it is missing.

    A number is a double, and so is a date: its days since 1970, in UTC if it has a zone. Text loses its trailing
    blanks, and a boolean is 'true' or 'false'.
    """
    read = macro("macros/values.sql", f"read_{value_type}", dialect)
    if value_type == "text":
        return read(column_sql, CategoryKeys())
    if value_type == "boolean":
        return read(column_sql, MISSING_MARKERS, *BOOLEAN_SPELLINGS.values())
    return read(column_sql, MISSING_MARKERS if stored_as_text else ())


def read_for_bins(column_sql: str, bins: Bins, dialect: Dialect) -> str:
    """SQL for a column's value in the form that these bins' rules test. For text, that is its key."""
    if bins.value_type == "text":
        return macro("macros/values.sql", "read_text", dialect)(column_sql, keys_of(bins))
    value = read_value(column_sql, bins.value_type, dialect, bins.stored_as_text)
    if dialect.is_32_bit_form and (codes := codes_lost_in_32_bits(bins)):
        return macro("macros/values.sql", "with_codes_restored", dialect)(column_sql, value, codes)
    return value

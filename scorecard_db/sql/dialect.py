"""What differs between engines, as data, and the spelling of names and values that follows from it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from scorecard_db.batches import batched
from scorecard_db.errors import ScorecardError

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
_NAME_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|\[(?:[^\]]|\]\])+\]|[^."`\[][^.]*'
_CONTROL_CHARACTERS = r"\x00-\x1f\x7f"
_MAX_ARGUMENTS = 100  # SQLite and Trino allow a function 127.
_RENAME = "Use another: columns= (--column) maps a variable to a column, or renames a result."


class TooLargeForSql(ScorecardError):
    """The statement would pass one of the engine's limits."""


@dataclass(frozen=True)
class Dialect:
    """How one engine spells SQL.

    The defaults are standard SQL. A field that ends in `_form` is a `str.format` pattern.
    """

    name: str

    # Names
    quotes: str = '""'
    backslash_in_names: bool = False
    folds_to: Literal["lower", "upper"] | None = None
    """What becomes of an unquoted name, in an engine where a quoted one is case-sensitive."""
    folds_columns: bool = False
    """The user says that the columns were created without quotes, and so are stored as `folds_to` says."""
    forbidden_in_names: str = "\0"
    dots_in_columns: bool = True
    max_name_length: int | None = None
    name_length_unit: Literal["bytes", "characters"] = "characters"

    # Types
    double_type: str = "DOUBLE"
    text_type: str = "VARCHAR"
    integer_type: str = "BIGINT"
    small_integer_type: str = "SMALLINT"

    # Literals
    double_form: str = "{scientific}"
    infinity: str = "Infinity"
    date_form: str = "DATE '{}'"
    text_form: str = "'{}'"
    unicode_text_form: str | None = None
    """For text beyond ASCII, where that needs a form of its own."""
    awkward_characters: str = ""
    """Those that the engine or its client would act on inside a literal, besides control characters."""
    escape_form: str | None = None
    """A character by its code, where literals have backslash escapes. Elsewhere `character_form` is joined on."""
    character_form: str = "CHR({})"
    concatenation: tuple[str, str] = ("({})", " || ")

    # Reading a column
    number_form: str = "CAST({0} AS {double})"
    as_text_form: str = "CAST({0} AS {text})"
    exact_form: str = "{}"
    """Makes text compare by its characters, whatever its collation."""
    end_mark: str = ""
    """Put after a category whose trailing blanks count, in an engine that ignores them."""
    code_form: str = "{text}"
    """A column, or its {text}, as text in which a number has no exponent."""
    without_blanks_form: str = "RTRIM({}, ' ')"
    has_blanks_form: str | None = None
    """Whether text ends in a blank, in an engine where testing is much quicker than trimming."""
    without_zeros_form: str = "RTRIM(RTRIM({}, '0'), '.')"
    lower_form: str = "LOWER({})"
    lowers: Literal["unicode", "ascii, then translate", "ascii, then glob"] = "unicode"
    """Which letters `lower_form` knows, and what takes care of the others."""
    spells_booleans: bool = True
    """Whether a boolean can be cast to text. If not, a boolean variable's column cannot be text."""
    days_form: str = "CAST({0} AS DATE) - DATE '1970-01-01'"
    zoned_days_form: tuple[str, str] | None = None
    """Whether a column has a time zone, and then its days since 1970 in UTC."""
    year_form: str = "EXTRACT(YEAR FROM {})"
    month_form: str = "EXTRACT(MONTH FROM {})"
    day_form: str = "EXTRACT(DAY FROM {})"
    from_days_form: str = "DATE '1970-01-01' + CAST({} AS INTEGER)"
    """The date of a double that counts days since 1970."""
    is_boolean_form: str | None = None
    may_be_text_form: str | None = None
    """These two test a column's type, at no cost a row, and so spare a typed column a detour through text."""
    is_32_bit_form: str | None = None
    """Whether a column holds 32-bit floats. None where the engine has none, or cannot tell."""
    nan_form: str | None = None
    """None where the engine has no NaN."""
    position_form: str | None = None
    """A value's place in a list, from 1, in an engine where that is much quicker than a CASE."""
    contains_form: str | None = None
    """Whether a list has a value, in an engine that makes a join of a long IN."""
    matches_form: str | None = None
    """Whether text has a match of a regular expression."""
    exact_equality: bool = True
    scans_lists: bool = False
    """It tries the items of an IN one by one, so a long list is first halved by comparison."""

    # Functions and statements
    extreme_forms: tuple[str, str, str] = ("LEAST({})", "GREATEST({})", ", ")
    """The least and the greatest of some values, and what separates those."""
    extremes_skip_nulls: bool = False
    nullif_form: str = "NULLIF({0}, {1})"
    truncate_form: str = "TRUNC({})"
    left_form: str = "SUBSTR({}, 1, {})"
    remainder_form: str = "MOD({}, {})"
    ln_form: str = "LN({})"
    exp_form: str = "EXP({})"
    lookup_form: str | None = None
    """An array cast from one string of `digits` plans far faster than one of literals."""
    stack_form: str | None = None
    """Makes rows (position, value) of a list of values."""
    scans_columns_together: bool = False
    """One scan of many columns beats a scan of each, so statistics stack them with `stack_form`."""
    row_id_form: str = "ROW_NUMBER() OVER ()"
    """A whole number from 0 up that no other row of the query has."""
    alias_keyword: str = "AS "
    from_nothing: str = ""
    lists_rows: bool = False
    """Constant rows are a VALUES table, in an engine that allows only a short UNION."""
    cross_join_hint_form: str = ""
    """Names the small side, in an engine that refuses a cross join without that."""
    sorts_by_results: bool = False
    """ORDER BY sees only the columns that are selected."""
    after_order: str = ""
    replace_view: str | None = "CREATE OR REPLACE VIEW"
    fence: str = ""
    """Ends a subquery whose expressions the engine would otherwise copy into every place that uses them."""
    fence_form: str = "{}"
    """The same, as a wrapping of one of the subquery's columns, which is never NULL."""
    lateral: bool = False
    """Score each row in a lateral subquery, so that a filter on the view reaches the table despite the fences."""

    # Limits
    max_list_items: int | None = None
    max_columns: int | None = None
    max_statement_bytes: int | None = None

    def identifier(self, name: str) -> str:
        """Exactly this name, quoted."""
        self._check_name(name)
        opening, closing = self.quotes[0], self.quotes[1]
        if self.backslash_in_names:
            return opening + name.replace("\\", "\\\\").replace(closing, "\\" + closing) + closing
        return opening + name.replace(closing, closing * 2) + closing

    def column(self, name: str) -> str:
        """A user's column. Where `age` is stored as AGE it means that, and `"age"` means the lower-case name."""
        if not self.dots_in_columns:
            self._check_characters(name, ".")
        if (self.folds_columns or (self.folds_to == "upper" and name.islower())) and _PLAIN_NAME.fullmatch(name):
            return self.identifier(self._stored_name(name))
        if (self.folds_columns or self.folds_to == "upper") and re.fullmatch(r'"[^"]+"', name):
            return self.identifier(name[1:-1])
        return self.identifier(name)

    def name_parts(self, name: str) -> list[str]:
        """The stored names in `schema.table`, read as the engine reads what a user types."""
        if not re.fullmatch(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART}))*", name):
            raise ScorecardError(f'{name!r} is not a table name. Write table, schema.table or schema."odd.name".')
        return [self._stored_name(part) for part in re.findall(_NAME_PART, name)]

    def table(self, name: str) -> str:
        return ".".join(map(self.identifier, self.name_parts(name)))

    def text(self, value: str) -> str:
        """A literal on one line."""
        awkward = f"([{_CONTROL_CHARACTERS}{re.escape(self.awkward_characters)}])"
        if escape := self.escape_form:
            escaped = value.replace("\\", "\\\\").replace("'", "\\'")
            return self.text_form.format(re.sub(awkward, lambda found: escape.format(ord(found[0])), escaped))
        form = self.text_form if value.isascii() else self.unicode_text_form or self.text_form
        pieces = [
            self.character_form.format(ord(piece)) if position % 2 else form.format(piece.replace("'", "''"))
            for position, piece in enumerate(re.split(awkward, value))
            if piece or not value
        ]
        return pieces[0] if len(pieces) == 1 else self.concatenate(pieces)

    def concatenate(self, pieces: Sequence[str]) -> str:
        form, separator = self.concatenation
        return form.format(separator.join(pieces))

    def double(self, value: float) -> str:
        """A literal of the 64-bit type that reads back as exactly this value."""
        if not math.isfinite(value):
            spelled = "NaN" if math.isnan(value) else self.infinity if value > 0 else f"-{self.infinity}"
            return self.to_number(self.text(spelled))
        decimal = repr(abs(float(value)))
        short = decimal.removesuffix(".0")
        literal = self.double_form.format(
            decimal=decimal, short=short, scientific=short if "e" in short else f"{short}e0"
        )
        return f"(-{literal})" if value < 0 else literal

    def integer(self, value: float) -> str:
        return f"({int(value)})" if value < 0 else str(int(value))

    def to_number(self, sql: str) -> str:
        return self.number_form.format(sql, double=self.double_type)

    def to_text(self, sql: str) -> str:
        return self.as_text_form.format(sql, text=self.text_type)

    def code_text(self, sql: str) -> str:
        return self.code_form.format(sql, text=self.to_text(sql))

    def is_nan(self, sql: str) -> str:
        return self.nan_form.format(sql) if self.nan_form else "1 = 0"

    def lookup(self, values: Sequence[float], index_sql: str) -> str:
        """The element of a constant array of doubles at a zero-based index."""
        if self.lookup_form is None:
            raise ScorecardError(
                f"this needs arrays, which are written for duckdb, postgres and spark, not {self.name}."
            )
        return self.lookup_form.format(digits=",".join(repr(float(value)) for value in values), index=index_sql)

    def greatest(self, arguments: Sequence[str]) -> str:
        """SQL for the largest of the arguments. None may be NULL, since engines disagree on that."""
        return self.extreme(arguments, is_least=False)

    def extreme(self, arguments: Sequence[str], is_least: bool) -> str:
        if len(arguments) == 1:
            return arguments[0]
        if len(arguments) > _MAX_ARGUMENTS:
            return self.extreme([self.extreme(some, is_least) for some in batched(arguments, _MAX_ARGUMENTS)], is_least)
        least, greatest, separator = self.extreme_forms
        return (least if is_least else greatest).format(separator.join(arguments))

    @property
    def beyond_any_result(self) -> float:
        """A number larger than an expression can give, which the engine can spell."""
        return math.inf if self.nan_form else 1e305

    def check_size(self, statement: str, columns: int) -> None:
        """Refuse a statement that is past the engine's limits. `columns` is the width of its widest SELECT."""
        remedy = "Use fewer variables, bins or trees, leave out points and reasons, or score in DuckDB."
        if self.max_columns and columns > self.max_columns:
            raise TooLargeForSql(
                f"the SQL needs {columns:,} columns at once, and {self.name} allows {self.max_columns:,}. {remedy}"
            )
        if self.max_statement_bytes and (size := len(statement.encode())) > self.max_statement_bytes:
            raise TooLargeForSql(
                f"the SQL has {size:,} bytes, and {self.name} allows {self.max_statement_bytes:,}. {remedy}"
            )

    def _stored_name(self, part: str) -> str:
        if part[0] in '"`[':
            return part[1:-1].replace(part[-1] * 2, part[-1])
        if self.folds_to and _PLAIN_NAME.fullmatch(part):
            return part.upper() if self.folds_to == "upper" else part.lower()
        return part

    def _check_name(self, name: str) -> None:
        if not name:
            raise ScorecardError(f"a name in SQL cannot be empty. {_RENAME}")
        self._check_characters(name, self.forbidden_in_names)
        length = len(name.encode() if self.name_length_unit == "bytes" else name)
        if self.max_name_length and length > self.max_name_length:
            raise ScorecardError(
                f"the name {name!r} has {length} {self.name_length_unit}, "
                f"and {self.name} allows {self.max_name_length}. {_RENAME}"
            )

    def _check_characters(self, name: str, forbidden: str) -> None:
        if found := [character for character in forbidden if character in name]:
            raise ScorecardError(f"{self.name} allows no {found[0]!r} in a name, and {name!r} has one. {_RENAME}")

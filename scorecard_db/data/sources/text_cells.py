"""Reading a text column as numbers, dates, booleans or categories, by how its cells are spelled."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass

import scorecard_db.data.sources.spellings as spellings
from scorecard_db.data.sources.amounts import is_currency, is_multiple
from scorecard_db.data.sources.census import Census, total
from scorecard_db.data.sources.spellings import DATES, NUMBERS, OPEN_COMMA, OPEN_POINT, PLAIN_NUMBERS, WITH_UNIT, Mark
from scorecard_db.data.sources.types import Declared, TypedColumn, cell_sql
from scorecard_db.engines import Column
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.spec.reading import ReadOptions
from scorecard_db.sql import Dialect
from scorecard_db.sql.values import MISSING_MARKERS, read_value

FEW_VALUES = 20
"""With no more distinct numbers than this, a column such as 0, 1, 2, 3+ is a set of categories."""
FEW_CODES = 100
"""A table that stores no more whole numbers than this as text means them as categories."""
FEW_UNITS = 5
"""Numbers beside more different words than this are labels or addresses, and not amounts."""
PERCENT_AS_FRACTION = "/100"
"""The unit that a card records if it read 13.5% as 0.135."""
_LINES_THAT_ARE_NO_ROWS = (
    " read.footer (--footer) passes over total lines at the end, and read.first_row (--first-row) a second header row."
)
_DATE_FORMATS = {
    "iso_date": ["%Y-%m-%d"],
    "ymd": ["%Y-%m-%d"],
    "dmy": ["%d-%m-%Y"],
    "mdy": ["%m-%d-%Y"],
    "named_month": ["%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%b-%Y", "%B-%Y", "%d%b%Y"],
}


class UnreadableDates(ScorecardError):
    """A column's dates cannot be read.

    It stops only the work that needs the column, since dates are not variables by default.
    """


@dataclass(frozen=True)
class TextCells:
    """A text column whose cells have been counted by their spelling."""

    column: Column
    sql: str
    census: Census
    dialect: Dialect
    read: ReadOptions
    file_mark: Mark | None
    """The decimal mark that the source's other numbers prove."""
    in_file: bool

    def infer(self, declared: Declared | None, named: Collection[object], *, spelled: bool) -> TypedColumn | str:
        """The column as a variable, or the reason why it cannot be one.

        `named` has the values that the spec gives it. If `spelled`, it holds codes that a number would not keep.
        """
        name, found = self.column.name, self.census.spellings
        if declared != "numeric" and found in ({"yes_no"}, {"true_false"}):
            return TypedColumn(name, "boolean", False, read_value(self.sql, "boolean", self.dialect))
        if declared != "categorical" and self.census.of(DATES).rows > self.census.of(found - DATES).rows:
            try:
                return TypedColumn(name, "date", True, read_value(self.as_date(), "date", self.dialect))
            except UnreadableDates as reason:
                return str(reason)
        if declared == "numeric" or (not spelled and self._holds_numbers(declared)):
            return self._numeric(declared)
        keeps_null = _names_null(named)
        untidy = tuple(
            (cell, "" if spellings.is_null_word(cell) and not keeps_null else spellings.tidied(cell))
            for cell in sorted(self.census.untidy)
        )
        cells = self.as_text(named)
        sql = read_value(cells, "text", self.dialect)
        changed = tuple((cell, category) for cell, category in untidy if cell != category)
        return TypedColumn(name, "text", False, sql, untidy=changed, is_tidied=self.in_file, cells=cells)

    @property
    def unit(self) -> str:
        """The commonest unit or currency. A word beside only a few of the numbers is none: those cells are strays."""
        for unit, rows in self.census.units.most_common(1):
            if unit == "%" and self.read.percent == "fraction":
                return PERCENT_AS_FRACTION
            if unit == "%" or is_currency(unit) or 4 * rows > self.census.of(NUMBERS).rows:
                return unit
        return ""

    def as_text(self, named: Collection[object]) -> str:
        """A file's cells are tidied, and NULL there is missing unless it is among the `named` values."""
        if not self.census.untidy:
            return self.sql
        tidy = cell_sql("tidy", self.dialect, self.sql)
        has_null = "marker" in self.census.tallies and not _names_null(named)
        return cell_sql("without_null_word", self.dialect, tidy) if has_null else tidy

    def as_number(self, unit: str, *, forgiving: bool) -> str:
        """Read numbers that stand alone or with this unit. `forgiving` counts any other cell as missing."""
        name, census, found, mark = self.column.name, self.census, self.census.spellings, self._mark()
        readable, written_unit = found & spellings.numbers_under(mark), unit.replace(PERCENT_AS_FRACTION, "%")
        amounts = sorted(affixes for affixes in census.amounts if affixes.unit in ("", written_unit))
        other_units = [tally for affixes, tally in census.amounts.items() if affixes.unit not in ("", written_unit)]
        strays = total([census.of(found - readable), *other_units])
        if strays.rows:
            problem = f"{name!r} holds numbers, but {strays.rows:,} of its cells do not: {strays.example!r}"
            if other_units and strays.example == total(other_units).example and written_unit:
                problem = f"{name!r} holds amounts in {written_unit!r}, but also {strays.example!r}"
            if strays.rows >= census.of(found).rows or (forgiving and found & NUMBERS - readable):
                wanted = f"amounts in {written_unit!r}" if written_unit else "plain numbers"
                raise ScorecardError(
                    f"{name!r} must hold {wanted if other_units else f'numbers with the decimal mark {mark!r}'}, "
                    f"but has {strays.example!r}. Correct the column, or its type in the spec."
                )
            if not forgiving:
                raise ScorecardError(
                    f"{problem}. Correct or empty them. In the spec of a fit, the variable's "
                    'type = "numeric" counts them as missing, and type = "categorical" makes every value a category.'
                    + _LINES_THAT_ARE_NO_ROWS
                    * self.in_file
                )
            warnings.warn(f"{problem}. They count as missing.", ScorecardWarning, stacklevel=2)
        elif found <= PLAIN_NUMBERS and (mark == "." or "point_or_grouped" not in found):
            return read_value(self.sql, "number", self.dialect, stored_as_text=True)
        self._refuse_two_scales(written_unit)
        ornaments = ("," if mark == "." else ".") + (spellings.GROUP_SPACES if found - {"comma", "whole"} else "")
        patterns = spellings.pattern_of(readable - WITH_UNIT), spellings.pattern_of(readable & WITH_UNIT)
        fractions = unit == PERCENT_AS_FRACTION
        return cell_sql("number", self.dialect, self.sql, *patterns, amounts, ornaments, mark, fractions)

    def as_date(self) -> str:
        name, found = self.column.name, self.census.spellings
        if strays := found - DATES:
            raise UnreadableDates(
                f"{name!r} holds dates, but {self.census.of(strays).example!r} is not one. Write them as 2024-01-31."
            )
        if example := self.census.of(["short_year"]).example:
            raise UnreadableDates(f"{name!r} has dates such as {example!r}, with no century. Write them as 2024-01-31.")
        if found <= {"iso_date"}:
            return cell_sql("iso_date", self.dialect, self.sql, MISSING_MARKERS)
        example = self.census.of(found - {"iso_date"}).example
        if self.dialect.name != "duckdb":
            raise UnreadableDates(f"{name!r} holds dates as text, such as {example!r}. Cast it to DATE in a view.")
        orders = found & {"dmy", "mdy"} | ({self.read.date_order} if self.read.date_order else set())
        if len(orders) > 1 and found & {"dmy", "mdy"}:
            clashing = " and ".join(repr(self.census.of([order]).example) for order in sorted(found & orders))
            raise UnreadableDates(
                f"{name!r} has the dates {clashing}, which do not fit one order of day and month. "
                "Check read.date_order (--date-order), or write them as 2024-01-31."
            )
        if "dmy_or_mdy" in found and not orders:
            raise UnreadableDates(
                f"{name!r} has dates such as {example!r}, where either part could be the month. "
                'Set read.date_order (--date-order) to "dmy" or "mdy".'
            )
        formats = [form for spelling in sorted(found | orders) for form in _DATE_FORMATS.get(spelling, ())]
        return cell_sql("other_date", self.dialect, self.sql, MISSING_MARKERS, formats)

    def _numeric(self, declared: Declared | None) -> TypedColumn:
        name, found, unit = self.column.name, self.census.spellings, self.unit
        sql = self.as_number(unit, forgiving=declared == "numeric")
        if not self.in_file and found - PLAIN_NUMBERS:
            example = self.census.of(found - PLAIN_NUMBERS).example
            message = (
                f"{name!r} is text such as {example!r}. A table that the card's SQL reads must hold numbers there."
            )
            warnings.warn(message, ScorecardWarning, stacklevel=2)
        has_strays = bool(found - NUMBERS or self.census.units.keys() - {unit.replace(PERCENT_AS_FRACTION, "%")})
        # Plain codes in a file were only read as text to see how they are spelled.
        as_text = not (self.in_file and declared == "categorical" and self.census.tallies.keys() <= PLAIN_NUMBERS)
        return TypedColumn(name, "number", as_text, sql, strays_missing=has_strays, unit=unit if as_text else None)

    def _refuse_two_scales(self, unit: str) -> None:
        """Zero may go without its unit, but 950 beside 1.2k, or 0.135 beside 13.5%, is on another scale."""
        plain = self.census.of(NUMBERS - WITH_UNIT)
        is_zero = plain.distinct <= 1 and not plain.example.strip(" 0.,")
        if self.census.units[unit] and is_multiple(unit) and not is_zero and not (unit == "%" and self.read.percent):
            example = total(tally for affixes, tally in self.census.amounts.items() if affixes.unit == unit).example
            option = ', or set read.percent (--percent) to "number" or "fraction"' if unit == "%" else ""
            raise ScorecardError(
                f"{self.column.name!r} has both {example!r} and {plain.example!r}, which may be on different scales. "
                f"Write all its numbers alike{option}."
            )

    def _holds_numbers(self, declared: Declared | None) -> bool:
        census, found, units = self.census, self.census.spellings, self.census.units
        is_money = self.in_file and any(map(is_currency, units))
        are_many = census.of(NUMBERS).distinct > max(FEW_VALUES, 10 * len(units)) and len(units) <= FEW_UNITS
        numeric = NUMBERS if is_money or are_many else NUMBERS - WITH_UNIT
        numbers, strays = census.of(numeric), census.of(found - numeric)
        if not numbers.rows:
            return False
        if "code" in found and found & numeric <= {"code", "whole"}:
            # Postcodes have one width. Among amounts of any width, a rare 0500 is only 500.
            rare = numbers.rows > 100 * census.of(["code"]).rows
            if len(census.widths) == 1 or not rare:
                return False
        if not strays.rows:
            meant_as_text = not self.in_file and census.tallies.keys() == {"whole"} and numbers.distinct <= FEW_CODES
            return not meant_as_text
        mostly = numbers.distinct > max(FEW_VALUES, 10 * strays.distinct) or numbers.rows > 100 * strays.rows
        return mostly and declared != "categorical"

    def _mark(self) -> Mark:
        if self.read.decimal:
            return self.read.decimal
        if proven := spellings.proven_marks(self.census.spellings):
            return max(proven, key=lambda mark: self.census.of(spellings.numbers_under(mark)).rows)
        if self.file_mark:
            return self.file_mark
        # Semicolons separate the cells where a comma marks decimals, and there 1.234 is likely to be in the thousands.
        if example := self.census.of(OPEN_COMMA | OPEN_POINT if self.read.delimiter == ";" else OPEN_COMMA).example:
            raise ScorecardError(
                f"{self.column.name!r} has numbers such as {example!r}, whose mark could separate decimals "
                'or thousands. Set read.decimal (--decimal) to "," or ".".'
            )
        return "."


def _names_null(values: Collection[object]) -> bool:
    return any(isinstance(value, str) and spellings.is_null_word(value) for value in values)

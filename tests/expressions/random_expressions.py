"""Seeded random expressions, each with its meaning in plain Python, and awkward rows to try them on."""

import math
import operator
import random
from datetime import date

import pyarrow as pa

from scorecard_db.bins import Bins
from scorecard_db.expressions import Operand
from scorecard_db.expressions.parsing import parse_expression
from tests.scoring.random_cards import EPOCH, card_of, variable

CODE = -9
DAYS = [date(*day) for day in [(2020, 1, 31), (2020, 2, 29), (2020, 3, 31), (2021, 2, 28), (2021, 3, 1), (2024, 2, 29)]]
DAYS += [date(1969, 12, 31), date(2000, 2, 29), date(2019, 12, 31), date(2020, 4, 30)]
TEXTS = ["own", "OWN  ", "rent", "re nt", "École", "éCOLE", "北京", "O'B\\", "12", ""]
COLUMNS = {
    "debt": (pa.float64(), [0.0, -0.0, 0.1, 0.3, 2.5, -7.0, 1e99, 3e-99, 1e300, 5e-300]),
    "income": (pa.float64(), [0.0, 0.1, 3.0, 12.0, 1e90, -2.5]),
    "trades": (pa.int32(), [0, 1, 2, 3, 7, 123, CODE, 2**31 - 1]),
    "born": (pa.date32(), DAYS),
    "applied": (pa.date32(), DAYS),
    "home": (pa.string(), TEXTS),
    "city": (pa.string(), TEXTS),
    "flag": (pa.bool_(), [True, False]),
}
_TYPES = {"double": "number", "int32": "number", "date32[day]": "date", "string": "text", "bool": "boolean"}
_READINGS = {name: _TYPES[str(kind)] for name, (kind, _) in COLUMNS.items()}
OPERANDS = {
    name: Operand(
        name=name,
        binning=Bins(
            value_type=kind,
            groups=() if kind in ("text", "boolean") else None,
            special=(float(CODE),) if name == "trades" else (),
        ),
    )
    for name, kind in _READINGS.items()
}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}


def parsed(text):
    return parse_expression(text, OPERANDS, "the expression")


def random_rows(seed, rows, *, finite=False):
    draw, columns = random.Random(seed), {"id": pa.array(range(rows), pa.int32())}
    for name, (kind, cells) in COLUMNS.items():
        odd = [math.nan, math.inf] if name == "debt" and not finite else []
        columns[name] = pa.array([draw.choice([*cells, *odd, None]) for _ in range(rows)], kind)
    return pa.table(columns)


def strict(function):
    """NULL if any argument is."""
    return lambda *args: None if None in args else function(*args)


def completed_months(start, end):
    if end < start:
        return -completed_months(end, start)
    return 12 * (end.year - start.year) + end.month - start.month - (end.day < start.day)


class Expressions:
    """Each method gives the text of an expression, and a function from a row to its value."""

    def __init__(self, seed):
        self.draw = random.Random(seed)

    def combined(self, form, function, *parts):
        return form.format(*(text for text, _ in parts)), lambda row: function(*(value(row) for _, value in parts))

    def column(self, *names):
        name = self.draw.choice(names)

        def value(row):
            cell = row[name]
            if isinstance(cell, str):
                return cell.rstrip(" ") or None
            if isinstance(cell, date | None):
                return cell
            return None if cell == CODE or not abs(cell) <= 1e100 else float(cell) if abs(cell) >= 1e-100 else 0.0

        return name, value

    def chosen(self, part, depth):
        forms = [
            lambda: self.combined("COALESCE({}, {})", lambda a, b: b if a is None else a, part(depth), part(depth)),
            lambda: self.combined(
                "CASE WHEN {} THEN {} END", lambda c, a: a if c else None, self.test(depth), part(depth)
            ),
            lambda: self.combined(
                "CASE WHEN {} THEN {} WHEN {} THEN NULL ELSE {} END",
                lambda c, a, d, b: a if c else None if d else b,
                *(self.test(depth), part(depth), self.test(0), part(depth)),
            ),
        ]
        return self.draw.choice(forms)()

    def extreme(self, part, depth):
        name, best = self.draw.choice([("LEAST", min), ("GREATEST", max)])
        parts = part(depth), part(depth)
        return self.combined(name + "({}, {})", lambda *all: best({*all} - {None}, default=None), *parts)

    def number(self, depth):
        if depth <= 0:
            constant = self.draw.choice([0, 1, 2, 0.1, -3])
            return (
                self.column("debt", "income", "trades", "flag") if self.draw.random() < 0.8 else self.literal(constant)
            )
        form, depth = self.draw.choice("++-**//aneeccddd"), depth - self.draw.randint(1, 2)
        if form in "+-*/":
            # One side is shallow, so that no true result leaves the range of a double.
            sides = self.draw.sample([self.number(min(depth, 1)), self.number(0)], 2)
            sign = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": lambda a, b: a / b if b else None}
            return self.combined(f"({{}} {form} {{}})", strict(sign[form]), *sides)
        if form == "a":
            return self.combined("-ABS({})", strict(lambda a: -abs(a)), self.number(depth))
        if form == "n":
            return self.combined(
                "NULLIF({}, {})", lambda a, b: None if a == b else a, self.number(depth), self.number(0)
            )
        if form in "ec":
            return (self.extreme if form == "e" else self.chosen)(self.number, depth)
        unit, count = self.draw.choice(
            [
                ("day", lambda a, b: (b - a).days),
                ("month", completed_months),
                ("year", lambda a, b: int(completed_months(a, b) / 12)),
            ]
        )
        return self.combined(f"DATEDIFF('{unit}', {{}}, {{}})", strict(count), self.day(depth), self.day(0))

    def literal(self, value):
        return f"({value})", lambda _: float(value)

    def day(self, depth):
        if depth > 0:
            return self.draw.choice([self.extreme, self.chosen])(self.day, depth - 2)
        day = self.draw.choice(DAYS)
        return self.column("born", "applied") if self.draw.random() < 0.8 else (f"DATE '{day}'", lambda _: day)

    def text(self, depth):
        if depth <= 0:
            return self.column("home", "city")
        if self.draw.random() < 0.4:
            return self.chosen(self.text, depth - 2)
        length = self.draw.randint(1, 3)
        if self.draw.random() < 0.3:
            return self.combined(f"LEFT({{}}, {length})", strict(lambda a: f"{a:.0f}"[:length]), self.column("trades"))
        return self.combined(f"LEFT({{}}, {length})", strict(lambda a: a[:length].rstrip()), self.text(0))

    def test(self, depth):
        form, depth = self.draw.choice("cccdiietnf" if depth <= 0 else "&&||!c"), depth - 1
        sign = self.draw.choice(list(_COMPARISONS))
        if form in "cd":
            sides = [self.number(max(depth, 1)), self.number(0)] if form == "c" else [self.day(depth), self.day(0)]
            return self.combined(f"({{}} {sign} {{}})", strict(_COMPARISONS[sign]), *sides)
        if form == "i":
            listed = "'Own', 'école', 'O''B\\', 're', '1', '北'"
            keys = {"own", "école", "o'b\\", "re", "1", "北"}
            return self.combined(f"({{}} IN ({listed}))", strict(lambda a: a.lower() in keys), self.text(depth + 2))
        if form == "e":
            return self.combined("({} <> {})", strict(operator.ne), self.text(0), self.text(0))
        if form == "t":
            return f"(trades IN ({CODE}, 1, 2, 7, 8, 9))", lambda row: strict(lambda a: a in (CODE, 1, 2, 7))(
                row["trades"]
            )
        if form == "n":
            part = self.draw.choice([self.number, self.text, self.day])(depth + 2)
            return self.combined("({} IS NOT NULL)", lambda a: a is not None, part)
        if form == "f":
            return "flag", lambda row: row["flag"]
        if form == "!":
            return self.combined("(NOT {})", strict(operator.not_), self.test(depth))
        word, decisive = ("AND", False) if form == "&" else ("OR", True)
        return self.combined(
            f"({{}} {word} {{}})",
            lambda *both: decisive if decisive in both else None if None in both else not decisive,
            *(self.test(depth), self.test(depth)),
        )


def random_case(seed, count, rows=60, *, finite=False, without=None):
    """A card whose points are its bin ids, a table, and each row's id and bin ids. Each different value has a bin."""
    expressions, table = Expressions(seed), random_rows(seed, rows, finite=finite)
    variables, expected = [], [table["id"].to_pylist()]
    while len(variables) < count:
        kind = expressions.draw.choice(["number", "number", "number", "test", "text", "day"])
        text, value = getattr(expressions, kind)(3 if kind == "number" else 2)
        values = [_as_listed(value(row)) for row in table.to_pylist()]
        if len(found := sorted({*values} - {None})) < 2 or (without and without in text):
            continue
        expression = parsed(f"{text} + 0" if kind == "number" else text)
        if isinstance(found[0], str):
            bins = Bins(value_type=expression.value_type, groups=[[each] for each in found])
        else:
            # A cut on each value catches a result that is off in its last bit.
            bins = Bins(value_type=expression.value_type, cuts=found[1:])
        variables.append(variable(f"x{len(variables)}", bins, bins.ids).model_copy(update={"expression": expression}))
        expected.append([-1 if each is None else found.index(each) for each in values])
    return card_of(variables, base_points=0), table, list(zip(*expected, strict=True))


def _as_listed(value):
    if isinstance(value, date):
        return float((value - EPOCH).days)
    return str(value).lower() if isinstance(value, bool) else value if isinstance(value, str | None) else value + 0.0


def wrong(card, found, expected):
    """The expressions whose bin differs in some row, each with the first such row's id, bin and right bin."""
    differences = {}
    for got, wanted in zip(sorted(found), expected, strict=True):
        for each, pair in zip(card.record.variables, zip(got[1:], wanted[1:], strict=True), strict=True):
            if pair[0] != pair[1]:
                differences.setdefault(each.expression.text, (got[0], *pair))
    return differences

"""Seeded cards with awkward names and categories, rows for them, and an oracle that shares no code with the product."""

import math
import random
import re
import struct
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa

from scorecard_db.api.scorecard import Scorecard
from scorecard_db.bins import Bins
from scorecard_db.model.card import Bin, CardRecord, Characteristic, Population, Target
from scorecard_db.spec import Scale, Spec
from scorecard_db.sql import get_dialect

CATEGORIES = [
    *("O'Brien \\ Sons", "ends in \\", 'say "hi"', "''", "own", "Own", "OWN", "own ", " own", "cafe", "café", "straße"),
    *("strasse", "{{ x }}", "{% raw %}", "{# c", "${env:HOME}", "$(x)", "&x", "%s", "100%", ":x", "?", "a;b", "-- c"),
    *("/* c", "line\nbreak", "tab\t", "NA", "null", "01", "1", "北京", "😀", "a|", "<&>"),
    *("Москва", "İzmir", "Αθήνας", "École", "47.10", "47.1", "2.5", "x^]"),
]
NAMES = [
    'select "x"',
    "score",
    "a`b",
    "it's",
    "größe",
    "x]y",
    "{{ v }}",
    "f1",
    "p0",
    "t",
    "s",
    "per%cent",
    "Two\nLines",
]
TYPES = {
    "double": pa.float64(),
    "float": pa.float32(),
    "decimal": pa.decimal128(12, 4),
    "integer": pa.int32(),
    "coded": pa.int32(),
    "spelled": pa.string(),
    "text": pa.string(),
    "words": pa.string(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
}
KINDS = ("whole", "riskier", "unrounded", "raw", "linear")
EPOCH = date(1970, 1, 1)


def variable(name, binning, points, *, reason=None, baseline=0.0, slope=None):
    """`points` are in the order of the bins' ids. In training, only the ordinary bins had rows."""
    bins = [
        Bin(id=id, rows=100 * (id >= 0), count=100 * (id >= 0), bad=0, woe=0, iv=0, weight=0, points=each)
        for id, each in zip(binning.ids, points, strict=True)
    ]
    return Characteristic(name=name, binning=binning, bins=bins, reason=reason or name, baseline=baseline, slope=slope)


def card_of(variables, *, base_points=500, loss="logistic", encoding="dummy", scale=None):
    model = CardRecord(
        target=Target(name="bad", kind="binary" if loss == "logistic" else "continuous"),
        loss=loss,
        encoding=encoding,
        scale=scale or Scale(),
        intercept=0,
        base_points=base_points,
        variables=variables,
        population=Population(rows=1, count=1, bad=0, effective_rows=1, score_cuts=(), score_counts=(1,)),
        spec=Spec(),
    )
    return Scorecard(model)


def small_card():
    age = Bins(value_type="number", cuts=(25.0, 40.0), special=(-1.0,))
    home = Bins(value_type="text", groups=(("own",), ("rent", "parents")))
    return card_of(
        [
            variable("age", age, [-20, 0, 15, -7, 3], reason="Too young"),
            variable("home", home, [12, -9, -4, -1], reason="Housing"),
        ]
    )


def random_case(seed, kind="whole", rows=300, *, finite=False, categories=CATEGORIES, dialect="duckdb"):
    """A card, and a table with `id` and a column of each SQL type. `finite` leaves out NaN and the infinities."""
    draw = random.Random(seed)
    wordings = draw.sample(categories, len(TYPES) - 2)
    variables, columns = [], {"id": pa.array(range(rows), pa.int32())}
    for position, (name, stored) in enumerate(zip(draw.sample(NAMES, len(TYPES)), TYPES, strict=True)):
        name = "".join("_" if each in get_dialect(dialect).forbidden_in_names else each for each in name)
        sloped = kind == "raw" and stored in ("double", "decimal")
        binning, cells = _binning_and_cells(draw, stored, sloped, categories)
        if stored in ("double", "float") and not finite:
            cells += [math.nan, math.inf, -math.inf]
        # Few distinct points and baselines, so that shortfalls often tie.
        points = [draw.randint(-6, 6) * (1 if kind in ("whole", "riskier") else 0.375) for _ in binning.ids]
        options = {
            "baseline": draw.choice([0, 0, 0.25, -0.75, 2]),
            "slope": draw.uniform(-0.1, 0.1) if sloped else None,
        }
        variables.append(variable(name, binning, points, reason=wordings[position % len(wordings)], **options))
        columns[name] = pa.array([draw.choice([*cells, None]) for _ in range(rows)], TYPES[stored])
    scale = Scale(higher="riskier" if kind == "riskier" else "safer", round=kind in ("whole", "riskier"))
    loss, encoding = "linear" if kind == "linear" else "logistic", "raw" if kind == "raw" else "dummy"
    return card_of(variables, loss=loss, encoding=encoding, scale=scale), pa.table(columns)


def _binning_and_cells(draw, stored, sloped, categories):
    closed = draw.choice(["left", "right"])
    if stored in ("text", "words"):
        known = draw.sample(categories, len(categories) - 8)
        groups = tuple(tuple(known[start:-1:5]) for start in range(5))
        respelled = [spell(each) for each in draw.sample(categories, 8) for spell in (str.upper, "{}  ".format)]
        binning = Bins(value_type="text", groups=groups, special=(known[-1],), ignore_case=stored == "words")
        return binning, [*categories, *respelled, *map(str.upper, ["Москва", "Αθήνας"]), "1.00", "2.50", "", " "]
    if stored == "boolean":
        return Bins(value_type="boolean", groups=(("true",), ("false",))), [True, False]
    if stored == "coded":
        return Bins(value_type="number", groups=((1.0, 3.0), (-2.0,), (0.0,))), list(range(-3, 5))
    if stored == "date":
        cuts = (-400.0, 19_000.0, 19_723.0)
        cells = [EPOCH + timedelta(days=cut + step) for cut in cuts for step in (-1, 0, 1)]
        return Bins(value_type="date", cuts=cuts, closed=closed), cells
    pool = [-3.0, 0.0, 7.0, 25.0] if stored == "integer" else [-2.5, 0.0, 0.0101, 0.0129, 0.1, 0.3, 0.7, 6.226, 1250.75]
    cuts = sorted(draw.sample(pool, 4))
    binning = Bins(
        value_type="number",
        cuts=() if sloped else cuts,
        closed=closed,
        special=(-999.0, -1.0),
        finite_only=sloped,
        stored_as_text=stored == "spelled",
    )
    step = 1 if stored == "integer" else Decimal("0.0001")
    near = [Decimal(str(cut)) + side * step for cut in (*cuts, -999, -1) for side in (-1, 0, 1)]
    if stored == "spelled":
        return binning, [*map(str, near), "", "NA", "?", "null"]
    if stored == "double":
        beside = [math.nextafter(cut, end) for cut in cuts if cut for end in (-math.inf, math.inf)]
        return binning, [*map(float, near), *beside, -0.0]
    return binning, list(map({"float": _in_32_bits, "decimal": Decimal, "integer": int}[stored], near))


def _in_32_bits(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def text_bin(bins, cell):
    """The bin of the closest listed spelling. A kind of difference counts only where the bins themselves use it."""
    listed = {text: id for id, group in enumerate(bins.groups) for text in group}
    listed |= {text: -3 - position for position, text in enumerate(bins.special)}
    if cell in listed:
        return listed[cell]
    cell = cell.rstrip(" ")
    if not cell:
        return -1
    trimmed = {text.rstrip(" "): id for text, id in listed.items()} | listed
    if cell in trimmed:
        return trimmed[cell]

    def only_bin(is_like):
        found = {id for text, id in trimmed.items() if is_like(text)}
        return found.pop() if len(found) == 1 else -2

    if re.fullmatch(r"(0|[1-9]\d*)(\.\d+)?", cell):
        shortest = f"{Decimal(cell).normalize():f}"
        number = re.compile(r"[\d.]+")
        return trimmed.get(shortest, only_bin(lambda text: number.fullmatch(text) and Decimal(text) == Decimal(cell)))
    if not bins.ignore_case:
        return -2
    return only_bin(lambda text: not text.endswith(" ") and re.fullmatch(re.escape(text), cell, re.IGNORECASE))


def points_of(variable, cell):
    bins, points = variable.binning, {bin.id: bin.points for bin in variable.bins}
    if cell is None or cell == "" or cell != cell or (bins.stored_as_text and cell in ("NA", "?", "null")):
        return points[-1]
    if bins.value_type == "text":
        return points[text_bin(bins, cell)]
    if isinstance(cell, bool):
        cell = str(cell).lower()
    elif isinstance(cell, date):
        cell = (cell - EPOCH).days
    elif bins.value_type == "number":
        cell = float(cell)
    if cell in bins.special:
        return points[-3 - bins.special.index(cell)]
    if bins.groups is not None:
        return points[next((id for id, group in enumerate(bins.groups) if cell in group), -2)]
    if variable.slope is not None:
        return points[0] + variable.slope * cell if math.isfinite(cell) else points[-1]
    return points[sum(cell >= cut if bins.closed == "left" else cell > cut for cut in bins.cuts)]


def expected_rows(card, table, reasons):
    """For each row: id, score, probability, each variable's points, and the reasons."""
    model, scale = card.record, card.record.scale
    sign = 1 if model.loss == "logistic" and scale.higher == "safer" else -1
    for row in table.to_pylist():
        points = [points_of(each, row[each.name]) for each in model.variables]
        score = model.base_points + math.fsum(points)
        odds = scale.odds * 2 ** ((score - scale.points) / scale.pdo)
        probability = score if model.loss == "linear" else (1 if sign > 0 else odds) / (1 + odds)
        shortfalls = {}
        for each, got in zip(model.variables, points, strict=True):
            shortfalls[each.reason] = shortfalls.get(each.reason, 0) + sign * (Fraction(each.baseline) - Fraction(got))
        ranked = sorted((reason for reason in shortfalls if shortfalls[reason] > 0), key=lambda r: -shortfalls[r])
        yield (row["id"], score, probability, *points, *[*ranked, *[None] * reasons][:reasons])


def differing(found, expected):
    """Rows are matched by id. Whole points must be equal, and other numbers agree to 1e-12."""

    def agree(got, wanted):
        if wanted is None or isinstance(wanted, str) or got is None:
            return got == wanted
        return abs(float(got) - wanted) <= 1e-12 * max(1, abs(wanted))

    pairs = zip(sorted(found, key=lambda row: row[0]), expected, strict=True)
    return [(got, wanted) for got, wanted in pairs if not all(agree(*pair) for pair in zip(got, wanted, strict=True))]


def rows_of(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

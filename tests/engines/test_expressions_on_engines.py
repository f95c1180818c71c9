"""Seeded random expressions give the same bins on every engine and in PMML."""

import pytest

from tests.engines.warehouses import everywhere
from tests.expressions.random_expressions import random_case, wrong


@everywhere
def test_random_expressions_through_a_view(warehouse):
    for seed in range(10, 12 if warehouse.dialect in ("spark", "trino") else 14):
        card, table, expected = random_case(seed, 15, finite=warehouse.finite)
        warehouse.load(source := f"operands_{seed}", table)
        warehouse.run(card.to_sql(warehouse.dialect, source=source, view=f"derived_{seed}", keep="id", points=True))
        found = warehouse.run(f"SELECT * FROM derived_{seed}")
        assert wrong(card, [(row[0], *row[3:]) for row in found], expected) == {}


@pytest.mark.parametrize("seed", range(10, 14))
def test_random_expressions_in_pmml(evaluate_pmml, seed, request):
    # PMML4S fails on formatNumber, which LEFT of a number needs.
    card, table, expected = random_case(seed, 15, without="LEFT(trades" if "pmml4s" in request.node.name else None)
    found = evaluate_pmml(card.to_pmml(reasons=0), table)
    assert [row["score"] for row in found] == [sum(row[1:]) for row in expected]

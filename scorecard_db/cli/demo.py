"""`scorecard-db demo`."""

from pathlib import Path
from typing import Annotated

import typer

from scorecard_db.cli.common import option, progress, say
from scorecard_db.cli.show import print_card
from scorecard_db.errors import ScorecardError
from scorecard_db.files import atomic_path

_VIEW = "scored_loans"
_NEXT = """
To do the same by hand:
  scorecard-db demo --out loans.csv
  scorecard-db fit loans.csv --target bad --exclude id --holdout 0.3 --out card.json
  scorecard-db sql card.json --dialect postgres --source loans --view scored_loans"""


def demo(
    rows: Annotated[int, typer.Option(help="How many loans.", metavar="N")] = 50_000,
    seed: Annotated[int, typer.Option(help="Another seed draws other loans.", metavar="N")] = 0,
    out: Annotated[Path | None, option("Only write the loans, to this CSV or Parquet file.", "FILE")] = None,
) -> None:
    """Make a synthetic loan book, fit a card to it, and query the card's view."""
    import duckdb

    from scorecard_db.api.scorecard import fit
    from scorecard_db.demo import NO_BUREAU_FILE, loan_table
    from scorecard_db.engines import DuckDBEngine
    from scorecard_db.sql import render
    from scorecard_db.text import rows_text

    if out and out.suffix.lower() not in (".csv", ".parquet"):
        raise ScorecardError(f"--out is {str(out)!r}. Name a file that ends in .csv or .parquet.")
    with DuckDBEngine.open() as engine:
        loans = engine.connection.from_arrow(loan_table(rows, seed))
        if out:
            with atomic_path(out) as partial:
                try:
                    (loans.to_csv if out.suffix.lower() == ".csv" else loans.to_parquet)(str(partial))
                except duckdb.IOException as error:
                    raise OSError("the write failed, as it does on a full disk") from error
            say(f"Wrote {rows:,} loans to {out}")
            return
        loans.to_table("loans")
        spec = {"holdout": {"share": 0.3}, "variables": {"bureau_score": {"special": [NO_BUREAU_FILE]}}}
        with progress():
            card = fit("loans", con=engine, target="bad", exclude=["id"], spec=spec)
        print_card(card)
        held_out = card.record.performance[-1]
        gini, ks = held_out.figures["gini"], held_out.figures["ks"]
        print(f"\nOn the hold-out of {held_out.rows:,} loans: Gini {gini:.3f}, KS {ks:.3f}")

        engine.execute(card.to_sql(source="loans", view=_VIEW, keep=["id", "bad"], reasons=2))
        print(f"\nThe card is now the SQL view {_VIEW}.")
        for template in ("demo/lowest_scores.sql", "demo/bands.sql"):
            query = render(template, engine.dialect, view=_VIEW)
            result = engine.fetch(query)
            print(f"\n{query};\n\n{rows_text(result.column_names, [[*row.values()] for row in result.to_pylist()])}")
    print(_NEXT)

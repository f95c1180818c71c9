"""Cards kept in a DuckDB database, by name and version. The active version is the one behind the name's macros."""

from itertools import chain
from typing import Any

import pyarrow as pa

from scorecard_db.api.scorer import Scorer
from scorecard_db.engines import DuckDBEngine
from scorecard_db.errors import ScorecardError
from scorecard_db.model import file
from scorecard_db.model.card import CardRecord
from scorecard_db.model.segments import as_one_card
from scorecard_db.model.tables import card_rows
from scorecard_db.scoring.functions import functions_in_the_way
from scorecard_db.sql import macro

_BIN_COLUMNS = ("variable", "bin_id", "bin", "count", "bad", "good", "bad_rate", "mean", "woe", "iv", "weight")


class Store:
    """Each change is one transaction. Names are in lower case, since DuckDB's functions ignore case."""

    def __init__(self, engine: DuckDBEngine) -> None:
        self.engine = engine

    def create(self) -> None:
        self.engine.execute(self.sql("create"))

    def check_name(self, name: str) -> None:
        """Refuse a name whose macros would replace the user's own."""
        if (taken := functions_in_the_way(self.engine, name)) and not self._versions(name):
            raise ScorecardError(
                f"the database has a macro {taken[0]!r} that is not a stored card's. Drop it, or choose another name."
            )

    def add(self, name: str, card: Scorer, source: str) -> int:
        """Store a new version, make it the active one, and give its number."""
        self.check_name(name)
        model = card.record
        summary = {
            "source": source,
            "target": model.target.name if model.target else None,
            "variables": len(card.variables),
            "base_points": card.base_points,
            "gini": model.performance[-1].figures.get("gini") if model.performance else None,
            "card": file.dumps(model),
        }
        rows = chain.from_iterable(card_rows(as_one_card(model)).values()) if isinstance(model, CardRecord) else ()
        bins = [
            {"position": position}
            | {column: row[column] for column in (*_BIN_COLUMNS, "points", "slope") if column in row}
            for position, row in enumerate(rows)
        ]
        with self.engine.snapshot():
            version = max(self._versions(name), default=0) + 1
            uploads = [table and self.engine.upload(pa.Table.from_pylist(table)) for table in ([summary], bins)]
            self.engine.execute(self.sql("insert", name, version, *uploads))
            self.activate(name, version, card)
        return version

    def activate(
        self, name: str, version: int, card: Scorer, points: bool | None = None, reasons: int | None = None
    ) -> None:
        """Make a version the active one.

        The table macro keeps the columns that it had, unless `points` or `reasons` says otherwise.
        """
        with self.engine.snapshot():
            versions = self._versions(name)
            before = versions[min(versions)]
            points = bool(before["points"]) if points is None else points
            reasons = (before["reasons"] or 0) if reasons is None else reasons
            card.register(self.engine.connection, name, points=points, reasons=reasons)
            self.engine.execute(self.sql("activate", name, version, points, reasons))

    def version(self, name: str, asked: int | None) -> int:
        """The number of the version that was asked for, or else of the active one."""
        versions = self._existing_versions(name)
        if asked is not None and asked not in versions:
            known = ", ".join(map(str, sorted(versions)))
            raise ScorecardError(f"the card {name!r} has no version {asked}. Choose from: {known}.")
        return max(versions, key=lambda version: bool(versions[version]["active"])) if asked is None else asked

    def model(self, name: str, version: int | None) -> file.SavedModel:
        """Read a stored version's record. None means the active version."""
        version = self.version(name, version)
        text = self.engine.fetch(self.sql("card", name, version))[0][0].as_py()
        return file.loads(text, f"version {version} of the stored card {name!r}")

    def drop(self, name: str) -> int:
        """Delete a stored card, and give the number of versions that it had."""
        with self.engine.snapshot():
            versions = self._existing_versions(name)
            self.engine.execute(self.sql("drop", name))
        return len(versions)

    def files(self) -> list[str]:
        """The paths of the attached databases."""
        return list(self.engine.fetch(self.sql("files"))["path"].to_pylist())

    def sql(self, statement: str, *arguments: Any) -> str:
        return macro("deploy/store.sql", statement, self.engine.dialect)(*arguments)

    def _versions(self, name: str) -> dict[int, dict[str, Any]]:
        return {row["version"]: row for row in self.engine.fetch(self.sql("versions", name)).to_pylist()}

    def _existing_versions(self, name: str) -> dict[int, dict[str, Any]]:
        if versions := self._versions(name):
            return versions
        raise ScorecardError(f"there is no stored card {name!r}. FROM scorecard_list() shows them.")

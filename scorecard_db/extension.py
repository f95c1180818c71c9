"""`install`: training, storing and scoring with cards, without leaving DuckDB's SQL."""

import inspect
import json
import threading
from collections.abc import Callable
from typing import Any

import duckdb
from pydantic import TypeAdapter, ValidationError

from scorecard_db.api.loading import load, scorer_of
from scorecard_db.api.scorecard import fit
from scorecard_db.api.store import Store
from scorecard_db.data.sources.opening import is_file_name
from scorecard_db.documents import parse_json
from scorecard_db.engines import DuckDBEngine
from scorecard_db.errors import ScorecardError
from scorecard_db.files import check_output
from scorecard_db.model import file
from scorecard_db.sql import render

Names = str | list[str] | None


def install(con: duckdb.DuckDBPyConnection) -> None:
    """Let SQL on a DuckDB connection train, store and manage cards.

    The connection gets the functions `scorecard_train`, `scorecard_load`, `scorecard_save`, `scorecard_use`,
    `scorecard_sql` and `scorecard_drop`. Its database gets the tables that keep the cards, and the table macros
    `scorecard_list` and `scorecard_show`. A stored card scores through macros, which need no Python.

    Args:
        con: A DuckDB connection that can write. Call this once for each connection.

    Example:
        >>> sdb.install(con)
        >>> con.sql("SELECT scorecard_train('credit', 'loans', 'bad')").fetchall()
        >>> con.sql("FROM credit_table('applications')")
    """
    engine = DuckDBEngine.of(con)
    store = Store(engine)
    store.create()
    # A UDF cannot use the connection that called it. A cursor is another connection to the same database.
    commands = _Commands(Store(DuckDBEngine(con.cursor())))
    location = engine.fetch(store.sql("location")).to_pylist()[0]
    commands.store.engine.execute(store.sql("use", location["database"], location["schema"]))
    lock = threading.Lock()
    for command in (commands.train, commands.load, commands.save, commands.use, commands.sql, commands.drop):
        _install_command(engine, command, lock)


class _Commands:
    """Each method is the SQL function scorecard_<its name>, with the same parameters.

    `name` is always a stored card's, and `version` one of its versions: by default, the active one.
    """

    def __init__(self, store: Store) -> None:
        self.store = store

    def train(
        self,
        name: str,
        source: str,
        target: str,
        spec: str | dict[str, Any] | None = None,
        bad: Any = None,
        good: Any = None,
        weight: str | None = None,
        include: Names = None,
        exclude: Names = None,
    ) -> str:
        """Fit a card, store it as a new version, and make that the active one.

        Args:
            source: A committed table or view, or a file.
            spec: JSON text, a struct or a file.
            target, bad, good, weight, include, exclude: As in `fit`.

        Returns:
            A message with the new version's number.

        Example:
            SELECT scorecard_train('credit', 'loans', 'bad', exclude := ['id'])
        """
        self.store.check_name(name)
        if isinstance(spec, str) and spec.lstrip().startswith("{"):
            spec = parse_json(spec, "the spec")
        engine = self.store.engine
        if not is_file_name(source):
            try:
                engine.table(source)
            except ScorecardError as error:
                raise ScorecardError(
                    f"{error} Training in SQL sees committed tables and views, but not temporary ones or data frames."
                ) from error
        options = {"bad": bad, "good": good, "weight": weight, "include": include, "exclude": exclude}
        card = fit(source, con=engine.connection, target=target, spec=spec, **options)
        version = self.store.add(name, card, source)
        return f"{name} is now version {version}, with {len(card.variables)} variables. FROM {name}_table(...) scores."

    def load(self, name: str, path: str) -> str:
        """Store the model file at `path` as a new, active version, and give a message with its number.

        Example:
            SELECT scorecard_load('credit', 'card.json')
        """
        return f"{name} is now version {self.store.add(name, load(path), path)}, from {path}."

    def save(self, name: str, path: str, version: int | None = None) -> str:
        """Write a stored version to the file `path`, and give a message.

        Example:
            SELECT scorecard_save('credit', 'card.json', version := 2)
        """
        file.save(self.store.model(name, version), check_output(path, self.store.files()))
        return f"Saved {name} to {path}."

    def use(self, name: str, version: int | None = None, points: bool | None = None, reasons: int | None = None) -> str:
        """Point the card's macros at a version, and give a message.

        Args:
            points, reasons: As in `score`, for the table macro. They hold for later versions too.

        Example:
            SELECT scorecard_use('credit', 1, reasons := 4)
        """
        version = self.store.version(name, version)
        self.store.activate(name, version, scorer_of(self.store.model(name, version)), points, reasons)
        return f"{name} is now version {version}."

    def sql(
        self,
        name: str,
        source: str,
        dialect: str = "duckdb",
        view: str | None = None,
        keep: Names = None,
        points: bool = False,
        reasons: int = 0,
        version: int | None = None,
    ) -> str:
        """Give a stored version's scoring SQL. The other arguments are those of `to_sql`.

        Example:
            SELECT scorecard_sql('credit', 'risk.applications', 'snowflake', view := 'scored')
        """
        card = scorer_of(self.store.model(name, version))
        return card.to_sql(dialect, source=source, view=view, keep=keep, points=points, reasons=reasons)

    def drop(self, name: str) -> str:
        """Drop the card's macros and all its versions, and give a message with their number.

        Example:
            SELECT scorecard_drop('credit')
        """
        return f"Dropped {name}: its macros and {self.store.drop(name)} stored versions."


def _install_command(engine: DuckDBEngine, command: Callable[..., str], lock: threading.Lock) -> None:
    name, parameters = f"scorecard_{command.__name__}", inspect.signature(command).parameters
    required = [key for key, parameter in parameters.items() if parameter.default is parameter.empty]

    def run(arguments: str) -> dict[str, object]:
        given = {key: value for key, value in json.loads(arguments).items() if value is not None}
        try:
            for key in [*required, *given]:
                _check_argument(name, key, given.get(key), parameters[key].annotation)
            with lock:
                return {"refused": False, "message": command(**given | {"name": given["name"].lower()})}
        except ScorecardError as error:
            return {"refused": True, "message": str(error)}

    function = engine.python_function(run, ["VARCHAR"], "STRUCT(refused BOOLEAN, message VARCHAR)", side_effects=True)
    optional = [key for key in parameters if key not in required]
    context = {"name": name, "function": function, "required": required, "optional": optional}
    engine.execute(render("deploy/command.sql", engine.dialect, **context))


def _check_argument(command: str, parameter: str, value: object, annotation: Any) -> None:
    try:
        TypeAdapter(annotation).validate_python(value, strict=True)
    except ValidationError as error:
        found = "NULL" if value is None else repr(value)
        raise ScorecardError(f"{parameter} of {command} is {found}. {error.errors()[0]['msg']}.") from None

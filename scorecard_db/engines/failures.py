"""What a user is told when an engine fails, in the same words on each."""

from scorecard_db.errors import ScorecardError

_UNHARMED = "None of your data was changed."


class QueryError(ScorecardError):
    """The engine rejected a statement. The connection is still good."""


def rejected(engine: str, reason: object, sql: str) -> QueryError:
    """The engine's own words, and the start of the statement, which can run to megabytes."""
    statement = " ".join(sql.split())
    shown = f"\nThe statement: {statement[:300]}{' ...' if len(statement) > 300 else ''}" if statement else ""
    return QueryError(f"{engine} refused: {str(reason).strip()[:1000]}{shown}")


def unreachable(engine: str, reason: object) -> ScorecardError:
    return ScorecardError(f"cannot connect to {engine} ({_first_line(reason)}). Check --db, and that the server is up.")


def connection_lost(where: str, reason: object) -> ScorecardError:
    return ScorecardError(f"lost the connection to {where} ({_first_line(reason)}). {_UNHARMED} Connect and run again.")


def stopped(where: str, reason: object, remedy: str) -> ScorecardError:
    """The error for work that was sound, but that the engine had no room, time or right to finish."""
    return ScorecardError(f"{where} could not finish ({_first_line(reason)}). {_UNHARMED} {remedy}")


def rows_changed(what: str, remedy: str) -> ScorecardError:
    return ScorecardError(f"the rows of {what} changed while they were being read, so there is no result. {remedy}")


def _first_line(reason: object) -> str:
    return str(reason).strip().partition("\n")[0].rstrip(".")[:300]

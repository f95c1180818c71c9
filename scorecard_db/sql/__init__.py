"""How SQL is spelled: dialect records, literals, and the one Jinja environment."""

from scorecard_db.sql.bin_case import bin_case
from scorecard_db.sql.dialect import Dialect, TooLargeForSql
from scorecard_db.sql.dialects import DIALECTS, get_dialect
from scorecard_db.sql.templates import macro, render

__all__ = ["DIALECTS", "Dialect", "TooLargeForSql", "bin_case", "get_dialect", "macro", "render"]

"""Where the rows are: files, frames and tables, each as one relation whose columns can be read as variables."""

from scorecard_db.data.sources.opening import open_source
from scorecard_db.data.sources.source import Source
from scorecard_db.data.sources.types import TypedColumn

__all__ = ["Source", "TypedColumn", "open_source"]

"""Where the rows are: files, frames and tables, each as one relation whose columns can be read as variables.

Start at `opening.open_source`. It gives a `Source`, whose `infer` types columns for a fit, and whose `conform` reads
them as the types that a fitted model has.
"""

from scorecard_db.data.sources.opening import open_source
from scorecard_db.data.sources.source import Source
from scorecard_db.data.sources.types import TypedColumn
from scorecard_db.data.sources.usage import Usage

__all__ = ["Source", "TypedColumn", "Usage", "open_source"]

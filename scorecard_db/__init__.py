"""Credit scorecards trained in the database and scored by a SQL view."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from scorecard_db.errors import ScorecardError, ScorecardWarning

if TYPE_CHECKING:
    from scorecard_db.api.bin_table import BinTable as BinTable
    from scorecard_db.api.bin_table import bin as bin
    from scorecard_db.api.boosted import BoostedScorecard as BoostedScorecard
    from scorecard_db.api.boosted import boost as boost
    from scorecard_db.api.boosted import from_booster as from_booster
    from scorecard_db.api.estimators import ScorecardClassifier as ScorecardClassifier
    from scorecard_db.api.estimators import WOETransformer as WOETransformer
    from scorecard_db.api.loading import load as load
    from scorecard_db.api.profile import profile as profile
    from scorecard_db.api.scorecard import Scorecard as Scorecard
    from scorecard_db.api.scorecard import fit as fit
    from scorecard_db.api.taught import distill as distill
    from scorecard_db.api.taught import infer_rejects as infer_rejects
    from scorecard_db.demo import loan_book as loan_book
    from scorecard_db.extension import install as install
    from scorecard_db.spec import Spec as Spec

# A name's module is imported on first use, so that the command line starts at once.
_MODULES = {
    "BinTable": "api.bin_table",
    "BoostedScorecard": "api.boosted",
    "Scorecard": "api.scorecard",
    "ScorecardClassifier": "api.estimators",
    "Spec": "spec",
    "WOETransformer": "api.estimators",
    "bin": "api.bin_table",
    "boost": "api.boosted",
    "distill": "api.taught",
    "fit": "api.scorecard",
    "from_booster": "api.boosted",
    "infer_rejects": "api.taught",
    "install": "extension",
    "load": "api.loading",
    "loan_book": "demo",
    "profile": "api.profile",
}

__all__ = ["ScorecardError", "ScorecardWarning"]
# `import *` and `help` fetch every listed name, and the estimators cannot be imported without their extra.
__all__.extend(name for name, module in _MODULES.items() if module != "api.estimators" or find_spec("sklearn"))


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)

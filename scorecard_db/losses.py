"""The two losses that a card can minimise, and everything that differs between them.

A loss is also its own name, so a spec or a file holds it as "logistic" or "linear". numpy is imported where it is used,
since reading a card and printing its SQL need none.
"""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

from pydantic_core import CoreSchema, core_schema

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Floats = NDArray[np.float64]


class Loss(str, ABC):
    """A margin is a row's linear predictor: its log-odds of bad, or its predicted value."""

    has_classes: ClassVar[bool]
    """Whether rows are good and bad. If so, margins are log-odds and are scaled to points."""
    is_quadratic: ClassVar[bool]
    """Whether its Hessian is the same everywhere. If so, one Newton step is exact and rows cannot be separated."""
    outcome: ClassVar[str]
    """The column that holds a group's mean target."""
    ranking: ClassVar[str]
    """The figure that says how well scores rank."""
    fit_figure: ClassVar[str]
    """The headline figure of a fit."""
    reported_unit: ClassVar[float]
    """Turns a change in mean loss into the figure that users see: log loss, or a share of the target's variance."""

    @abstractmethod
    def margin_of(self, mean: float) -> float:
        """The margin that predicts this mean target."""

    @abstractmethod
    def variance_at(self, mean: float) -> float:
        """The variance of one row's target about this mean. A continuous target has been standardised."""

    @abstractmethod
    def predict(self, margins: "Floats") -> "Floats":
        """The mean target at each margin."""

    @abstractmethod
    def total(self, margins: "Floats", target: "Floats", weights: "Floats") -> float:
        """The weighted sum of the rows' losses."""

    def total_and_residuals(self, margins: "Floats", target: "Floats", weights: "Floats") -> tuple[float, "Floats"]:
        """`total`, and its derivative in each row's margin."""
        return self.total(margins, target, weights), weights * (self.predict(margins) - target)

    @abstractmethod
    def irls_weights(self, margins: "Floats", weights: "Floats") -> "Floats":
        """The second derivative of each row's weighted loss in its margin."""

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        return core_schema.no_info_after_validator_function(
            LOSSES.__getitem__,
            core_schema.literal_schema(list(LOSSES)),
            serialization=core_schema.plain_serializer_function_ser_schema(str),
        )


class _Logistic(Loss):
    has_classes, is_quadratic, reported_unit = True, False, 1.0
    outcome, ranking, fit_figure = "bad_rate", "gini", "gini"

    def margin_of(self, mean: float) -> float:
        return math.log(mean / (1 - mean))

    def variance_at(self, mean: float) -> float:
        return mean * (1 - mean)

    def predict(self, margins: "Floats") -> "Floats":
        import numpy as np

        return np.asarray(1 / (1 + np.exp(-np.maximum(margins, -700))))

    def total(self, margins: "Floats", target: "Floats", weights: "Floats") -> float:
        import numpy as np

        losses = np.abs(margins)
        np.log1p(np.exp(np.negative(losses, out=losses), out=losses), out=losses)
        return float(weights @ losses + weights @ (np.maximum(margins, 0) - target * margins))

    def total_and_residuals(self, margins: "Floats", target: "Floats", weights: "Floats") -> tuple[float, "Floats"]:
        """Both from one exponential a row, which is most of the time of a pass."""
        import numpy as np

        if margins.min(initial=0) < -30:  # The two parts of such a row's loss would cancel.
            return super().total_and_residuals(margins, target, weights)
        found = np.exp(-margins)
        found += 1
        total = float(weights @ np.log(found) + weights @ (margins * (1 - target)))
        np.reciprocal(found, out=found)
        found -= target
        found *= weights
        return total, found

    def irls_weights(self, margins: "Floats", weights: "Floats") -> "Floats":
        import numpy as np

        tail = np.exp(-np.abs(margins))
        return np.asarray(weights * tail / (1 + tail) ** 2)


class _Linear(Loss):
    """Half the squared error."""

    has_classes, is_quadratic, reported_unit = False, True, 2.0
    outcome, ranking, fit_figure = "mean", "rank_correlation", "r2"

    def margin_of(self, mean: float) -> float:
        return mean

    def variance_at(self, mean: float) -> float:
        return 1.0

    def predict(self, margins: "Floats") -> "Floats":
        return margins

    def total(self, margins: "Floats", target: "Floats", weights: "Floats") -> float:
        return float(weights @ (margins - target) ** 2) / 2

    def irls_weights(self, margins: "Floats", weights: "Floats") -> "Floats":
        return weights


LOGISTIC: Loss = _Logistic("logistic")
LINEAR: Loss = _Linear("linear")
LOSSES = {"logistic": LOGISTIC, "linear": LINEAR}

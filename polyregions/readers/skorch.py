"""skorch's wrappers around torch modules."""

from collections.abc import Iterable

from ..basics.arrays import is_instance
from ..basics.classes import Label
from .features import Features, holders_of
from .function import Predictor


class Skorch(Predictor):
    def read_features(self) -> Features:
        if not self.owner.initialized_:
            raise ValueError(f"This {self.name} is not fitted yet. Call fit(X, y) first.")
        features = Features(self.examples).require_numeric()
        features.holders = holders_of("array")[::-1]  # it would hand a frame's columns over as keyword arguments
        return features

    def gives_known_labels(self) -> bool:
        return any(
            is_instance(self.owner, "skorch", name) for name in ("NeuralNetClassifier", "NeuralNetBinaryClassifier")
        )

    def is_regressor(self) -> bool:
        return is_instance(self.owner, "skorch", "NeuralNetRegressor")

    def known_labels(self) -> Iterable[Label] | None:
        """`predict` gives the index of a column, whatever `classes_` says."""
        if not self.gives_known_labels():
            return None
        return range(self.ask(self.owner.predict_proba, self.features.examples.draw(2)).shape[1])

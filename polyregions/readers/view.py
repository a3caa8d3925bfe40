"""A model, as one window shows it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..basics.arrays import Array, Floats, Ints
from ..basics.classes import Label
from ..basics.errors import NotExactError
from ..basics.progress import Advance, silently
from ..forms.decisions import Scores
from ..forms.planar import PlaneForm, Planes
from ..space.frames import is_frame
from ..space.slice import Slice
from ..space.tables import Examples
from .table import read
from .verifier import InnerPoints, agree, budget, verify


class View:
    def __init__(
        self,
        model: Any,
        plane: Slice,
        labels: Iterable[Label] | None = None,
        threshold: float | None = None,
        examples: Examples | None = None,
    ) -> None:
        self.model = read(model, examples or plane.examples(), labels, threshold)
        self.decision = self.model.decision
        self.plane = plane.named_by_model(self.model.features.names)

    def form(self) -> PlaneForm:
        """The model on the plane, to be verified once its regions are known. Raises NotExactError."""
        return self.model.form().on(self.plane)

    def linear_form(self) -> Planes:
        form = self.model.form()
        if not form.is_linear:
            raise NotExactError(form.why_not_linear)
        planes = form.on(self.plane)
        assert isinstance(planes, Planes)
        return planes

    def planes(self) -> Floats:
        """The verified rows of a linear model. Raises NotExactError for all others."""
        planes = self.linear_form()
        self.verify(planes)
        return planes.rows

    def verify(self, on_plane: PlaneForm, inner_points: InnerPoints | None = None) -> None:
        verify(self.model, self.plane, on_plane, inner_points)

    def winners_at(self, points: Floats, advance: Advance = silently) -> Ints:
        winners, step = np.empty(len(points), np.intp), self.model.batch_size()
        with self.model.running():
            for start in range(0, len(points), step):
                batch = points[start : start + step]
                winners[start : start + step] = self.model.winners(self.plane.numbers_at(batch))
                advance(len(batch))
        return winners

    def labels_of(self, X: Any) -> Array:
        """The model's answers for the user's own data, which need not lie on the plane."""
        return self.model.labels_of(X if is_frame(X) and self.plane.columns else self.plane.table(X))

    def require_pointwise(self) -> None:
        """Before sampling a model, refuse it if its answers depend on chance or on the rest of the batch."""
        model = self.model
        if model.is_pointwise:
            return
        points = self.plane.spread_points(min(budget(model), 64))
        shares = (points - points.min(axis=0)) / np.ptp(points, axis=0)
        aside = np.argsort(shares @ [1, 0.3])[: max(4, len(points) // 4)]  # a batch that is unlike the whole
        with model.running():
            whole, part = (model.outputs(self.plane.numbers_at(each)) for each in (points, points[aside]))
        changes = int(np.count_nonzero(self.decision.winners(whole)[aside] != self.decision.winners(part)))
        if isinstance(self.decision, Scores):
            again = whole.astype(np.float64)
            again[aside] = part
            is_steady = agree(again, whole, model.coarsest_epsilon)
        else:
            is_steady = changes <= 2
        if not is_steady:
            raise ValueError(
                "The model is not a function of one point: its answer changes at random, or with the rest of its "
                "batch. Look for statistics of the batch, as in BatchNorm without running statistics, or for noise, "
                "as in F.dropout without training=."
            )

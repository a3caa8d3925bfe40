"""A model, as one window shows it."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from ..basics.arrays import Array, Floats, Ints
from ..basics.classes import Label
from ..basics.errors import NotExactError
from ..basics.meter import Meter
from ..basics.progress import Advance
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
        meter: Meter | None = None,
    ) -> None:
        self.meter = meter or Meter()
        self.model = read(model, (examples or plane.examples())._replace(meter=self.meter), labels, threshold)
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

    def winners_at(self, points: Floats, advance: Advance | None = None) -> Ints:
        """Where progress is reported, a slow model gets small batches, so that it moves."""
        winners, most, start = np.empty(len(points), np.intp), self.model.batch_size(), 0
        with self.model.running():
            while start < len(points):
                batch = points[start : start + (self.meter.batch_rows(most) if advance else most)]
                winners[start : start + len(batch)] = self.meter.timed(partial(self._winners_of, batch), len(batch))
                start += len(batch)
                if advance:
                    advance(len(batch))
        return winners

    def _winners_of(self, batch: Floats) -> Ints:
        return self.model.winners(self.plane.numbers_at(batch))

    def labels_of(self, X: Any) -> Array:
        """The model's answers for the user's own data, which need not lie on the plane."""
        winners = self.model.winners_of(self.inputs_of(X))  # first, because classes may turn up
        return self.model.classes.take(winners)

    def inputs_of(self, X: Any) -> Any:
        return X if is_frame(X) and self.plane.columns else self.plane.table(X)

    def require_pointwise(self) -> None:
        """Before sampling a model, refuse it if its answers depend on chance or on the rest of the batch."""
        model = self.model
        if model.is_pointwise:
            return
        points = self.plane.spread_points(self.meter.sample_rows(min(budget(model), 64)))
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

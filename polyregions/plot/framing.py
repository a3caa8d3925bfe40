"""The window of a picture for which the user has chosen none."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Array, Bools, Ints, as_floats, is_sparse
from ..basics.classes import Names
from ..basics.errors import NotExactError
from ..basics.meter import Meter
from ..readers.table import read
from ..readers.view import View
from ..regions.decide import meter_for
from ..space.choosing import planes_along, principal_plane_of, two_features
from ..space.components import Centred
from ..space.frames import copied_rows
from ..space.separating import Scoring, separating_axes
from ..space.slice import Slice
from ..space.tables import Examples, by_feature, position_of, read_table

MARGIN = 0.05
COMPARING_SHARE = 1 / 32  # of a limit on evaluations: the rows by which planes are compared
LEAST_FITTED_SAMPLE = 500  # a plane that is fitted to fewer would flatter them, and fail the other rows


class Framed(NamedTuple):
    view: View
    predicted: Array | None = None  # the model's labels for X, if they were needed
    caption: str = ""


class Candidate(NamedTuple):
    share: float  # of the points that keep their prediction
    view: View
    name: str


def separating_plane(model: Any, X: Any, names: Names, threshold: float | None, margin: float) -> Slice:
    return Framer(model, X, names, threshold, meter_for(None, None), margin).best(prefers_separating=True).view.plane


class Framer:
    """Its windows stay where the model is defined, and hold the model's categories at their commonest codes."""

    def __init__(
        self, model: Any, X: Any, names: Names, threshold: float | None, meter: Meter, margin: float = MARGIN
    ) -> None:
        self.model, self.X, self.names, self.threshold, self.meter = model, X, names, threshold, meter
        numbers, self.columns = read_table(X)
        self.shape, self.table, self.margin = numbers.shape[1:], numbers.reshape(numbers.shape[0], -1), margin
        examples = Examples(self.shape, self.columns, lambda count: as_floats(numbers[:count], "X").copy(), meter=meter)
        self.codes = {place: _commonest(self.table[:, [place]]) for place in read(model, examples).features.codes}

    def along(self, features: Any = None, at: Any = None) -> Framed:
        """On two features. The default is the first two that are not held."""
        key = self.columns.numeric.__getitem__ if self.columns else int
        texts = self.columns.held if self.columns else {}
        if features is not None and at is not None and not isinstance(at, Mapping):  # a whole row holds all the rest
            codes = {}
        else:
            given = [*(by_feature(at) or ()), *(features if isinstance(features, tuple | list) else ())]
            taken = {position_of(each, self.shape, self.columns) for each in given if each not in texts}
            codes = {key(place): code for place, code in self.codes.items() if place not in taken}
            held = self.codes.keys() | (taken if isinstance(at, Mapping) else set())
            free = [key(place) for place in range(min(self.table.shape[1], len(held) + 2)) if place not in held]
            features = free[:2] if features is None and held and free else features
        at = codes | dict(at or {}) if codes else at

        wide = two_features(self.X, features, at, self.margin)
        if view := self._defined_on(wide):
            return Framed(view)
        plane = two_features(self.X, features, at, 0)
        for axis, end in (("xlim", 0), ("xlim", 1), ("ylim", 0), ("ylim", 1)):
            limits = list(getattr(plane, axis))
            limits[end] = getattr(wide, axis)[end]
            wider = replace(plane, **{axis: tuple(limits)})  # type: ignore[arg-type]
            plane = wider if self._defined_on(wider) else plane
        return Framed(self._view(plane))

    def best(self, prefers_separating: bool = False) -> Framed:
        """On the plane where most points keep their prediction. A principal plane wins a tie, unless told otherwise."""
        if self.table.shape[1] <= 2 or self.table.shape[1] - len(self.codes) < 2:
            return self.along()
        complete, is_complete = _complete_rows(self.table, self.codes)
        layout, views = (self.shape, self.columns, self.margin), {}
        for kind in ("raw", "standardised"):
            data = Centred(complete, kind != "raw")
            if view := self._defined_on(principal_plane_of(data, *layout)):
                views[f"Principal plane of the {kind} features"] = view
        if not views:
            return self.along()

        first = next(iter(views.values()))
        rows, winners = self._sampled_winners(first)
        predicted, is_whole = first.model.classes.take(winners), len(rows) == len(is_complete)
        principal = [Candidate(self._share(view, rows, predicted), view, name) for name, view in views.items()]
        is_wanting = max(each.share for each in principal) < 1 and (is_whole or len(rows) >= LEAST_FITTED_SAMPLE)
        separating: list[Candidate] = []
        if prefers_separating or is_wanting:
            places, usable = np.cumsum(is_complete) - 1, is_complete[rows]
            axes = separating_axes(data, places[rows[usable]], winners[usable], _own_scoring(first, data))
            for plane in () if axes is None else planes_along(data, axes, *layout):
                if all(each.share < 1 for each in separating) and (view := self._defined_on(plane)):
                    separating.append(Candidate(self._share(view, rows, predicted), view, "Separating plane"))

        candidates = separating + principal if prefers_separating else principal + separating
        share, view, name = max(candidates, key=lambda each: each.share)
        percent = min(round(100 * share), 99 + (share == 1))
        counted = "the points" if is_whole else f"{len(rows):,} sampled points"
        caption = f"{name}: {percent}% of {counted} lie in their predicted region."
        return Framed(view, predicted if is_whole else None, caption)

    def _view(self, plane: Slice) -> View:
        return View(self.model, plane, self.names, self.threshold, meter=self.meter)

    def _defined_on(self, plane: Slice) -> View | None:
        """None if the model fails at a corner, as a logarithm does below zero."""
        with suppress(ValueError, ArithmeticError), np.errstate(all="ignore"):
            view = self._view(plane)
            view.winners_at(np.stack(np.meshgrid(plane.xlim, plane.ylim), axis=-1).reshape(-1, 2))
            return view
        return None

    def _sampled_winners(self, view: View) -> tuple[Ints, Ints]:
        """As many rows as can be afforded, and their classes."""
        inputs, total = view.inputs_of(self.X), self.table.shape[0]

        def ask(count: int) -> tuple[Ints, Ints]:
            rows = np.arange(count) * total // count
            return rows, view.model.winners_of(inputs if count == total else copied_rows(inputs, rows))

        return self.meter.sample(ask, total, COMPARING_SHARE)

    def _share(self, view: View, rows: Ints, predicted: Array) -> float:
        points = view.plane.project(self.X)[rows]
        is_drawn = np.isfinite(points).all(axis=1)
        on_plane = view.winners_at(points[is_drawn])
        return float(np.mean(view.model.classes.take(on_plane) == predicted[is_drawn])) if is_drawn.any() else 0


def _own_scoring(view: View, data: Centred) -> Scoring | None:
    """If the model is linear. It needs no verifying, since the plane is judged by the model itself."""
    with suppress(NotExactError):
        weight, scores = view.model.form().linear(data.varies)
        return Scoring(weight, scores(view.plane.origin[None])[0])
    return None


def _commonest(column: Any) -> float:
    values = as_floats(column, "X")
    codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return float(codes[counts.argmax()]) if len(codes) else math.nan


def _complete_rows(table: Any, codes: dict[int, float]) -> tuple[Any, Bools]:
    """The rows that have no missing value, with each category held at its code. And which those are."""
    if not codes and (is_sparse(table) or np.isfinite(table).all()):
        return table, np.ones(table.shape[0], bool)
    table = np.array(as_floats(table, "X"))
    table[:, list(codes)] = list(codes.values())
    is_complete = np.isfinite(table).all(axis=1)
    if not is_complete.any():
        raise ValueError("Every row of X has a missing value. Choose a slice, with features=.")
    return table[is_complete], is_complete

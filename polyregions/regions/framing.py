"""The window of a picture for which the user has chosen none."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Array, Ints, as_floats, is_sparse
from ..basics.classes import Names
from ..basics.errors import NotExactError
from ..basics.meter import Meter
from ..readers.table import read
from ..readers.view import View
from ..space.choosing import Room, planes_along, principal_plane_of, two_features
from ..space.components import Centred
from ..space.frames import copied_rows
from ..space.separating import Scoring, separating_axes
from ..space.slice import Slice
from ..space.tables import Examples, position_of, read_table
from .decide import meter_for

MARGIN = 0.05
COMPARING_SHARE = 1 / 32  # of a limit on evaluations: the rows by which planes are compared
LEAST_SAMPLE = 60  # a limit that allows fewer has no room for more planes
LEAST_FITTED_SAMPLE = 500  # a plane that is fitted to fewer would flatter them, and fail the other rows


class Framed(NamedTuple):
    view: View
    predicted: Array | None = None  # the model's labels for X, if they were needed
    caption: str = ""


class Candidate(NamedTuple):
    share: float  # of the points that keep their prediction
    view: View
    name: str


def separating_plane(model: Any, X: Any, names: Names, threshold: float | None, room: Room) -> Slice:
    return Framer(model, X, names, threshold, meter_for(None, None), room).best(prefers_separating=True).view.plane


class Framer:
    """Its windows stay where the model is defined, and hold the model's categories at their commonest codes."""

    def __init__(self, model: Any, X: Any, names: Names, threshold: float | None, meter: Meter, room: Room) -> None:
        self.model, self.X, self.names, self.threshold, self.meter = model, X, names, threshold, meter
        numbers, self.columns = read_table(X)
        self.shape, self.table, self.room = numbers.shape[1:], numbers.reshape(numbers.shape[0], -1), room
        examples = Examples(self.shape, self.columns, lambda count: as_floats(numbers[:count], "X").copy(), meter=meter)
        self.codes = {place: _commonest(self.table[:, [place]]) for place in read(model, examples).features.codes}

    def along(self, features: Any = None, at: Any = None) -> Framed:
        """On two features. The default is the first two that are not held."""
        key, texts = (self.columns.numeric.__getitem__, self.columns.held) if self.columns else (int, {})
        asked = [each for each in at if each not in texts] if isinstance(at, Mapping) else []
        held = self.codes.keys() | {position_of(each, self.shape, self.columns) for each in asked}
        if features is None and held:
            free = (key(place) for place in range(self.table.shape[1]) if place not in held)
            features = list(islice(free, 2)) or None

        wide = two_features(self.X, features, at, self.room, self.codes)
        if view := self._defined_on(wide):
            return Framed(view)
        plane = two_features(self.X, features, at, self.room._replace(margin=0), self.codes)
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
        filled, layout, views = _filled(self.table, self.codes), (self.shape, self.columns, self.room), {}
        for kind in ("raw", "standardised"):
            data = Centred(filled, kind != "raw")
            if view := self._defined_on(principal_plane_of(data, *layout)):
                views[f"Principal plane of the {kind} features"] = view
        if not views:
            return self.along()

        first = next(iter(views.values()))
        rows, winners = self._sampled_winners(first)
        predicted, is_whole = first.model.classes.take(winners), len(rows) == self.table.shape[0]
        principal = [Candidate(self._share(view, rows, predicted), view, name) for name, view in views.items()]
        separating: list[Candidate] = []
        is_wanting = all(each.share < 1 for each in principal) and (is_whole or len(rows) >= LEAST_SAMPLE)
        if prefers_separating or is_wanting:
            own = _own_scoring(first, data)
            is_enough = prefers_separating or is_whole or own or len(rows) >= LEAST_FITTED_SAMPLE
            axes = separating_axes(data, rows, winners, own) if is_enough else None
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


def _filled(table: Any, codes: dict[int, float]) -> Any:
    """With each category held at its code, and each value that is not finite replaced by its feature's mean."""
    if not codes and (is_sparse(table) or np.isfinite(table).all()):
        return table
    table = np.array(as_floats(table, "X"))
    table[:, list(codes)] = list(codes.values())
    is_known = np.isfinite(table)
    return np.where(is_known, table, table.sum(axis=0, where=is_known) / is_known.sum(axis=0).clip(min=1))

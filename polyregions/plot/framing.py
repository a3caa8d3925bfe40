"""The window of a picture for which the user has chosen none."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Array, Ints, as_floats, is_sparse
from ..basics.classes import Names
from ..basics.meter import Meter
from ..readers.table import read
from ..readers.view import View
from ..space.choosing import principal_plane_of, two_features
from ..space.frames import copied_rows
from ..space.slice import Slice
from ..space.tables import Examples, read_table

MARGIN = 0.05
COMPARING_SHARE = 1 / 32  # of a limit on evaluations: the rows by which planes are compared


class Framed(NamedTuple):
    view: View
    predicted: Array | None = None  # the model's labels for X, if they were needed
    note: str = ""


def default_view(model: Any, X: Any, names: Names, threshold: float | None, meter: Meter) -> Framed:
    numbers, columns = read_table(X)
    shape = numbers.shape[1:]

    def defined_on(plane: Slice) -> View | None:
        """None if the model fails at a corner, as a logarithm does below zero."""
        try:
            with np.errstate(all="ignore"):
                view = View(model, plane, names, threshold, meter=meter)
                view.winners_at(np.stack(np.meshgrid(plane.xlim, plane.ylim), axis=-1).reshape(-1, 2))
        except (ValueError, ArithmeticError):
            return None
        return view

    examples = Examples(shape, columns, lambda count: as_floats(numbers[:count], "X").copy(), meter=meter)
    codes = read(model, examples).features.codes
    held = {place: _commonest(numbers.reshape(numbers.shape[0], -1)[:, [place]]) for place in codes}
    free = [place for place in range(math.prod(shape)) if place not in held]
    if math.prod(shape) > 2 and len(free) > 1:
        spanning = _complete_rows(numbers, held)
        planes = {
            kind: principal_plane_of(spanning, columns, kind != "raw", MARGIN) for kind in ("raw", "standardised")
        }
        views = {kind: view for kind, plane in planes.items() if (view := defined_on(plane))}
        if views:
            return _best_plane(views, X)

    def around(margin: float) -> Slice:
        key = columns.numeric.__getitem__ if columns else int
        axes, at = [key(place) for place in free[:2]], {key(place): code for place, code in held.items()}
        return two_features(X, axes, at, margin) if held and free else two_features(X, None, None, margin)

    wide = around(MARGIN)
    if view := defined_on(wide):
        return Framed(view)
    plane = around(0)
    for axis, end in (("xlim", 0), ("xlim", 1), ("ylim", 0), ("ylim", 1)):
        limits = list(getattr(plane, axis))
        limits[end] = getattr(wide, axis)[end]
        wider = replace(plane, **{axis: tuple(limits)})  # type: ignore[arg-type]
        plane = wider if defined_on(wider) else plane
    return Framed(View(model, plane, names, threshold, meter=meter))


def _commonest(column: Any) -> float:
    values = as_floats(column, "X")
    codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return float(codes[counts.argmax()]) if len(codes) else math.nan


def _complete_rows(numbers: Any, held: dict[int, float]) -> Any:
    """The rows that have no missing value, with each category held at its code."""
    if not held and (is_sparse(numbers) or np.isfinite(numbers).all()):
        return numbers
    table = np.array(as_floats(numbers, "X").reshape(numbers.shape[0], -1))
    table[:, list(held)] = list(held.values())
    complete = table[np.isfinite(table).all(axis=1)]
    if len(complete) == 0:
        raise ValueError("Every row of X has a missing value. Choose a slice, with window=Window.around(X, features).")
    return complete.reshape(-1, *numbers.shape[1:])


def _best_plane(views: dict[str, View], X: Any) -> Framed:
    first = next(iter(views.values()))
    inputs = first.inputs_of(X)
    total, shares = inputs.shape[0], {}

    def some_labels(count: int) -> tuple[Ints, Array]:
        rows = np.arange(count) * total // count
        return rows, first.model.labels_of(inputs if count == total else copied_rows(inputs, rows))

    rows, predicted = first.meter.sample(some_labels, total, COMPARING_SHARE)
    for kind, view in views.items():
        points = view.plane.project(X)[rows]
        is_drawn = np.isfinite(points).all(axis=1)
        on_plane = view.winners_at(points[is_drawn])
        shares[kind] = np.mean(view.model.classes.take(on_plane) == predicted[is_drawn]) if is_drawn.any() else 0
    kind = max(shares, key=shares.__getitem__)
    shown = min(round(100 * shares[kind]), 99 + (shares[kind] == 1))
    counted = "the points" if len(rows) == total else f"{len(rows):,} sampled points"
    note = f"Principal plane of the {kind} features: {shown}% of {counted} lie in their predicted region."
    return Framed(views[kind], predicted if len(rows) == total else None, note)

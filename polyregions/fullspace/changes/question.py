"""The samples, what may change in them, and the way to ask the model about changed ones."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...basics.arrays import Bools, Floats, Ints, as_floats, is_sparse, require_finite
from ...basics.classes import Label
from ...basics.progress import Advance
from ...readers.view import View
from ...space.choosing import any_plane
from ...space.frames import Columns, as_frame, copied_rows, is_frame, with_numbers
from ...space.slice import Slice
from ...space.tables import as_scale, by_feature, read_table
from ..reading import as_bounds, as_features, view_through


class Found(NamedTuple):
    # For some of the samples, by their place, and a slack of at least 1: points that far past the boundary, or NaN.
    points_at: Callable[[Ints, float], Floats]
    is_proved: Bools


class Solver(Protocol):
    batch: int  # samples that it takes at once

    def solve(self, samples: Ints, advance: Advance) -> Found: ...


class Question:
    """Samples are row numbers of X. Points are flat, and hold the numeric features in raw units."""

    own: Ints  # the class of each sample
    target: int | None

    def __init__(
        self,
        model: Any,
        X: Any,
        scale: Any,
        fixed: Any,
        bounds: Any,
        integers: Any,
        labels: Iterable[Label] | None,
        threshold: float | None,
    ) -> None:
        numbers, self.columns = read_table(X)
        self.X, self.shape, self.is_frame = X, numbers.shape[1:], bool(is_frame(X) and self.columns)
        self.points = as_floats(numbers, "X").reshape(numbers.shape[0], -1)
        self.has_missing = not np.isfinite(self.points).all()
        if self.has_missing:
            require_finite(np.where(np.isnan(self.points), 0, self.points), "X")
        self.view_on: Callable[[Slice], View] = lambda plane: View(model, plane, labels, threshold)
        self.view = view_through(
            model, self.points[0].reshape(self.shape), self.columns, labels, threshold, is_sparse(X)
        )
        self.model, plane = self.view.model, self.view.plane

        self.is_code = np.isin(np.arange(plane.origin.size), list(self.model.features.codes))
        kinds = [self.columns.kinds.get(name) for name in self.columns.numeric] if self.columns else []
        is_flag = np.array([kind is bool for kind in kinds] or False)
        self.is_free = ~(as_features(fixed, plane, "fixed") | self.is_code | is_flag)
        if self.columns and (units := by_feature(scale)) and units.keys() & set(self.columns.numeric):
            scale = {name: 1 for name, is_free in zip(self.columns.numeric, self.is_free) if not is_free} | units
        self.units = as_scale(scale, plane.origin.size, plane.feature_names)
        # A point must still flip when it is written back into the user's own table.
        is_single = float in kinds or (numbers.dtype.kind == "f" and numbers.dtype.itemsize < 8)
        self.epsilon = max(self.model.epsilon, 2.0**-23 * is_single)
        self.is_whole = as_features(integers, plane, "integers") & self.is_free
        low, high = np.where(self.is_free, as_bounds(bounds, plane), [[-np.inf], [np.inf]])
        self.low, self.high = np.where(self.is_whole, np.ceil(low), low), np.where(self.is_whole, np.floor(high), high)
        self.is_empty, self.is_bounded = bool((self.low > self.high).any()), bool(np.isfinite([low, high]).any())
        self._views: dict[int, View] = {}
        self._known_groups: dict[bytes, Ints] = {}

    def aim_at(self, target: Label) -> None:
        self.own = self.ask(np.arange(len(self.points)), self.points)
        if target is not None and getattr(self.model.decision, "is_open", False):
            self.model.decision.winners(np.array([[target]], object))  # a function's labels are known as they turn up
        self.target = None if target is None else self.model.classes.index(target)

    def is_wanted(self, samples: Ints, classes: Ints) -> Bools:
        return classes != self.own[samples] if self.target is None else classes == self.target

    def starts(self, samples: Ints) -> Floats:
        return self.points.take(samples, axis=0)

    def moves(self, samples: Ints) -> Bools:
        """Which features of each sample may change."""
        return self.is_free & ~np.isnan(self.starts(samples))

    def limits(self, samples: Ints) -> tuple[Floats, Floats]:
        """Both are the sample's own value where that stays, or 0 where it is missing."""
        moves, stays = self.moves(samples), np.nan_to_num(self.starts(samples))
        return np.where(moves, self.low, stays), np.where(moves, self.high, stays)

    def admitted(self, samples: Ints, points: Floats) -> Floats:
        """The nearest points that keep to the constraints."""
        points = np.where(self.is_whole, points.round(), points) if self.is_whole.any() else points
        return np.where(self.moves(samples), points.clip(self.low, self.high), self.starts(samples))

    def distances(self, samples: Ints, points: Floats) -> Floats:
        """Infinite for a row of NaN."""
        steps = points - self.starts(samples)
        if self.has_missing:
            steps[np.isnan(self.starts(samples)) & ~np.isnan(steps).all(axis=1, keepdims=True)] = 0
        steps /= self.units
        distances = np.sqrt(np.einsum("ij,ij->i", steps, steps))
        return np.where(np.isnan(distances), np.inf, distances)

    def rows(self, samples: Ints, points: Floats) -> Any:
        """As the model's reader takes them, with each sample's own text and categories."""
        if self.is_frame and self.columns and (self.columns.held or self.is_code.any()):
            return self._with_points(copied_rows(self.X, samples), points)
        rows = points.reshape(-1, *self.shape)
        return rows if self.model.is_only_parameters else rows.copy()  # which a model may overwrite

    def ask(self, samples: Ints, points: Floats) -> Ints:
        """The model's own classes."""
        classes, step = np.empty(len(samples), np.intp), self.model.batch_size()
        parts: list[tuple[Any, Ints]] = [(self.model, np.arange(len(samples)))]
        if self.is_code.any() and not self.is_frame:  # where each view hands its own codes over, in their own type
            parts = [(view.model, places) for view, places in self.alike(samples)]
        for model, places in parts:
            for start in range(0, len(places), step):
                some = places[start : start + step] if len(parts) > 1 else slice(start, start + step)
                classes[some] = model.winners(self.rows(samples[some], points[some]))
        return classes

    def as_given(self, points: Floats) -> Any:
        return self._with_points(self.X, points) if self.is_frame else points.reshape(-1, *self.shape)

    def _with_points(self, frame: Any, points: Floats) -> Any:
        """Columns that do not change keep their type."""
        assert self.columns
        names = [name for name, is_free in zip(self.columns.numeric, self.is_free) if is_free]
        return with_numbers(frame, names, points[:, self.is_free]) if names else copied_rows(frame, slice(None))

    def plane_at(self, sample: int, moving: Bools) -> Slice:
        """Through one sample, with its own text, on which these features move."""
        columns = Columns.of(copied_rows(self.X, np.array([sample]))) if self.is_frame else self.columns
        plane = any_plane(self.points[sample].reshape(self.shape), columns, moving.reshape(self.shape))
        columns = columns and columns.fixing(self.points[sample], moving)
        return replace(plane, columns=columns, is_sparse=self.view.plane.is_sparse)

    def alike(self, samples: Ints) -> Iterator[tuple[View, Ints]]:
        """The places of samples that share their text, categories and missing values, with a view that holds those."""
        for places in self.grouped(samples, self.is_code):
            group, first = int(self._groups(self.is_code)[samples[places[0]]]), int(samples[places[0]])
            if group not in self._views:
                self._views[group] = self.view_on(self.plane_at(first, ~(self.is_code | np.isnan(self.points[first]))))
            yield self._views[group], places

    def grouped(self, samples: Ints, held: Bools) -> list[Ints]:
        """The places of samples that share their text, their missing values, and the values of these features."""
        groups = self._groups(held)[samples]
        order = np.argsort(groups, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(samples) else []

    def _groups(self, held: Bools) -> Ints:
        if (key := held.tobytes()) not in self._known_groups:
            keys = np.column_stack([self._texts, np.isnan(self.points), np.nan_to_num(self.points[:, held])])
            self._known_groups[key] = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        return self._known_groups[key]

    @cached_property
    def _texts(self) -> Ints:
        """A number for each sample's values in the columns that are not numeric."""
        if not (self.is_frame and self.columns and self.columns.held):
            return np.zeros(len(self.points), int)
        numbers: dict[str, int] = {}
        rows = zip(*(as_frame(self.X).get_column(name).to_list() for name in self.columns.held))
        return np.array([numbers.setdefault(repr(row), len(numbers)) for row in rows])


def nearest_few(groups: Ints, distances: Floats, count: int) -> Ints:
    """The places of up to so many of the least distances in each group, by group and then by distance."""
    order = np.lexsort((distances, groups))
    return order[np.arange(len(order)) - groups[order].searchsorted(groups[order]) < count]

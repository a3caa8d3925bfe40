"""The nearest change for any exact model that has at most two free features within bounds, from its regions."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from ...basics.arrays import Array, Floats, Ints
from ...basics.errors import NotExactError
from ...basics.progress import Advance
from ...regions.decide import regions_of
from .question import Found, Question

MOST_WHOLE_NUMBERS = 2**18  # that the bounds hold, on the axes that take only those
REACH = 64  # roundings of a coordinate: the size of the square around the nearest point in which the new one is chosen


class PlaneSolver:
    batch = 2**14

    def __init__(self, question: Question, must_prove: bool) -> None:
        self.question, self.axes = question, np.flatnonzero(question.is_free)
        limits: Floats = np.array([question.low[self.axes], question.high[self.axes]])
        is_whole = question.is_whole[self.axes]
        if (
            len(self.axes) > 2
            or not np.isfinite(limits).all()
            or np.prod(np.diff(limits, axis=0)[0][is_whole] + 1) > MOST_WHOLE_NUMBERS
        ):
            raise NotExactError("There are more than two free features, or no bounds.")
        if not is_whole.all():
            question.model.form()
        self.must_prove = must_prove

    def solve(self, samples: Ints, advance: Advance) -> Found:
        question = self.question
        goals, starts = np.full(len(samples), None), np.nan_to_num(self._coordinates(question.points[samples]))
        for places in question.grouped(samples, ~question.is_free):
            shapes, classes = self._regions(int(samples[places[0]]))
            for own in np.unique(question.own[samples[places]]):
                alike = places[question.own[samples[places]] == own]
                goals[alike] = shapely.geometrycollections(shapes[question.is_wanted(samples[alike[:1]], classes)])
            advance(len(places))
        feet = shapely.get_point(shapely.shortest_line(shapely.points(starts), goals), 1)
        feet = np.column_stack([shapely.get_x(feet), shapely.get_y(feet)])
        size = abs(self._coordinates(np.array([question.low, question.high]))).max()

        def points_at(rows: Ints, slack: float) -> Floats:
            near, points = np.fmax(abs(feet[rows]), abs(starts[rows])).max(axis=1), question.points[samples[rows]]
            reaches = slack * np.maximum(REACH * question.epsilon * near, 1e-11 * size)
            for place, (goal, foot, reach) in enumerate(zip(goals[rows], feet[rows], reaches)):
                inner = _inner_point(goal, foot, reach)[: len(self.axes)]
                points[place, self.axes] = inner * question.units[self.axes]
            is_none: Any = np.isnan(points[:, self.axes]).all(axis=1)
            return np.where(is_none[:, None], np.nan, question.admitted(samples[rows], points))

        return Found(points_at, np.ones(len(samples), bool))

    def _coordinates(self, points: Floats) -> Floats:
        """In the units of the distance. With one free feature, the second is 0."""
        return np.pad(points[:, self.axes] / self.question.units[self.axes], ((0, 0), (0, 2 - len(self.axes))))

    def _regions(self, sample: int) -> tuple[Array, Ints]:
        """What each class wins of the points that the sample may move to."""
        question = self.question
        moves = np.pad(question.moves(np.array([sample]))[0, self.axes], (0, 2 - len(self.axes)))
        low, high = (
            np.pad(each[0, self.axes], (0, 2 - len(self.axes))) for each in question.limits(np.array([sample]))
        )
        units = np.append(question.units[self.axes], 1)[:2]
        is_listed: Array = np.append(question.is_whole[self.axes], True)[:2] | ~moves
        values: list[Any] = [np.arange(low[axis], high[axis] + 0.5) if is_listed[axis] else None for axis in range(2)]
        if is_listed.all():  # few enough to ask about every one
            nodes: Floats = np.stack(np.meshgrid(*values), axis=-1).reshape(-1, 2)
            samples, points = np.full(len(nodes), sample), question.points[[sample]].repeat(len(nodes), axis=0)
            points[:, self.axes] = nodes[:, : len(self.axes)]
            answers = question.ask(samples, question.admitted(samples, points))
            return np.array(
                [shapely.multipoints(nodes[answers == each] / units) for each in np.unique(answers)]
            ), np.unique(answers)

        plane = question.plane_at(sample, question.moves(np.array([sample]))[0])
        origin, basis = plane.origin.ravel().copy(), np.zeros((2, plane.origin.size))
        for axis in np.flatnonzero(moves):
            origin[self.axes[axis]], basis[axis, self.axes[axis]] = 0, 1
        xlim, ylim = zip((low - 0.5 * is_listed).tolist(), (high + 0.5 * is_listed).tolist())
        plane = replace(
            plane, xlim=xlim, ylim=ylim, origin=origin.reshape(question.shape), basis=basis.reshape(plane.basis.shape)
        )
        regions = regions_of(question.view_on(plane), exact=True)
        shapes = regions.polygons
        for axis in np.flatnonzero(is_listed):
            ends = np.tile([low, high], (len(values[axis]), 1, 1))
            ends[:, :, axis] = np.reshape(values[axis], (-1, 1))
            shapes = shapely.intersection(shapes, shapely.multilinestrings(ends))
        return shapely.transform(shapes, lambda xy: xy / units), regions._partition.winners


def _inner_point(goal: Any, foot: Floats, reach: float) -> Floats:
    """Of the goal, within reach of its nearest point. NaN if there is none."""
    if np.isnan(foot).any():
        return foot
    parts = shapely.get_parts(shapely.get_parts(shapely.clip_by_rect(goal, *(foot - reach), *(foot + reach))))
    if not len(parts):
        return foot
    part = parts[np.lexsort((shapely.length(parts), shapely.area(parts)))[-1]]
    middle = part.point_on_surface() if part.area else part.centroid
    return shapely.get_coordinates(middle)[0]

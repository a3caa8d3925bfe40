"""Labels of networks, trees, votes and neighbours from their exact cells, where that is quicker than every pixel."""

import functools
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from ..basics.arrays import Floats, Ints
from ..basics.errors import NotExactError
from ..forms.planar import FEATURE, PlaneNetwork, Planes, PlaneTrees, Sites, SplitTrees
from ..geometry.box import Box, grain
from ..geometry.cells import class_cells, cutting_kernel
from ..geometry.cells.ties import Ask
from ..readers.view import View
from ..regions.decide import MAX_CELLS
from .painting import Painter
from .sources import DenseSource

LEAST_PIXELS = 2**16
PIXELS_PER_CELL = 4  # at least, for the cells to be worth cutting
SITE_SECONDS = 2e-6  # that each site of a neighbours model takes at least
# The cells are cut for this long without timing the model first: hardly any is quicker.
SHORT_SECONDS, PIXEL_SECONDS = 0.05, 1e-7


def piecewise_painter(
    view: View, x: Floats, y: Floats, device: torch.device, dense: Callable[[], DenseSource]
) -> Painter:
    """Raises NotExactError if the model has no cells, or if the dense source would be quicker."""
    too_slow = NotExactError("To evaluate every pixel is quicker.")
    if len(x) * len(y) < LEAST_PIXELS or view.model.is_coarse:
        raise too_slow
    form, box = view.form(), view.plane.box
    if isinstance(form, Planes):  # which the verifier has refuted already
        raise too_slow
    dense_seconds = functools.cache(lambda: dense().estimated_seconds())

    def judge(_: float, to_come: float) -> None:
        if to_come > max(SHORT_SECONDS, PIXEL_SECONDS * len(x) * len(y)) and to_come > dense_seconds():
            kernel.miss(dense_seconds())
            raise too_slow

    kernel = cutting_kernel(form)
    if isinstance(form, PlaneNetwork) and device.type != "cpu" and dense_seconds() < SHORT_SECONDS:
        raise too_slow
    judge(0, kernel.price() + (SITE_SECONDS * len(form.rows) if isinstance(form, Sites) else 0))
    seen_at: Callable[[Floats], Floats] = np.asarray
    if isinstance(form, PlaneTrees) and (form.directions == 0).any(axis=1).all():
        form, seen_at = _on_pixels(form, box, x, y), partial(_nearest_centres, x, y)
    ask = Ask(lambda points: view.winners_at(seen_at(points)), view.meter.left)
    cells = class_cells(form, box, min(len(x) * len(y) // PIXELS_PER_CELL, MAX_CELLS), ask, judge)

    def inner_points(*counts: int) -> tuple[Floats, Ints]:
        points, owners = cells.faces.inner_points(grain(box), *counts)
        return seen_at(points), owners

    view.verify(form, inner_points)
    return Painter(cells.rounded_edges, box, x, y, device, view.winners_at, view.model.epsilon)


def _on_pixels(trees: PlaneTrees, box: Box, x: Floats, y: Floats) -> PlaneTrees:
    """With each split moved to the nearest border between pixels, which changes no pixel and leaves far fewer cells."""
    along_x, along_y = np.append(trees.directions, [[0, 0]], axis=0).T  # the last stands for a leaf

    def moved(batch: SplitTrees) -> SplitTrees:
        levels = batch.levels.copy()
        for along, centres, limits in ((along_x, x, box[:2]), (along_y, y, box[2:])):
            splits = np.flatnonzero(along[batch.links[:, FEATURE]])
            signs, borders = along[batch.links[splits, FEATURE]], np.insert(limits, 1, _borders(centres))
            places = signs * levels[splits]
            # A centre right on a split goes to its first child.
            levels[splits] = (
                signs * borders[centres.searchsorted(np.where(signs > 0, np.nextafter(places, np.inf), places))]
            )
        return batch._replace(levels=levels)

    return trees._replace(batches=lambda grains: map(moved, trees.batches(grains)))


def _borders(centres: Floats) -> Floats:
    return (centres[:-1] + centres[1:]) / 2


def _nearest_centres(x: Floats, y: Floats, points: Floats) -> Floats:
    return np.column_stack(
        [centres[_borders(centres).searchsorted(values)] for centres, values in zip((x, y), points.T)]
    )

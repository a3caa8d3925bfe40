"""Labels of networks, trees, votes and neighbours from their exact cells, where that is quicker than every pixel."""

import functools
from collections.abc import Callable
from functools import partial

import torch

from ..basics.arrays import Floats
from ..basics.errors import NotExactError
from ..forms.planar import PlaneNetwork, Planes
from ..geometry.box import grain
from ..geometry.cells import class_cells, cutting_kernel
from ..geometry.cells.ties import Ask
from ..readers.view import View
from ..regions.decide import MAX_CELLS
from .painting import Painter
from .sources import DenseSource

LEAST_PIXELS = 2**16
SHORT_SECONDS = 0.1  # for which the cells are cut without timing the model first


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
        if to_come > SHORT_SECONDS and to_come > dense_seconds():
            kernel.miss(dense_seconds())
            raise too_slow

    kernel = cutting_kernel(form)
    if isinstance(form, PlaneNetwork) and device.type != "cpu" and dense_seconds() < SHORT_SECONDS:
        raise too_slow
    judge(0, kernel.price())
    cells = class_cells(form, box, MAX_CELLS, Ask(view.winners_at, view.meter.left), judge)
    view.verify(form, partial(cells.faces.inner_points, grain(box)))
    return Painter(cells.rounded_edges, box, x, y, device, view.winners_at, view.model.epsilon)

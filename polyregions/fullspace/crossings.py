"""Where a decision changes along the segment between two inputs."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Array, Floats, Ints
from ..basics.classes import Label
from ..basics.errors import NotExactError, require_exact_option
from ..basics.progress import progress
from ..forms.planar import Planes
from ..geometry.box import FRAME
from ..geometry.linear import rounded_partition
from ..geometry.tracing.sampler import Sampler
from ..readers.view import View
from ..regions.decide import regions_of
from ..space.choosing import segment_between

SAMPLES, HALVINGS = 1024, 30


class Crossings(NamedTuple):
    at: Floats  # rising fractions of the way, at which the decision changes
    labels: Array  # one more than those: before the first, between them, and after the last
    exact: bool


def crossings(
    model: Any,
    a: Any,
    b: Any,
    *,
    exact: bool | None = None,
    labels: Iterable[Label] | None = None,
    threshold: float | None = None,
) -> Crossings:
    """Where the decision changes on the way from one input to another.

    >>> crossings(([[0, 0], [1, 0], [2, 0]], [0, -0.501, -1.003]), [0, 0], [1, 0])
    Crossings(at=array([0.501, 0.502]), labels=array([0, 1, 2]), exact=True)

    Parameters
    ----------
    a, b : single inputs
        Arrays, tensors, or rows of a frame. They must share their text, categories and missing values.
    model, exact, labels, threshold
        As for `decision_regions`. A model that is not exact is sampled at 1,025 points, and bisected between them.

    Returns
    -------
    ``.at``, the rising fractions at which it changes; ``.labels``, of which there is one more; and ``.exact``.

    Raises
    ------
    NotExactError
        With ``exact=True``, if the model can only be sampled.
    """
    require_exact_option(exact)
    view = View(model, segment_between(a, b), labels, threshold)
    if exact is not False:
        try:
            at, classes = _exact_changes(view)
            return Crossings(at, view.model.classes.take(classes), True)
        except NotExactError:
            if exact:
                raise
    at, classes = _sampled_changes(view)
    return Crossings(at, view.model.classes.take(classes), False)


def _exact_changes(view: View) -> tuple[Floats, Ints]:
    if not view.plane.moving.any():
        return np.zeros(0), view.winners_at(np.zeros((1, 2)))
    if isinstance(form := view.form(), Planes):  # whose classes are kept however thin they are
        view.verify(form)
        classes = rounded_partition(form.rows, view.plane.box)[0].winners
        classes = classes[form.rows[classes, 0].argsort()]
        slope, _, constant, low = np.diff(form.rows[classes], axis=0).T
        return np.maximum.accumulate((-(constant + low) / slope).clip(0, 1)) + 0.0, classes
    edges = regions_of(view, exact=True)._partition.edges()
    tails, heads = edges.vertices[edges.tails], edges.vertices[edges.heads]
    bottom = np.flatnonzero((edges.right == FRAME) & (tails[:, 1] == 0) & (heads[:, 1] == 0))
    bottom = bottom[tails[bottom, 0].argsort()]
    changes = np.flatnonzero(np.diff(edges.left[bottom], prepend=FRAME))
    return tails[bottom[changes[1:]], 0], edges.left[bottom[changes]]


def _sampled_changes(view: View) -> tuple[Floats, Ints]:
    with view.model.running(), progress("Crossings", None, " points") as advance:
        view.require_pointwise()
        sampler = Sampler(lambda points: view.winners_at(points, advance), view.plane.box, SAMPLES, np.inf)
        points = np.column_stack([np.linspace(0, 1, SAMPLES + 1), np.zeros(SAMPLES + 1)])
        classes = sampler(points)
        _, places, _, after = sampler.bisect(points[:-1], points[1:], classes[:-1], classes[1:], HALVINGS)
    order = places[:, 0].argsort()
    return places[order, 0], np.append(classes[0], after[order])

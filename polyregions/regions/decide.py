"""The entrance: from a model and a window to regions."""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from ..basics.arrays import as_points
from ..basics.classes import Classes, Label
from ..basics.errors import NotExactError, require_exact_option
from ..basics.meter import Meter
from ..forms.planar import PlaneNetwork, Planes
from ..geometry.assembly import assemble
from ..geometry.box import grain
from ..geometry.cells import class_cells, numbered_edges
from ..geometry.cells.ties import Ask
from ..geometry.cells.tiles import Judge
from ..geometry.faces import Faces
from ..geometry.linear import linear_partition
from ..geometry.partition import Partition
from ..readers.view import View
from ..space.window import as_resolution, as_slice
from .regions import Cells, Regions
from .traced import LEAST_EVALUATIONS, traced_regions

PATIENCE_SECONDS = 60  # about how long a call may take, unless its options say how much work to do
MOST_RESOLUTION = 2048
MAX_CELLS = 2_000_000
MOST_CELLS = 100_000_000  # edges have 32-bit indices


def decision_regions(
    model: Any,
    window: Any,
    *,
    labels: Iterable[Label] | None = None,
    exact: bool | None = None,
    threshold: float | None = None,
    resolution: int | tuple[int, int] | None = None,
    max_evaluations: int | None = None,
    max_cells: int = MAX_CELLS,
    seeds: Any = None,
) -> Regions:
    """The regions of a window in which each class wins.

    >>> regions = decision_regions(([[3, 4]], [-12]), ((0, 4), (0, 4)), labels=["no", "yes"])
    >>> regions["no"].area, regions.boundaries["no", "yes"].length, regions.exact
    (6.0, 5.0, True)
    >>> disc = decision_regions(lambda X: (X**2).sum(axis=1) < 1, ((-2, 2), (-2, 2)))
    >>> round(disc[True].area, 3), disc.exact
    (3.142, False)

    Parameters
    ----------
    model
        A ``(weight, bias)`` pair with shapes (N, d) and (N,), a torch module, a fitted scikit-learn estimator or
        pipeline, an object with ``predict``, or a function of an (n, ...) numpy array.
    window : Window or (xlim, ylim)
    labels : list or dict, optional
        The classes' labels in score order, or by index or present label.
        The default is the model's own, else 0..N-1.
    exact : bool, optional
        True raises `NotExactError` unless the regions can be computed from the model's parameters. False traces
        them from its predictions. The default is exact where it can be within a few minutes, and traces otherwise.
    threshold : float, optional
        Cuts a single output column, in that output's own units, or the second of two classes' probability.
        The second class lies above it.
    resolution : n or (columns, rows), optional
        The coarse cells with which tracing starts. An island smaller than one can be missed.
        The default is 176, or fewer where the evaluations are limited.
    max_evaluations : int, optional
        The most inputs that the model is called on, for reading and checks too. At least 100.
        With neither this nor `resolution`, a slow model is traced in about a minute, and the repr gives the number.
    max_cells : int
        The most linear cells to cut for a network, a vote, trees or neighbours.
    seeds : array of shape (n, 2), optional
        Points in window coordinates whose islands tracing must keep, however small.

    Returns
    -------
    Regions
        A mapping from each winning label to its shapely geometry. ``.exact`` says how it was obtained.

    Raises
    ------
    NotExactError
        With ``exact=True``, if the regions cannot be computed from the parameters. It names the cause.
    ValueError
        If the window does not fit the model, if the model's output is ambiguous or NaN, or if a limit is passed.
    TypeError
        If `model` is none of the kinds above.
    """
    view = View(model, as_slice(window), labels, threshold, meter=meter_for(resolution, max_evaluations))
    return regions_of(view, exact=exact, resolution=resolution, max_cells=max_cells, seeds=seeds)


def meter_for(resolution: Any, max_evaluations: Any) -> Meter:
    if max_evaluations is None:
        return Meter(seconds=PATIENCE_SECONDS if resolution is None else math.inf)
    if not isinstance(max_evaluations, int | np.integer) or max_evaluations < LEAST_EVALUATIONS:
        raise ValueError(
            f"max_evaluations must be an integer of at least {LEAST_EVALUATIONS}, but got {max_evaluations!r}. "
            "For a first look at a slow model, try max_evaluations=2000."
        )
    return Meter(int(max_evaluations))


def regions_of(
    view: View,
    *,
    exact: bool | None = None,
    resolution: int | tuple[int, int] | None = None,
    max_cells: int = MAX_CELLS,
    seeds: Any = None,
    may_drop_seeds: bool = False,
) -> Regions:
    cells = None if resolution is None else as_resolution(resolution, MOST_RESOLUTION)
    require_exact_option(exact)
    reason = "exact=False was asked for."
    if exact or exact is None:
        try:
            return Regions(
                _exact_partition(view, max_cells, None if exact else _require_timely), view.model.classes, view.plane
            )
        except NotExactError as error:
            if exact:
                view.require_pointwise()
                raise
            reason = str(error)
    seeds = np.zeros((0, 2)) if seeds is None else as_points(view.plane.coordinates(seeds), "seeds")
    return traced_regions(view, cells, seeds, may_drop_seeds, reason)


def linear_cells(model: Any, window: Any, *, max_cells: int = MAX_CELLS, threshold: float | None = None) -> Regions:
    """The convex cells on which a ReLU network is affine, as regions with the labels 0, 1, 2, ...

    >>> import torch
    >>> len(linear_cells(torch.nn.ReLU(), ((-1, 1), (-1, 1))))
    4

    `threshold` changes no cell. It is only needed where `decision_regions` would ask for it.

    Returns
    -------
    Regions
        Its picture does not show the numbers, unless it is given ``names=``.

    Raises
    ------
    NotExactError
        If the network has a curved layer, or more cells than `max_cells`.
    ValueError
        If the model is neither a network nor linear.
    """
    view = View(model, as_slice(window), None, threshold)
    form, box = view.form(), view.plane.box
    view.verify(form)
    if isinstance(form, Planes):
        partition = linear_partition(np.zeros((1, 4)), box)
    elif isinstance(form, PlaneNetwork):
        partition = assemble(numbered_edges(form, box, _checked(max_cells))).numbered()
    else:
        raise ValueError("Only networks and linear models have linear cells, but this model gives labels by a rule.")
    return Cells(partition, Classes(len(partition.winners)), view.plane)


def _checked(max_cells: int) -> int:
    if not 1 <= max_cells < math.inf:
        raise ValueError(f"max_cells must be a whole number of at least 1, but got {max_cells!r}.")
    return min(int(max_cells), MOST_CELLS)


def _require_timely(so_far: float, to_come: float) -> None:
    if so_far > PATIENCE_SECONDS / 12 and to_come > 3 * PATIENCE_SECONDS:
        raise NotExactError(
            f"The exact regions would take roughly {to_come / 60:,.0f} minutes. Pass exact=True to wait for them."
        )


def _exact_partition(view: View, max_cells: int, judge: Judge | None) -> Partition:
    form, box = view.form(), view.plane.box
    if isinstance(form, Planes):
        return verified_linear_partition(view, form)
    cells = class_cells(form, box, _checked(max_cells), Ask(view.winners_at, view.meter.left / 2), judge)
    view.verify(form, partial(cells.faces.inner_points, grain(box)))
    return assemble(cells.edges())


def verified_linear_partition(view: View, planes: Planes) -> Partition:
    box = view.plane.box
    partition = linear_partition(planes.rows, box)
    view.verify(planes, lambda *counts: Faces.of(partition).inner_points(grain(box), *counts))
    return partition

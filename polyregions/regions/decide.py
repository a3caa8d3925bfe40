"""The entrance: from a model and a window to regions."""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from ..basics.arrays import Floats, as_points
from ..basics.classes import Classes, Label
from ..basics.errors import NotExactError
from ..basics.progress import progress
from ..forms.planar import PlaneNetwork, Planes
from ..geometry.assembly import assemble
from ..geometry.box import grain
from ..geometry.cells import cell_faces, class_cells
from ..geometry.faces import Faces
from ..geometry.linear import linear_partition
from ..geometry.partition import Partition
from ..geometry.repair import repair
from ..geometry.tracing import RESOLUTION, trace
from ..geometry.tracing.seeds import with_seeds
from ..geometry.tracing.specks import without_specks
from ..readers.view import View
from ..space.window import as_resolution, as_slice
from .regions import Regions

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
    resolution: int | tuple[int, int] = RESOLUTION,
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
        them from its predictions. The default is exact where it can be, and traces otherwise.
    threshold : float, optional
        Cuts a single output column, in that output's own units, or the second of two classes' probability.
        The second class lies above it.
    resolution : n or (columns, rows)
        The coarse cells with which tracing starts. An island smaller than one can be missed.
    max_cells : int
        The most linear cells to cut for a network, a vote, trees or neighbours.
    seeds : array of shape (n, 2), optional
        Points in window coordinates whose islands tracing must keep, however small.
    """
    view = View(model, as_slice(window), labels, threshold)
    return regions_of(view, exact=exact, resolution=resolution, max_cells=max_cells, seeds=seeds)


def regions_of(
    view: View,
    *,
    exact: bool | None = None,
    resolution: int | tuple[int, int] = RESOLUTION,
    max_cells: int = MAX_CELLS,
    seeds: Any = None,
) -> Regions:
    cells = as_resolution(resolution, MOST_RESOLUTION)
    if exact not in (None, True, False):
        raise ValueError(f"exact must be None, True or False, but got {exact!r}.")
    reason = "exact=False was asked for."
    if exact or exact is None:
        try:
            return Regions(_exact_partition(view, max_cells), view.model.classes, view.plane)
        except NotExactError as error:
            if exact:
                view.require_pointwise()
                raise
            reason = str(error)
    seeds = np.zeros((0, 2)) if seeds is None else as_points(view.plane.coordinates(seeds), "seeds")
    partition, evaluations = _traced_partition(view, cells, seeds)
    how = f"traced at resolution {cells[0]} x {cells[1]} with {evaluations:,} evaluations: {reason}"
    return Regions(partition, view.decision.sorted()[0], view.plane, how)


def linear_cells(model: Any, window: Any, *, max_cells: int = MAX_CELLS, threshold: float | None = None) -> Regions:
    """The convex cells on which a ReLU network is affine, as regions with the labels 0, 1, 2, ...

    >>> import torch
    >>> len(linear_cells(torch.nn.ReLU(), ((-1, 1), (-1, 1))))
    4

    `threshold` changes no cell. It is only needed where `decision_regions` would ask for it.
    """
    view = View(model, as_slice(window), None, threshold)
    form, box = view.form(), view.plane.box
    view.verify(form)
    if isinstance(form, Planes):
        partition = linear_partition(np.zeros((1, 4)), box)
    elif isinstance(form, PlaneNetwork):
        partition = assemble(repair(cell_faces(form, box, _checked(max_cells)), box)).numbered()
    else:
        raise ValueError("Only networks and linear models have linear cells, but this model gives labels by a rule.")
    return Regions(partition, Classes(len(partition.winners)), view.plane)


def _checked(max_cells: int) -> int:
    if not 1 <= max_cells < math.inf:
        raise ValueError(f"max_cells must be a whole number of at least 1, but got {max_cells!r}.")
    return min(int(max_cells), MOST_CELLS)


def _exact_partition(view: View, max_cells: int) -> Partition:
    form, box = view.form(), view.plane.box
    if isinstance(form, Planes):
        return verified_linear_partition(view, form)
    cells = class_cells(form, box, _checked(max_cells), view.winners_at)
    view.verify(form, partial(cells.faces.inner_points, grain(box)))
    return assemble(cells.edges())


def verified_linear_partition(view: View, planes: Planes) -> Partition:
    box = view.plane.box
    partition = linear_partition(planes.rows, box)
    view.verify(planes, lambda *counts: Faces.of(partition).inner_points(grain(box), *counts))
    return partition


def _traced_partition(view: View, cells: tuple[int, int], seeds: Floats) -> tuple[Partition, int]:
    box = view.plane.box
    seeds = seeds[((seeds >= box[::2]) & (seeds <= box[1::2])).all(axis=1)]
    with view.model.running(), progress("Tracing", None, " points") as advance:
        view.require_pointwise()
        edges, evaluations = trace(lambda points: view.winners_at(points, advance), box, cells, seeds)
        labels = view.winners_at(seeds, advance)
    moves = view.decision.sorted()[1]
    if moves is not None:
        edges, labels = edges.relabelled(moves), moves[labels]
    partition = assemble(edges)
    if view.model.is_coarse:
        partition = without_specks(partition, box)
    return with_seeds(partition, seeds, labels, box), evaluations + len(seeds)

"""How far each sample is from a different decision, in closed form."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..basics.arrays import Array, Floats, Ints, as_floats, is_sparse, require_finite
from ..basics.classes import Classes, Label, abridged
from ..basics.progress import progress
from ..readers import read_model
from ..readers.classifier import Affine
from ..space.tables import frame_library, numbers_of, rows_of, with_numbers
from ..space.window import Window

CHUNK_VALUES = 2**18


class NearestBoundary(NamedTuple):
    """For each sample. Where no other class can win, these are infinity, NaN and None."""

    distance: Floats
    point: Any  # the nearest point of the boundary, in the form that the samples came in
    label: Array  # the class beyond it


def labels_beyond(classes: Classes, beyond: Ints) -> Array:
    labels = classes.take(beyond.clip(min=0))
    return np.where(beyond < 0, None, labels) if (beyond < 0).any() else labels  # type: ignore[call-overload]


def as_scale(scale: Any, count: int, names: Sequence[Any] | None) -> Floats:
    """One positive unit for each feature, from a number, a list, or a dict, series or one-row frame by name."""
    if frame_library(scale):
        scale = {name: scale[name].item() for name in scale.columns}
    if hasattr(scale, "items") and (isinstance(scale, dict) or (names and not isinstance(scale.index[0], int))):
        units = dict(scale.items())
        if lacking := [name for name in names or range(count) if name not in units]:
            raise ValueError(f"scale must give a unit for every feature, but lacks {abridged(lacking)}.")
        scale = [units[name] for name in names or range(count)]
    values = as_floats(1 if scale is None else scale, "scale")
    if values.ndim and values.size != count:
        raise ValueError(f"scale must give one unit for each of the {count} features, but has shape {values.shape}.")
    if not ((values > 0) & (values < math.inf)).all():
        raise ValueError(f"scale must be positive and finite, but got {abridged(values.ravel().tolist(), 20)}.")
    return np.broadcast_to(values.ravel(), count)


def nearest_boundary(
    model: Any, X: Any, *, scale: Any = None, labels: Iterable[Label] | None = None, threshold: float | None = None
) -> NearestBoundary:
    """The least change to each sample that alters a linear model's decision, in its full input space.

    >>> nearest_boundary(([[3, 4]], [-12]), [[0, 0]])
    NearestBoundary(distance=array([2.4]), point=array([[1.44, 1.92]]), label=array([1]))

    Parameters
    ----------
    model, labels, threshold
        As for `decision_regions`. A model that is not linear raises `NotExactError`.
    X : array, tensor, sparse matrix or frame of shape (n, *input_shape)
        A frame's columns that are not numeric keep their values.
    scale : one number a feature, as a list or by name, optional
        The unit in which a change of each feature is measured, such as its standard deviation.
    """
    window = Window.of_inputs(X)
    classifier = read_model(model, window, labels, threshold)
    inner = classifier.window
    units = as_scale(scale, window.origin.size, window.columns.numeric if window.columns else inner.model_names)
    if window.columns and inner.columns:
        units = as_scale(dict(zip(window.columns.numeric, units)), len(units), inner.columns.numeric)
    affine = classifier.affine()
    X = X if frame_library(X) else numbers_of(X)
    table = inner.table(X)
    points = table.toarray() if is_sparse(table) else table.astype(np.float64)
    require_finite(points, "X")

    distances, beyond = np.empty(len(points)), np.empty(len(points), np.intp)
    search = _Search(affine, units)
    step = max(64, CHUNK_VALUES // max(affine.weight.shape)) if len(affine.weight) < 2**18 else 1
    with progress("Distances", len(points), "samples") as advance:
        for start in range(0, len(points), step):
            part = slice(start, start + step)
            distances[part], beyond[part], moves = search.nearest(affine.scores(rows_of(X, part)))
            points[part] += moves
            advance(len(moves))
    result = (
        with_numbers(X, inner.columns.numeric, points) if inner.columns else points.reshape(-1, *inner.origin.shape)
    )
    return NearestBoundary(distances, result, labels_beyond(classifier.classes, beyond))


class _Search:
    """The distance to class k's tie line is the lead over k, divided by the length of the weights' difference."""

    def __init__(self, affine: Affine, units: Floats) -> None:
        self.weight, self.units = affine.weight, units
        self.centred = (affine.weight - np.median(affine.weight[:64], axis=0)) * units
        self.size = max(self.centred.max(), -self.centred.min()) or 1.0
        self.centred /= self.size
        self.squares = np.einsum("ij,ij->i", self.centred, self.centred)

    def _differences(self, first: Ints, second: Ints) -> Floats:
        return (self.weight[first] - self.weight[second]) * (self.units / self.size)

    def _lengths(self, winners: Ints) -> Floats:
        """From each of these classes to every class."""
        sums = self.squares[winners, None] + self.squares
        squared = sums - 2 * self.centred[winners] @ self.centred.T
        close, rival = np.nonzero(squared < 1e-4 * sums)  # where that difference has lost digits
        step = max(1, CHUNK_VALUES // len(self.units))
        for start in range(0, len(close), step):
            rows, columns = close[start : start + step], rival[start : start + step]
            squared[rows, columns] = (self._differences(winners[rows], columns) ** 2).sum(axis=1)
        return np.sqrt(squared)

    def nearest(self, scores: Floats) -> tuple[Floats, Ints, Floats]:
        rows, winners = np.arange(len(scores)), scores.argmax(axis=1)
        distinct, place = np.unique(winners, return_inverse=True)
        lengths, leads = self._lengths(distinct)[place], scores[rows, winners][:, None] - scores
        gaps = np.divide(leads, lengths, out=np.full_like(leads, np.inf), where=lengths > 0)
        # Of several classes that tie at the same place, the steepest wins beyond it.
        beyond = (lengths * (gaps <= gaps.min(axis=1, keepdims=True) * (1 + 1e-12))).argmax(axis=1)
        directions = self._differences(beyond, winners)
        length = np.sqrt(np.einsum("ij,ij->i", directions, directions))
        found = np.isfinite(gaps[rows, beyond])
        with np.errstate(all="ignore"):
            distances = np.where(found, leads[rows, beyond] / length / self.size, np.inf)
            moves = directions * self.units * np.where(found, distances / length, np.nan)[:, None]
        return distances, np.where(found, beyond, -1), moves

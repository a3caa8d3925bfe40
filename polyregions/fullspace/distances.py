"""How far each sample is from a different decision, in closed form."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..basics.arrays import Floats, Ints, as_floats, require_finite
from ..basics.classes import Label
from ..basics.progress import progress
from ..forms.form import Linear
from ..regions.nearest import NearestBoundary, labels_beyond
from ..space.frames import copied_rows, is_frame, with_numbers
from ..space.tables import as_scale, read_table
from .reading import verified_linear, view_through

CHUNK_VALUES = 2**18
WORTH_SIEVING = 2048  # classes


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
    numbers, columns = read_table(X)
    points = np.array(as_floats(numbers, "X").reshape(numbers.shape[0], -1))
    require_finite(points, "X")
    view = view_through(model, points[0].reshape(numbers.shape[1:]), columns, labels, threshold)
    affine = verified_linear(view)
    units = as_scale(scale, points.shape[1], view.plane.feature_names)
    rows = X if is_frame(X) and columns and columns.held else numbers

    distances, beyond = np.empty(len(points)), np.empty(len(points), np.intp)
    search = _Search(affine, units)
    step = max(min(64, len(units)), CHUNK_VALUES // max(affine.weight.shape)) if len(affine.weight) < 2**18 else 1
    with progress("Distances", len(points), "samples") as advance:
        for start in range(0, len(points), step):
            part = slice(start, start + step)
            distances[part], beyond[part], moves = search.nearest(affine.scores(copied_rows(rows, part)))
            points[part] += moves
            advance(len(moves))
    result = with_numbers(X, columns.numeric, points) if is_frame(X) and columns else points.reshape(numbers.shape)
    return NearestBoundary(distances, result, labels_beyond(view.model.classes, beyond))


class _Search:
    """The distance to class k's tie line is the lead over k, divided by the length of the weights' difference."""

    def __init__(self, affine: Linear, units: Floats) -> None:
        self.weight, self.units = affine.weight, units
        self.centred = (affine.weight - np.median(affine.weight[:64], axis=0)) * units
        self.size = max(self.centred.max(), -self.centred.min()) or 1.0
        self.centred /= self.size
        self.squares = np.einsum("ij,ij->i", self.centred, self.centred)
        self.norms, self.classes = np.sqrt(self.squares), np.arange(len(self.squares))

    def _differences(self, first: Ints, second: Ints) -> Floats:
        return (self.weight[first] - self.weight[second]) * (self.units / self.size)

    def _rivals(self, leads: Floats, winners: Ints) -> Ints | slice:
        """The classes that may be nearer to any sample than its runner-up is, if those are few."""
        if len(self.norms) < WORTH_SIEVING:
            return slice(None)
        rows, seconds = np.arange(len(leads)), leads.argmin(axis=1)
        with np.errstate(all="ignore"):
            reach = 1.001 * leads[rows, seconds] / np.linalg.norm(self._differences(seconds, winners), axis=1)
            is_far = leads > (reach * (self.norms[winners] + self.norms.max()))[:, None]
        rivals = np.flatnonzero(~is_far.all(axis=0))
        return rivals if len(rivals) < len(self.norms) / 4 else slice(None)

    def _lengths(self, winners: Ints, rivals: Ints | slice) -> Floats:
        """From each of these classes to each of those."""
        sums = self.squares[winners, None] + self.squares[rivals]
        squared = sums - 2 * self.centred[winners] @ self.centred[rivals].T
        close, rival = np.nonzero(squared < 1e-4 * sums)  # where that difference has lost digits
        step = max(1, CHUNK_VALUES // len(self.units))
        for start in range(0, len(close), step):
            rows, columns = close[start : start + step], rival[start : start + step]
            squared[rows, columns] = (self._differences(winners[rows], self.classes[rivals][columns]) ** 2).sum(axis=1)
        return np.sqrt(squared)

    def nearest(self, scores: Floats) -> tuple[Floats, Ints, Floats]:
        rows, winners = np.arange(len(scores)), scores.argmax(axis=1)
        distinct, place = np.unique(winners, return_inverse=True)
        leads = np.subtract(scores[rows, winners][:, None], scores, out=scores)
        leads[rows, winners] = np.inf
        rivals = self._rivals(leads, winners)
        lengths, leads = self._lengths(distinct, rivals)[place], leads[:, rivals]
        gaps = np.divide(leads, lengths, out=np.full_like(leads, np.inf), where=lengths > 0)
        # Of several classes that tie at the same place, the steepest wins beyond it.
        nearest = (lengths * (gaps <= gaps.min(axis=1, keepdims=True) * (1 + 1e-12))).argmax(axis=1)
        beyond = self.classes[rivals][nearest]
        directions = self._differences(beyond, winners)
        length = np.sqrt(np.einsum("ij,ij->i", directions, directions))
        found = np.isfinite(gaps[rows, nearest])
        with np.errstate(all="ignore"):
            distances = np.where(found, leads[rows, nearest] / length / self.size, np.inf)
            moves = directions * self.units * np.where(found, distances / length, np.nan)[:, None]
        return distances, np.where(found, beyond, -1), moves

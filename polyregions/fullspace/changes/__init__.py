"""What would change a decision: the nearest input to which the model gives another class."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from ...basics.arrays import Bools, Floats, Ints
from ...basics.classes import Label
from ...basics.errors import NotExactError, require_exact_option
from ...basics.progress import progress
from ...regions.nearest import NearestBoundary, labels_beyond
from .linear import LinearSolver
from .planes import PlaneSolver
from .question import Question, Solver
from .search import Search
from .trees import TreeSolver

SLACKS = 16.0 ** np.arange(7)  # times the least step past a boundary, until the model agrees
STILL_EXACT = 1.001  # times the first distance


def nearest_boundary(
    model: Any,
    X: Any,
    *,
    scale: Any = None,
    fixed: Any = None,
    bounds: Any = None,
    integers: Any = None,
    target: Label = None,
    exact: bool | None = None,
    labels: Iterable[Label] | None = None,
    threshold: float | None = None,
) -> NearestBoundary:
    """The least change to each sample that alters the model's decision, in its full input space.

    >>> nearest_boundary(([[3, 4]], [-12]), [[0, 0]])
    NearestBoundary(distance=array([2.4]), point=array([[1.44, 1.92]]), label=array([1]), exact=array([ True]))
    >>> nearest_boundary(([[3, 4]], [-12]), [[0, 0]], bounds={0: (0, 1)}).point
    array([[1.  , 2.25]])

    Parameters
    ----------
    model, labels, threshold
        As for `decision_regions`.
    X : array, tensor, sparse matrix or frame of shape (n, *input_shape)
        Text, categories, booleans and missing values stay as they are.
    scale : one number a feature, as a list or by name, optional
        The unit in which a change of each feature is measured, such as its standard deviation.
    fixed, integers : features by name or index, optional
        Those that may not change, and those that take only whole numbers.
    bounds : optional
        A ``(low, high)`` pair for each feature, one pair for all, or a dict of pairs by name or index, in raw units.
    target : label, optional
        The class to reach. The default is any other than the sample's own.
    exact : bool, optional
        True proves the optimum for an ensemble of trees too, which takes longer. False searches from predictions alone.

    Returns
    -------
    ``.distance``, ``.point``, ``.label`` and ``.exact`` for each sample. The model gives that label at that point,
    which lies just beyond the boundary. Where none was found, they are infinity, NaN and None. ``.exact`` is true where
    the distance is proved to be the least, infinite or not.

    Raises
    ------
    NotExactError
        With ``exact=True``, if nothing can be proved for this model.
    """
    require_exact_option(exact)
    question = Question(model, X, scale, fixed, bounds, integers, labels, threshold)
    with question.model.running():
        question.aim_at(target)
        answers = _Answers(question)
        waiting = answers.settle_trivial()
        if len(waiting) and exact is not False and (solver := _solver(question, bool(exact))):
            waiting = answers.take_from(solver, waiting)
        if len(waiting):
            question.view.require_pointwise()
            answers.take_from(Search(question), waiting)
    answers.points[answers.classes < 0] = np.nan
    beyond = labels_beyond(question.model.classes, answers.classes)
    return NearestBoundary(answers.distances, question.as_given(answers.points), beyond, answers.is_exact)


def _solver(question: Question, must_prove: bool) -> Solver | None:
    """None if the model can only be searched."""
    reason = ""
    for kind in (LinearSolver, PlaneSolver, TreeSolver):
        try:
            return kind(question, must_prove)
        except NotExactError as error:
            reason = reason if kind is PlaneSolver else str(error)
    if must_prove:
        raise NotExactError(
            f"{reason} The nearest change is proved only for linear models, for trees on the features themselves, and "
            "for other exact models with at most two free features, within bounds. Leave out exact=True to search."
        )
    return None


class _Answers:
    def __init__(self, question: Question) -> None:
        count = len(question.points)
        self.question, self.points = question, np.empty_like(question.points)
        self.distances, self.classes, self.is_exact = np.full(count, np.inf), np.full(count, -1), np.zeros(count, bool)

    def settle_trivial(self) -> Ints:
        """Samples that are there already, or that cannot move. Returns the others."""
        question = self.question
        if question.is_empty or not question.is_free.any():
            self.is_exact[:] = True
        if question.target is not None:
            there = np.flatnonzero(question.own == question.target)
            there = there[question.distances(there, question.admitted(there, question.points[there])) == 0]
            self.points[there], self.classes[there] = question.points[there], question.target
            self.distances[there], self.is_exact[there] = 0, True
        return np.flatnonzero(~self.is_exact)

    def take_from(self, solver: Solver, samples: Ints) -> Ints:
        """Keep the points that the model itself confirms. Returns the samples that are still open."""
        with progress("Nearest changes", len(samples), " samples") as advance:
            for start in range(0, len(samples), solver.batch):
                some = samples[start : start + solver.batch]
                with suppress(NotExactError):  # such as where the model has too many cells for one sample's plane
                    self._confirm(solver, some, advance)
        return samples[(self.classes[samples] < 0) & ~self.is_exact[samples]]

    def _confirm(self, solver: Solver, samples: Ints, advance: Any) -> None:
        question, (points_at, is_proved) = self.question, solver.solve(samples, advance)
        rows, first_distances = np.arange(len(samples)), np.zeros(0)
        for slack in SLACKS:
            points = points_at(rows, slack)
            distances = question.distances(samples[rows], points)
            if slack == SLACKS[0]:
                first_distances, self.is_exact[samples] = distances, is_proved & np.isinf(distances)
            rows, points, distances = _kept(np.isfinite(distances), rows, points, distances)
            classes = question.ask(samples[rows], points)
            flips = question.is_wanted(samples[rows], classes)
            done, points, distances, classes = _kept(flips, rows, points, distances, classes)
            self.points[samples[done]], self.distances[samples[done]] = points, distances
            self.classes[samples[done]] = classes
            self.is_exact[samples[done]] = is_proved[done] & (distances <= STILL_EXACT * first_distances[done] + 1e-9)
            if not len(rows := rows[~flips]):
                return


def _kept(is_kept: Bools, *arrays: Floats | Ints) -> Any:
    return arrays if is_kept.all() else [array[is_kept] for array in arrays]

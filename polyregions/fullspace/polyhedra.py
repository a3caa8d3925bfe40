"""The regions of a linear model in its whole input space."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..basics.arrays import Floats, Ints, as_floats
from ..basics.classes import Label, abridged
from ..basics.errors import NotExactError
from ..basics.progress import progress
from ..readers.table import declared_inputs
from ..readers.view import View
from ..regions.pairs import Pairs
from ..regions.regions import Layer
from ..space.frames import Columns
from ..space.slice import Slice
from ..space.tables import read_table
from .polyhedron import Polyhedron
from .reading import as_bounds, verified_linear, view_through
from .touching import Contest
from .touching.chart import TOLERANCE, chart_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PAIRED = 2048  # classes, for all their pairs
MOST_BOUNDED = 4096  # features of a model that has bounds


class Polyhedra(Mapping[Label, Polyhedron]):
    """A read-only mapping from each label that wins somewhere to its `Polyhedron`. All is computed when first asked.

    A class that wins nowhere is not in the mapping, and looks up as an empty polyhedron.

    Attributes
    ----------
    bounds : array of shape (features, 2)
        Infinite where there are none.
    """

    def __init__(self, view: View, bounds: Any) -> None:
        weight, scores = verified_linear(view)
        self._plane: Slice = view.plane
        self._classes, self._weight = view.model.classes, np.array(weight, float)
        self._bias = scores(np.zeros((1, view.plane.origin.size)))[0]
        with np.errstate(over="ignore"):
            is_single = (self._weight[:64].astype(np.float32) == self._weight[:64]).all()
        self._device, self._epsilon = view.model.device, 2.0**-23 if is_single else min(view.model.epsilon, 2.0**-23)
        self.bounds = as_bounds(bounds, view.plane).T
        if np.isfinite(self.bounds).any() and len(self.bounds) > MOST_BOUNDED:
            raise ValueError(
                f"bounds work for up to {MOST_BOUNDED:,} features, but the model has {len(self.bounds):,}."
            )
        self._regions: dict[int, Polyhedron] = {}

    @cached_property
    def classes(self) -> tuple[Label, ...]:
        """All the labels, in score order."""
        return tuple(self._classes.labels)

    @cached_property
    def features(self) -> tuple[Any, ...]:
        """The name of each column of the inequalities: the model's own, or else x0, x1, ..."""
        return tuple(self._plane.feature_names or (f"x{index}" for index in range(len(self.bounds))))

    @cached_property
    def winners(self) -> tuple[Label, ...]:
        """The labels that win somewhere, in score order."""
        return tuple(self._classes.take(self._contest.chart.classes).tolist())

    @cached_property
    def pairs(self) -> Pairs:
        """The pairs of labels whose regions share a facet. To meet in an edge or a corner is not enough."""
        if len(self._classes) > MOST_PAIRED:
            raise ValueError(
                f"All pairs are found for up to {MOST_PAIRED:,} classes, but the model has {len(self._classes):,}. "
                "Ask for one class's neighbours, as polyhedra(model)[label].neighbours, or keep only some rows."
            )
        winners = self._contest.chart.classes
        first, second = self._touching(*np.triu_indices(len(winners), 1))
        return Pairs(self._classes, winners[first], winners[second])

    @cached_property
    def adjacency(self) -> Any:
        """The pairs as a symmetric scipy sparse array of booleans, with a row and a column for each class."""
        from scipy.sparse import csr_array

        first, second, count = self.pairs._first, self.pairs._second, len(self._classes)
        places = np.append(first, second), np.append(second, first)
        return csr_array((np.ones(2 * len(first), bool), places), shape=(count, count))

    def witness(self, a: Label, b: Label) -> Floats:
        """An input at which two classes tie above all the other winners.

        Returns
        -------
        array of the shape of one input

        Raises
        ------
        ValueError
            If their regions share no facet.
        """
        rows = {row for label in (a, b) if (row := self._row(self._classes.index(label))) is not None}
        if len(rows) < 2 or (point := self._input(*sorted(rows))) is None:
            raise ValueError(f"The regions of {a!r} and {b!r} share no facet, so there is no witness. See .pairs.")
        return point

    def plot(
        self,
        X: Any = None,
        y: Any = None,
        *,
        ax: "Axes | None" = None,
        colors: Any = None,
        names: Any = None,
        boundaries: Layer = True,
        points: Layer = True,
        legend: Layer = True,
    ) -> "Axes":
        """Draw the boundary facets of three bounded features on a 3D Axes, and otherwise which classes touch.

        The options are as for `Regions.plot`.

        Returns
        -------
        Axes

        Raises
        ------
        ValueError
            If points or a 3D Axes are given where there are no facets to draw.
        """
        from ..plot.polyhedra import draw_polyhedra

        return draw_polyhedra(self, X, y, ax, colors, names, boundaries, points, legend)

    def __getitem__(self, label: Label) -> Polyhedron:
        index = self._classes.index(label)
        return self._regions.setdefault(index, Polyhedron(self, index))

    def __contains__(self, label: object) -> bool:
        index = self._classes.find(label)
        return index is not None and self._row(index) is not None

    def get(self, label: Label, default: Any = None) -> Any:
        return self[label] if label in self else default

    def __iter__(self) -> Iterator[Label]:
        return iter(self.winners)

    def __len__(self) -> int:
        return len(self._contest.chart.classes)

    def __repr__(self) -> str:
        count, where = len(self._classes), "within bounds on" if np.isfinite(self.bounds).any() else "in"
        is_known = "_contest" in vars(self) or count <= MOST_PAIRED  # a repr must not take minutes
        who = f"{len(self):,} of {count:,} classes win ({abridged(self.winners)})" if is_known else f"{count:,} classes"
        return f"<Polyhedra: {who} {where} {len(self.bounds):,} features>"

    @cached_property
    def _contest(self) -> Contest:
        """Of the winners."""
        with progress("Winners", len(self._classes), " classes") as advance:
            chart = chart_of(self._weight, self._bias, self.bounds.T, self._epsilon)
            advance(len(self._classes) - len(chart.classes))
            return Contest(chart, self._device).of_winners(advance)

    def _row(self, index: int) -> int | None:
        winners = self._contest.chart.classes
        row = int(winners.searchsorted(index))
        return row if row < len(winners) and winners[row] == index else None

    def _touching(self, first: Ints, second: Ints) -> tuple[Ints, Ints]:
        with progress("Pairs", len(first), " pairs") as advance:
            touch = self._contest.answer(first, second, advance)
        return first[touch], second[touch]

    def _neighbours(self, index: int, row: int) -> Ints:
        if "pairs" in vars(self):
            return self.adjacency[[index]].indices
        winners = self._contest.chart.classes
        others = np.delete(np.arange(len(winners)), row)
        first, second = self._touching(np.minimum(others, row), np.maximum(others, row))
        return winners[first + second - row]

    def _input(self, *rows: int) -> Floats | None:
        """Where these two rows tie above the rest, checked against the scores in the inputs' own units."""
        contest, (first, second) = self._contest, np.array(rows)[:, None]
        is_found, points = contest.search(first, second)
        if not is_found[0]:
            return None
        point = contest.chart.input_at(contest.prover.onto_tie(points.astype(float), first, second)[0]).clip(
            *self.bounds.T
        )
        own, scores = contest.chart.classes[list(rows)], self._weight @ point + self._bias
        best = scores.argmax()
        axes, rows_of = contest.chart.axes, [*own, best]
        reach = abs(point) + abs(contest.chart.origin) + abs(np.atleast_2d(axes)).max(axis=0) * (1 + abs(points).max())
        sizes = abs(self._weight[rows_of]) @ reach + abs(self._bias[rows_of])
        if scores[best] - scores[own].min() > 10 * max(TOLERANCE, 4 * self._epsilon) * sizes.sum():
            raise ArithmeticError("A witness does not hold for the model's scores. Please report this model.")
        return point.reshape(self._plane.origin.shape)


def not_linear(reason: str) -> NotExactError:
    return NotExactError(
        f"{reason} Only linear models have polyhedra. Look at others on a slice, as in "
        "decision_regions(model, Window.pca(X)) or Window.around(X, features=...)."
    )


def polyhedra(
    model: Any,
    *,
    bounds: Any = None,
    like: Any = None,
    labels: Iterable[Label] | None = None,
    threshold: float | None = None,
) -> Polyhedra:
    """The regions of a linear model in its whole input space: who can win, and who touches whom.

    >>> regions = polyhedra(([[-1, 0, 0], [0, 0, 0], [1, 0, 1]], [0, 1, 0]), bounds=(-2, 2), labels=list("abc"))
    >>> list(regions.pairs), round(regions["a"].volume, 6)
    ([('a', 'b'), ('b', 'c')], 16.0)
    >>> regions["b"]
    'b' wins within the bounds where
      -1*x0 <= 1  (against 'a')
      1*x0 + 1*x2 <= 1  (against 'c')

    Parameters
    ----------
    model, labels, threshold
        As for `decision_regions`.
    bounds : optional
        A ``(low, high)`` pair for each feature, one pair for all, or a dict of pairs by name or index, in raw units.
        Either end may be None.
    like : inputs, optional
        One or more rows, for a model that does not say what it takes, such as one for images. A frame gives the names
        and the order of the features, and its columns that are not numeric are held at their commonest values.

    Returns
    -------
    Polyhedra

    Raises
    ------
    NotExactError
        If the model is not linear.
    ValueError
        If the bounds are empty or reversed.
    """
    if like is None:
        count, names = declared_inputs(model)
        if count is None:
            raise not_linear(f"{type(model).__name__} does not say what inputs it takes. If it is linear, pass like=X.")
        single, columns = np.zeros(count), None if names is None else Columns.named(names)
    else:
        numbers, columns = read_table(like)
        single = np.nan_to_num(as_floats(numbers[:1], "like")[0])
    try:
        return Polyhedra(view_through(model, single, columns, labels, threshold), bounds)
    except NotExactError as error:
        if "rounding" in str(error):
            raise NotExactError(f"{error} Pass it in a higher precision, or as its (weight, bias).") from None
        has_text = like is None and "Encoder" in str(error)
        raise not_linear(f"{error}{' To hold its columns of text, pass like=X.' * has_text}") from None

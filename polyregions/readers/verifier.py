"""The one check that every exact route ends in. It can refute a form, and never establishes one."""

from collections.abc import Callable

import numpy as np

from ..basics.arrays import Array, Floats, Ints
from ..basics.errors import NotExactError
from ..forms.decisions import Scores
from ..forms.planar import PlaneForm, PlaneNetwork, Planes
from ..space.slice import Slice
from .model import Model

# From how many points to spend on the regions one by one, and how many to spread by area: points and their owners.
InnerPoints = Callable[[int, int], tuple[Floats, Ints]]

WORK = 2**28  # the budget, in multiplications by a parameter
VALUE_WORK = 64  # what each value that the model holds for an input counts for
LEAST_POINTS, MOST_POINTS = 8, 4096
ACROSS = 128  # points that are spread over the window
VISIBLE_DISTANCE = 0.01  # of the window's side: how far from a boundary the model's rounding may decide
VISIBLE_AREA = 0.005  # and over how much of the window
COMPASS = np.array([[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]])


def budget(model: Model) -> int:
    work = model.parameter_count + VALUE_WORK * max(model.width, model.features.size)
    # A check may ask twice, and must leave enough to trace the model with.
    return int(min(max(min(WORK // work, model.features.meter.left / 4), LEAST_POINTS), MOST_POINTS))


def verify(model: Model, plane: Slice, on_plane: PlaneForm, inner_points: InnerPoints | None = None) -> None:
    """Raise NotExactError unless the model decides as its form does, inside each region and across the window."""
    if model.is_only_parameters:
        return
    count = budget(model)
    across = min(count // 2 if inner_points else count, ACROSS)
    with model.running(), model.at_full_precision():
        if isinstance(on_plane, Planes | PlaneNetwork):
            by_area = 0 if isinstance(on_plane, Planes) else across // 2
            inner = (
                inner_points(count - across - by_area, by_area)
                if inner_points
                else (np.zeros((0, 2)), np.zeros(0, int))
            )
            check = _ScoreCheck(model, plane, on_plane)
            # Where rounding shows at all, look closer at how much it decides.
            if check.rounded(across, *inner) and check.rounded(count) > max(1, VISIBLE_AREA * count):
                raise _rounding_decides()
        elif inner_points:
            points, claimed = inner_points(count - across, 2 * across)
            if (model.winners(plane.numbers_at(points)) != claimed).any():
                raise _mismatch()


def verify_softmax(model: Model, plane: Slice, planes: Planes) -> None:
    """Raise NotExactError unless the model's own probabilities are the softmax of its verified scores."""
    if model.gives_form_scores:
        return
    points = plane.spread_points(min(budget(model), 16))
    scores = planes.scores(points)
    terms = np.exp(scores - scores.max(axis=1, keepdims=True))
    if not np.allclose(
        terms / terms.sum(axis=1, keepdims=True), model.probabilities(plane.numbers_at(points)), atol=1e-5
    ):
        raise _mismatch()


class _ScoreCheck:
    def __init__(self, model: Model, plane: Slice, on_plane: Planes | PlaneNetwork) -> None:
        self.model, self.plane, self.on_plane = model, plane, on_plane

    def rounded(self, across: int, inner: Floats | None = None, owners: Ints | None = None) -> int:
        """At how many points the model's rounding moves a boundary past them. Any other difference raises."""
        model, decision = self.model, self.model.decision
        points = self.plane.spread_points(across)
        points = points if inner is None else np.concatenate([points, inner])
        output = model.outputs(self.plane.numbers_at(points))
        decided = decision.winners(output)
        with np.errstate(all="ignore"):
            scores = self.on_plane.scores(points if model.gives_form_scores else points[:across])
            if scores.shape[1] != len(model.classes) or np.isnan(scores).any():
                raise _mismatch()
            if model.gives_form_scores:
                assert isinstance(decision, Scores)
                if not agree(scores, decision.scores(output), model.epsilon, self._term_sizes):
                    raise _mismatch()
            claimed = np.append(self.on_plane.winners(scores[:across]), () if owners is None else owners).astype(int)
            wrong = np.flatnonzero(claimed != decided)
            if len(wrong):
                self._require_rounding(points[wrong], claimed[wrong], decided[wrong], scores)
        return len(wrong)

    def _term_sizes(self) -> Floats:
        return np.broadcast_to(self.model.form().term_sizes(self.plane), len(self.model.classes))

    def _require_rounding(self, points: Floats, claimed: Ints, decided: Ints, typical: Floats) -> None:
        rows, scores = np.arange(len(points)), self.on_plane.scores(points)
        sizes = np.maximum(abs(scores), _usual_sizes(typical, self._term_sizes()))
        allowed = _share(self.model.epsilon) * (sizes[rows, claimed] + sizes[rows, decided])
        lead = scores[rows, claimed] - scores[rows, decided]
        if not ((abs(lead) <= allowed) & np.isfinite(lead)).all():
            raise _mismatch()
        # The two classes must really trade places close by. If they stay level, rounding decides an area.
        reach = VISIBLE_DISTANCE * np.ptp([self.plane.xlim, self.plane.ylim], axis=1)
        steps = np.vstack([COMPASS, COMPASS / 100]) * reach
        nearby = (self.on_plane.scores(points + step) for step in steps)
        far, near = np.split(np.array([each[rows, claimed] - each[rows, decided] for each in nearby]), 2)
        is_flat = (abs(near - lead) <= 1e-14 * abs(scores[rows, claimed])).all(axis=0)
        if is_flat.any() or not (far < 0).any(axis=0).all():
            raise _rounding_decides()


def agree(
    found: Array, expected: Array, epsilon: float, term_sizes: Callable[[], Floats] = lambda: np.zeros(1)
) -> bool:
    """Whether (points, classes) scores are equal within rounding.

    Each is judged by its own size and the winner's, so that a class masked with a huge number loosens no other's test.
    """
    expected, share = expected.astype(np.float64), _share(epsilon)
    with np.errstate(invalid="ignore"):  # a class that is masked in both
        error, sizes = abs(found - expected), abs(expected)
        doubtful = error > share * np.maximum(sizes, abs(expected.max(axis=1, keepdims=True)))
        if not doubtful.any():
            return True
        return not (doubtful & (error > share * _usual_sizes(expected, term_sizes()))).any()


def _usual_sizes(scores: Floats, term_sizes: Floats) -> Floats:
    """For each class. A score may be small at a point only because its terms cancel there."""
    usual = np.maximum(np.median(abs(scores), axis=0), abs(scores.max(axis=1)).max())
    return np.fmax(usual, term_sizes)


def _share(epsilon: float) -> float:
    """Rounding adds up over sums and layers."""
    return max(8 * epsilon, min(1e3 * epsilon, 1e-4), 1e-10)


def _mismatch() -> NotExactError:
    return NotExactError("The model's own answers do not follow from the parameters and operations that it shows.")


def _rounding_decides() -> NotExactError:
    return NotExactError(
        "The model's own rounding decides a visible area, so its answers do not follow from its parameters alone."
    )

"""The shortest step u that keeps to linear inequalities and to a box."""

import numpy as np

from ...basics.arrays import Floats

MOST_ADDED = 32  # inequalities that are taken in at a time


def onto_halfspaces(normals: Floats, gaps: Floats, low: Floats, high: Floats) -> Floats:
    """Row by row, for `normal · u >= gap`. NaN where there is none.

    The step is `clip(t * normal)` for some t, and the product is linear in t between the t at which a feature reaches
    a side of the box.
    """
    rows = np.arange(len(gaps))

    def reached(t: Floats) -> Floats:
        return np.vecdot(normals, (t[:, None] * normals).clip(low, high))

    with np.errstate(all="ignore"):
        turns = np.concatenate([low / normals, high / normals, np.zeros((len(gaps), 1))], axis=1)
        turns = np.sort(np.where((turns > 0) & (turns < np.inf), turns, 0), axis=1)
        first, stop = np.zeros(len(gaps), int), np.full(len(gaps), turns.shape[1])
        for _ in range((turns.shape[1] - 1).bit_length()):
            middle = (first + stop) // 2
            is_short = reached(turns[rows, middle]) < gaps
            first, stop = np.where(is_short, middle, first), np.where(is_short, stop, middle)
        start = turns[rows, first]
        within = np.where(stop < turns.shape[1], (start + turns[rows, stop % turns.shape[1]]) / 2, 2 * start + 1)
        slope = np.vecdot(normals, normals * ((within[:, None] * normals).clip(low, high) == within[:, None] * normals))
        short = gaps - reached(start)
        t = np.where(short > 0, start + short / slope, start)
        return np.where(np.isfinite(t)[:, None], (t[:, None] * normals).clip(low, high), np.nan)


def onto_polyhedron(normals: Floats, gaps: Floats, low: Floats, high: Floats, step: Floats) -> tuple[Floats, bool]:
    """For all of `normals @ u >= gaps`, from a step that keeps to some. NaN if there is none. And whether it is proved.

    This is Lawson and Hanson's least distance, on ever more of the inequalities that the last step broke.
    """
    from scipy.optimize import nnls

    moves, none = low < high, np.full(len(step), np.nan)
    gaps, normals, count = gaps - normals[:, ~moves] @ step[~moves], normals[:, moves], int(moves.sum())
    lengths = np.linalg.norm(normals, axis=1)
    if (gaps[lengths == 0] > 0).any():
        return none, True
    normals, gaps = normals[lengths > 0] / lengths[lengths > 0, None], gaps[lengths > 0] / lengths[lengths > 0]
    levels, taken, u = np.concatenate([gaps, low[moves], -high[moves]]), np.zeros(0, int), np.zeros(count)
    size, is_proved = max(float(levels.max(initial=0)), 1e-300), True
    while True:
        excess = levels - np.concatenate([normals @ u, u, -u])
        is_proved &= bool((excess[taken] <= 1e-9 * size).all())
        excess[taken] = 0
        if not len(broken := np.flatnonzero(excess > 0)):
            step = step.copy()
            step[moves] = u
            return step.clip(low, high), is_proved
        taken = np.sort(np.append(taken, broken[np.argsort(-excess[broken])[: max(MOST_ADDED, len(taken))]]))
        sides = taken[taken >= len(gaps)] - len(gaps)
        walls = np.vstack([normals[taken[taken < len(gaps)]], np.zeros((len(sides), count))])
        walls[np.arange(len(taken) - len(sides), len(taken)), sides % count] = np.where(sides < count, 1, -1)
        matrix = np.vstack([walls.T, levels[taken] / size])
        weights = nnls(matrix, np.eye(1, count + 1, count)[0], maxiter=50 * len(taken) + 50)[0]
        *pull, share = matrix @ weights
        if np.linalg.norm(pull) < 1e-9 * share:  # the inequalities add up to 0 >= 1
            return none, True
        # The walls that it rests on give the step to more digits than the weights do.
        u = np.linalg.lstsq(walls[weights > 0], levels[taken][weights > 0])[0]
        is_proved = bool(np.linalg.norm(u / size * (1 - share) - pull) <= 1e-6 * np.linalg.norm(pull))
        size = max(size, float(np.linalg.norm(u)))

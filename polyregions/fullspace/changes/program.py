"""Proving the cheapest change of a sum of trees, as a mixed-integer program for HiGHS.

A binary variable for each threshold says that the point has crossed it, on its way out from the sample. Only what is
nearer than the best point so far gets into the program, and that is what makes it quick.
"""

import warnings

import numpy as np

from ...basics.arrays import Floats, Ints
from .climbing import FEATURE, FIRST, HOME, LEAF, SECOND, SLOT, Climb, Forest

MARGINS = 0, 1e-4, 1e-3  # by which a sum must pass its need, since HiGHS lets each tree fall short by a millionth


def cheapest(forest: Forest, climb: Climb, bound: float) -> tuple[float, Ints | None, bool]:
    """The least cost below the bound and its slots, if there is one; and whether HiGHS came to an end."""
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import coo_array

    nodes, costs, home = forest.nodes, climb.costs, climb.slots[HOME]
    extra = costs - costs[home][forest.owners]
    room = bound * (1 - 1e-9) - costs[home].sum()
    leaves, trees, (member, split, is_away) = _leaves_within(forest, home, extra, room)
    if len(np.unique(trees)) < len(forest.roots):
        return bound, None, True

    # The thresholds that matter, each by the first slot beyond it, in their order outwards.
    slots = nodes[split, SLOT]
    beyond = slots + (slots >= home[nodes[split, FEATURE]])
    crossed = np.unique(beyond[is_away])
    crossed = crossed[np.lexsort((extra[crossed], crossed > home[forest.owners[crossed]], forest.owners[crossed]))]
    ways = 2 * forest.owners[crossed] + (crossed > home[forest.owners[crossed]])
    follows = np.flatnonzero(ways[1:] == ways[:-1]) + 1
    prices = extra[crossed]
    prices[follows] -= extra[crossed[follows - 1]]
    variable = np.full(len(costs), -1)
    variable[crossed] = np.arange(len(crossed))
    # To cross a threshold that has no variable is to cross the next that has.
    order = np.sort(crossed)
    is_up = beyond > home[nodes[split, FEATURE]]
    place = np.where(is_up, order.searchsorted(beyond), order.searchsorted(beyond, "right") - 1)
    nearest = np.append(order, -1)[np.where((place >= 0) & (place < len(order)), place, -1)]
    is_used = (nearest >= 0) & (forest.owners[nearest] == nodes[split, FEATURE])
    sides, first, row = np.unique((2 * split + is_away)[is_used], return_index=True, return_inverse=True)
    away = sides % 2 == 1
    firsts = np.delete(np.arange(len(crossed)), follows)
    both_ways = np.flatnonzero(np.diff(ways[firsts] // 2) == 0)

    count, shares = len(crossed) + len(leaves), len(crossed) + np.arange(len(leaves))
    constraints = []

    def require(
        low: Floats | float, high: Floats | float, rows: int, *terms: tuple[Ints, Ints, Floats | float]
    ) -> None:
        places, columns, values = (
            np.concatenate(each) for each in zip(*(np.broadcast_arrays(*term) for term in terms))
        )
        constraints.append(LinearConstraint(coo_array((values, (places, columns)), (rows, count)).tocsr(), low, high))

    def each(items: Ints) -> Ints:
        return np.arange(len(items))

    require(1, 1, len(forest.roots), (trees, shares, 1.0))
    crossing = each(sides), variable[nearest[is_used][first]], np.where(away, -1.0, 1.0)
    require(-np.inf, np.where(away, 0, 1), len(sides), (row, shares[member[is_used]], 1.0), crossing)
    require(0, np.inf, len(follows), (each(follows), follows - 1, 1.0), (each(follows), follows, -1.0))
    require(0, 1, len(both_ways), *((each(both_ways), firsts[both_ways + side], 1.0) for side in range(2)))
    unit = min(room, prices.sum()) or 1.0
    # The search has found the optimum or nearly, so HiGHS is to spend its time on the proof.
    options = {"mip_rel_gap": 1e-7, "mip_heuristic_effort": 0.0, "objective_bound": room * (1e3 / unit)}
    objective = np.append(prices * (1e3 / unit), np.zeros(len(leaves)))
    gains, is_binary = climb.gains[leaves].T, np.arange(count) < len(crossed)
    is_whole = (gains == gains.round()).all()  # as the votes of pure leaves are, whose ties are then ruled out at once
    for margin in MARGINS:
        needs = np.floor(climb.needs) + 1 if is_whole else climb.needs + margin
        wins = LinearConstraint(np.pad(gains, ((0, 0), (len(crossed), 0))), needs, np.inf)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # that scipy passes those options on
            result = milp(
                objective,
                constraints=[*constraints, wins],
                integrality=is_binary,
                bounds=(0, 1),
                options=options.copy(),
            )
        if result.x is None or result.fun >= options["objective_bound"]:
            return bound, None, result.status in (0, 2)
        if (gains @ result.x[shares].round() > climb.needs).all():
            break
    else:
        return bound, None, False
    point, taken = home.copy(), crossed[result.x[: len(crossed)] > 0.5]
    point[forest.owners[taken]] = taken  # the outermost comes last
    return float(costs[point].sum()), point, result.status == 0


def _leaves_within(
    forest: Forest, home: Ints, extra: Floats, room: float
) -> tuple[Ints, Ints, tuple[Ints, Ints, Ints]]:
    """The leaves that cost less than `room` more to reach, and their trees.

    And for each split above each of them: the leaf's place, the split, and whether the path turns away from the sample.
    """
    nodes, waiting, trees = forest.nodes, forest.roots, np.arange(len(forest.roots))
    reached = np.zeros((len(waiting), 0), int)  # the slot beyond each threshold that a path has crossed, or its home
    paths, spent, found = np.zeros((len(waiting), 0), int), np.zeros(len(waiting)), []
    while len(waiting):
        is_leaf = nodes[waiting, FEATURE] == LEAF
        found.append((waiting[is_leaf], trees[is_leaf], paths[is_leaf]))
        waiting, trees, paths, reached, spent = (each[~is_leaf] for each in (waiting, trees, paths, reached, spent))
        feature, slot = nodes[waiting, FEATURE], nodes[waiting, SLOT]
        is_up = home[feature] <= slot
        before = np.where(forest.owners[reached] == feature[:, None], extra[reached], 0).max(axis=1, initial=0)
        with np.errstate(invalid="ignore"):
            more = spent + (extra[slot + is_up] - before).clip(min=0)
        near, far = (nodes[waiting, np.where(is_up, *order)] for order in ((FIRST, SECOND), (SECOND, FIRST)))
        goes = more < room
        paths = np.vstack([np.c_[paths, 2 * waiting], np.c_[paths, 2 * waiting + 1][goes]])
        reached = np.vstack([np.c_[reached, home[feature]], np.c_[reached, slot + is_up][goes]])
        waiting, trees, spent = np.append(near, far[goes]), np.append(trees, trees[goes]), np.append(spent, more[goes])
    leaves, trees = (np.concatenate([part[column] for part in found]) for column in range(2))
    depths = np.concatenate([np.full(len(part[0]), part[2].shape[1]) for part in found])
    split, is_away = np.divmod(np.concatenate([part[2].ravel() for part in found]), 2)
    return leaves, trees, (np.arange(len(leaves)).repeat(depths), split, is_away == 1)

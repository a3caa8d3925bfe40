"""A local search for the cheapest way to make a sum of trees change its winner.

The thresholds of each feature cut it into slots, numbered on through all the features. A point is one slot for each
feature. One pass over the trees gives the lead in every slot that a change of one feature reaches, so each step takes
the best of all those. Each round starts from the best point with some changes undone, or from a jump into a leaf.
"""

from typing import NamedTuple

import numpy as np

from ...basics.arrays import Floats, Ints
from ...basics.compiling import QUICK_STEPS, heed_interrupt, inlined, kernel, uncounted, unsigned

FEATURE, SLOT, FIRST, SECOND, PARENT = range(5)  # the columns of nodes
HOME, HERE, BEST, LOW, HIGH = range(5)  # the rows of slots by feature
LEAF = NO_NODE = -1
MOST_STEPS = 200  # of a round
OVERSHOOT = 1.3  # times the best cost, that a round may spend before it cuts back


class Forest(NamedTuple):
    nodes: Ints  # (nodes, 5): a node leads to its first child where its feature's slot is at most its own
    roots: Ints
    owners: Ints  # (slots,): the feature of each


class Climb(NamedTuple):
    """The goal is that every column of the leaves' gains adds up to more than its need."""

    gains: Floats  # (nodes, rivals)
    needs: Floats  # (rivals,)
    costs: Floats  # (slots,): squared distances; infinite where the constraints forbid it
    good: Ints  # the leaves that gain more than others of their tree
    leaf_costs: Floats  # (good,): of the nearest point of each
    slots: Ints  # (5, features)
    steps: Floats  # (rivals, slots + 1): their running sums are the changes of the lead
    leads: Floats  # (slots,)
    pending: Ints  # (depth of a tree, twice, 6): a node, a range of slots and their feature, and its range before


@inlined
def _child(nodes: Ints, node: int, slots: Ints) -> int:
    row = unsigned(node)
    return nodes[row, FIRST + int(slots[HERE, unsigned(nodes[row, FEATURE])] > nodes[row, SLOT])]


@uncounted
def _enter(nodes: Ints, leaf: int, climb: Climb) -> float:
    """Move as little as it takes to get into a leaf. Returns what that adds to the cost."""
    slots, costs, added = climb.slots, climb.costs, 0.0
    while nodes[leaf, PARENT] != NO_NODE:
        node = nodes[leaf, PARENT]
        feature, slot = nodes[node, FEATURE], nodes[node, SLOT]
        before = slots[HERE, feature]
        after = min(before, slot) if nodes[node, FIRST] == leaf else max(before, slot + 1)
        if after != before:
            if costs[after] == np.inf:
                return np.inf
            slots[HERE, feature], added = after, added + costs[after] - costs[before]
        leaf = node
    return added


@uncounted
def _scan(forest: Forest, climb: Climb) -> None:
    """Fill the leads: in each slot, the least by which a sum passes its need if only that feature moves there."""
    nodes, gains, slots, steps, pending = forest.nodes, climb.gains, climb.slots, climb.steps, climb.pending
    rivals, count = len(climb.needs), len(climb.costs)
    for rival in range(rivals):
        for slot in range(count + 1):
            steps[rival, slot] = 0.0
        steps[rival, 0] = -climb.needs[rival]
    for tree in range(len(forest.roots)):
        leaf, waiting = forest.roots[tree], 0
        while nodes[leaf, FEATURE] != LEAF:
            feature, slot, child = nodes[leaf, FEATURE], nodes[leaf, SLOT], _child(nodes, leaf, slots)
            low, high = slots[LOW, feature], slots[HIGH, feature]
            if child == nodes[leaf, FIRST]:
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = nodes[leaf, SECOND], slot + 1, high
                slots[HIGH, feature] = min(high, slot)
            else:
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = nodes[leaf, FIRST], low, slot
                slots[LOW, feature] = max(low, slot + 1)
            pending[waiting, 3], pending[waiting, 4], pending[waiting, 5] = feature, low, high
            leaf, waiting = child, waiting + 1
        for place in range(waiting - 1, -1, -1):
            slots[LOW, pending[place, 3]], slots[HIGH, pending[place, 3]] = pending[place, 4], pending[place, 5]
        for rival in range(rivals):
            steps[rival, 0] += gains[leaf, rival]

        while waiting:  # down each branch that the path left aside, with the slots of its feature that lead there
            waiting -= 1
            node, low, high, feature = (
                pending[waiting, 0],
                pending[waiting, 1],
                pending[waiting, 2],
                pending[waiting, 3],
            )
            while low <= high and nodes[node, FEATURE] != LEAF:
                if nodes[node, FEATURE] != feature:
                    node = _child(nodes, node, slots)
                    continue
                slot = nodes[node, SLOT]
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = (
                    nodes[node, SECOND],
                    max(low, slot + 1),
                    high,
                )
                pending[waiting, 3], waiting = feature, waiting + 1
                node, high = nodes[node, FIRST], min(high, slot)
            for rival in range(rivals if low <= high else 0):
                change = gains[node, rival] - gains[leaf, rival]
                steps[rival, low] += change
                steps[rival, high + 1] -= change
    for rival in range(rivals):
        lead = 0.0
        for slot in range(count):
            lead += steps[rival, slot]
            climb.leads[slot] = lead if rival == 0 or lead < climb.leads[slot] else climb.leads[slot]


@uncounted
def _best_move(forest: Forest, climb: Climb, room: float) -> int:
    """Short of the goal, the slot that gains most for its cost. Beyond it, the one that saves most. Or NO_NODE."""
    slots, costs, leads = climb.slots, climb.costs, climb.leads
    lead, best, most = leads[slots[HERE, 0]], NO_NODE, 0.0
    for slot in range(len(costs)):
        if leads[slot] > (0.0 if lead > 0 else lead + 1e-12):
            added = costs[slot] - costs[slots[HERE, unsigned(forest.owners[slot])]]
            merit = -added if lead > 0 else (min(leads[slot], 0.0) - lead + 1e-12) / max(added, 1e-200)
            if merit > most and added < room:
                best, most = slot, merit
    return best


@inlined
def _drawn(state: int) -> int:
    """The next of a fixed series of random numbers below 2**31."""
    return state * 48271 % 2147483647


@kernel(lambda seconds, *_: seconds, compile_seconds=1.2, allocates=False)
def climb_to_goal(seconds: float, forest: Forest, climb: Climb, rounds: int, best: float) -> float:
    """The least cost found, if it is below `best`; its slots are then the BEST. With one tree it is the optimum."""
    nodes, slots, costs, good = forest.nodes, climb.slots, climb.costs, climb.good
    features, at_home, is_found, state, steps = slots.shape[1], 0.0, False, 12345, 0
    for feature in range(features):
        slots[HERE, feature], at_home = slots[HOME, feature], at_home + costs[slots[HOME, feature]]
    for place in range(len(good)):
        steps = heed_interrupt(steps, QUICK_STEPS, 8)
        climb.leaf_costs[place] = cost = at_home + _enter(nodes, good[place], climb)
        if rounds == 0 and cost < best:
            best = cost
            for feature in range(features):
                slots[BEST, feature] = slots[HERE, feature]
        node = nodes[good[place], PARENT]
        while node != NO_NODE:
            slots[HERE, nodes[node, FEATURE]], node = slots[HOME, nodes[node, FEATURE]], nodes[node, PARENT]

    for turn in range(rounds):
        state = _drawn(state)
        from_best, jumps = is_found and state % 10 < 7, int(turn > 0 and state // 10 % 10 < 7)
        for feature in range(features):
            state = _drawn(state)
            slots[HERE, feature] = slots[BEST if from_best and state % 10 < 6 else HOME, feature]
        spare_jumps = 0 if is_found else 8
        for _ in range(MOST_STEPS):
            steps = heed_interrupt(steps, QUICK_STEPS, len(costs) // 8 + 8 * len(forest.roots))
            if jumps and len(good):
                chosen = 0
                for attempt in range(8):  # a leaf that is near enough, if one turns up, or else the nearest seen
                    state = _drawn(state)
                    if attempt == 0 or climb.leaf_costs[state % len(good)] < climb.leaf_costs[chosen]:
                        chosen = state % len(good)
                    if climb.leaf_costs[chosen] < best:
                        break
                _enter(nodes, good[chosen], climb)
            _scan(forest, climb)
            cost, jumps = 0.0, 0
            for feature in range(features):
                cost += costs[slots[HERE, feature]]
            is_there = climb.leads[slots[HERE, 0]] > 0
            if is_there and cost < best:
                best, is_found = cost, True
                for feature in range(features):
                    slots[BEST, feature] = slots[HERE, feature]
            move = _best_move(forest, climb, np.inf if is_there else OVERSHOOT * best - cost)
            if move != NO_NODE:
                slots[HERE, forest.owners[move]] = move
            elif is_there or spare_jumps == 0 or cost > best:
                break
            else:  # no single change helps
                jumps, spare_jumps = 1, spare_jumps - 1
    return best

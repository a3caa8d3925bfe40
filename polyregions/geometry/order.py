"""The order in which planes enter the envelope: random enough to bound the work, local enough for short walks."""

import math

import numpy as np

from ..basics.arrays import Floats, Ints
from ..basics.compiling import QUICK_STEPS, counting, filled, heed_interrupt, inlined, jitable
from .box import Box
from .exact import C_LOW, A, B, C

ROUND_BITS = 3  # each round has 2**3 times the planes of the one before
FEW = 12  # this many neighbours may come in any order
MOST_STRIPS = 128


@jitable
def insertion_order(planes: Floats, box: Box) -> Ints:
    """Rounds of growing random samples, each in spatial order of its slopes. Equal planes keep their order."""
    count = len(planes)
    if count <= FEW:
        return counting(count)
    rounds = 1 + int(math.log2(count / FEW)) // ROUND_BITS
    by_slope = _spatial_order(planes, box)
    keys = np.empty(count, np.int32)
    for position in range(count):
        heed_interrupt(position, QUICK_STEPS)
        keys[position] = _round_of(planes, by_slope[position], rounds)
    _sort_by_key(by_slope, keys, rounds)
    return by_slope


@inlined
def _round_of(planes: Floats, plane: int, rounds: int) -> int:
    """A hash of the values and not of the index, so that equal planes share a round and the first one stays."""
    mixed = np.uint64(0)
    for value in (planes[plane, A], planes[plane, B], planes[plane, C] + planes[plane, C_LOW]):
        mixed = (mixed ^ np.float64(value + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    mixed *= np.uint64(0xD6E8FEB86659FD93)
    number = 0
    for later in range(1, rounds):
        number += mixed >> np.uint64(64 - ROUND_BITS * later) != 0
    return number


@jitable
def _sort_by_key(items: Ints, keys: Ints, key_count: int) -> Ints:
    """A stable counting sort in place. Returns where each key's run ends."""
    ends = filled(key_count + 1, 0, np.int32)
    for key in keys:
        ends[key + 1] += 1
    for key in range(key_count):
        ends[key + 1] += ends[key]
    unsorted = items.copy()
    for position in range(len(items)):
        heed_interrupt(position, QUICK_STEPS)
        items[ends[keys[position]]] = unsorted[position]
        ends[keys[position]] += 1
    return ends


@jitable
def _spatial_order(planes: Floats, box: Box) -> Ints:
    """Snake through a grid over the slopes, and through a finer grid wherever a bucket is crowded."""
    order = counting(len(planes))
    stretch, steps = 0.0, 0
    pending = [(0, len(planes))]
    while pending:
        start, stop = pending.pop()
        members = order[start:stop]
        a_min = b_min = np.inf
        a_max = b_max = -np.inf
        for plane in members:
            a_min, a_max = min(a_min, planes[plane, A]), max(a_max, planes[plane, A])
            b_min, b_max = min(b_min, planes[plane, B]), max(b_max, planes[plane, B])
        a_range, b_range = np.float64(a_max - a_min), np.float64(b_max - b_min)
        if stretch == 0:
            # Buckets should be square in units where the regions are round, whatever the units of x and y.
            stretch = np.sqrt((box[1] - box[0]) / a_range * (b_range / (box[3] - box[2])))
            stretch = stretch if 0 < stretch < np.inf else 1.0
        buckets = min(len(members) // 2, MOST_STRIPS**2)
        ideal = np.sqrt(buckets * stretch * (a_range / b_range))
        columns = int(max(ideal, 1.0)) if ideal < buckets else buckets
        rows = buckets // columns

        keys = np.empty(len(members), np.int32)
        for position, plane in enumerate(members):
            steps = heed_interrupt(steps, QUICK_STEPS)
            column = _bucket((planes[plane, A] - a_min) / a_range, columns)
            row = _bucket((planes[plane, B] - b_min) / b_range, rows)
            keys[position] = row * columns + (columns - 1 - column if row & 1 else column)
        first = 0
        for last in _sort_by_key(members, keys, rows * columns)[:-1]:
            if FEW < last - first < len(members):
                pending.append((start + first, start + last))
            first = last
    return order


@inlined
def _bucket(fraction: float, buckets: int) -> int:
    return min(int(fraction * buckets), buckets - 1) if fraction > 0 else 0  # an empty range gives NaN

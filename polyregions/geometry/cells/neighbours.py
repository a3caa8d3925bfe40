"""The cells of a vote among the k nearest sites, depth first.

Each cell knows the votes of the sites that are among the k all over it, and keeps the candidates for the other places.
The candidates that have those places at its middle are its holders, and the others its challengers. Once no
change of places can alter the outcome, the cell is finished. Until then it is halved while it has many candidates, and
cut where a challenger draws level with a holder after that.
"""

import math
from typing import NamedTuple

import numpy as np

from ...basics.arrays import Floats, Ints
from ...basics.compiling import QUICK_STEPS, heed_interrupt, inlined, kernel
from ...forms.planar import Sites
from ..exact import NO_PLACE, Row
from ..predicates import Point, recentred
from .bounds import NOISE
from .mesh import NO_CELL, OVERFLOWED, OWNER, TIED, A, B, C, Function, Mesh, MeshArrays, load_corners, split_cell
from .ties import ALONE, twins_of
from .tiles import OFFSET, Judge, cut_in_tiles, in_one_step, seams

OWN, TWINS = range(2)  # the columns of tags: a site's class, and its group if other classes are level with it
START, END, PLACES, STALLS = range(4)  # the columns of frames
CELL, DEPTH = range(2)  # the columns of waiting cells
FLOOR, CEILING = range(2)  # the columns of limits
FEW = 12  # candidates, for a cell to be cut by them
MOST_STALLS = 6  # halvings in a row that leave nearly all candidates, as around a point that is equally far from many
WORTH_TILING = 25_000  # sites times k


class Stack(NamedTuple):
    """Frame 0 holds all sites. Each later one holds the candidates of one cell."""

    candidates: Ints  # (room,)
    frames: Ints  # (depth, 4): where its candidates lie, how many places are left, and the halvings that gained nothing
    votes: Floats  # (depth, classes): of the bias and the sites that are sure of their place
    waiting: Ints  # (depth + 1, 2)
    at_middle: Floats  # (sites,): the scores of the present candidates
    corners: Floats  # (room, 2): of the present cell, from the origin
    limits: Floats  # (room, 2): at each corner, the holders' least score and the challengers' greatest
    counts: Ints  # (classes, 2): the candidates of each class, and the holders among them
    sides: Ints  # (sites, 2): for each group of twins, the last cell in which it had a holder, and a challenger


def cut_neighbours(mesh: Mesh, sites: Sites, judge: Judge | None) -> None:
    x_min, x_max, y_min, y_max = mesh.box
    origin = (x_min + x_max) / 2, (y_min + y_max) / 2
    twins, equals = twins_of(sites)
    a, b, c, c_low = sites.rows[equals].T
    moved = recentred(Row(a, b, c, c_low, 1.0, NO_PLACE), origin)[0]
    rows = np.column_stack([a, b, moved.c + moved.c_low])
    noise = NOISE * (abs(rows) @ [(x_max - x_min) / 2, (y_max - y_min) / 2, 1])
    rows, tags = np.column_stack([rows, noise]), np.stack([sites.owners, twins], axis=1, dtype=np.int64)
    seconds = 4e-4 * len(rows) * sites.k**0.5

    def cut(part: Mesh, share: float) -> None:
        room = 16
        while not cut_by_sites(
            seconds * share, rows, tags, origin, mesh.slack, _new_stack(sites, room, part), part.arrays
        ):
            part.clear()
            room *= 4
        part.check()

    cut_by_sites.expect(seconds)
    side = 1 + int(min(math.sqrt(len(rows) * sites.k / WORTH_TILING), 7))
    cut_in_tiles(mesh, *seams(mesh.box, side), lambda: in_one_step(cut), judge)


def _new_stack(sites: Sites, room: int, mesh: Mesh) -> Stack:
    count, classes, depth, corners = len(sites.rows), len(sites.bias), 16 * room, len(mesh.arrays.vertices)
    stack = Stack(
        np.empty(room * count + 2**12, np.int64),
        np.empty((depth, 4), np.int64),
        np.empty((depth, classes)),
        np.empty((depth + 1, 2), np.int64),
        np.empty(count),
        np.empty((corners, 2)),
        np.empty((corners, 2)),
        np.empty((classes, 2), np.int64),
        np.zeros((count, 2), np.int64),
    )
    stack.candidates[:count], stack.frames[0], stack.votes[0] = np.arange(count), (0, count, sites.k, 0), sites.bias
    return stack


@kernel(lambda seconds, *_: seconds, compile_seconds=1.8, allocates=False)
def cut_by_sites(
    seconds: float, rows: Floats, tags: Ints, origin: Point, slack: Point, stack: Stack, arrays: MeshArrays
) -> bool:
    """Rows are (a, b, c, noise). False if the stack was too small. `seconds` is what it would take interpreted."""
    frames, waiting = stack.frames, stack.waiting
    waiting[0, CELL], waiting[0, DEPTH], top, steps, visit = 0, 1, 1, 0, 0
    while top and not arrays.counts[OVERFLOWED]:
        top, visit = top - 1, visit + 1
        cell, depth = int(waiting[top, CELL]), int(waiting[top, DEPTH])
        before = frames[depth - 1, END] - frames[depth - 1, START]
        if depth == len(frames) or frames[depth - 1, END] + before > len(stack.candidates):
            return False
        steps = heed_interrupt(steps, QUICK_STEPS, before + 8)
        corners = load_corners(arrays, cell, origin, stack.corners)
        _choose_holders(rows, stack, corners, depth)
        is_tied = _keep_candidates(rows, tags, stack, corners, depth, visit)
        is_settled, winner = _outcome(tags, stack, depth)

        left = frames[depth, END] - frames[depth, START]
        stalls = frames[depth - 1, STALLS]
        frames[depth, STALLS] = stalls + 1 if left > 0.9 * before or stalls >= MOST_STALLS else 0
        function = 0.0, 0.0, 0.0, 0.0
        if not is_settled:
            if left > FEW and stalls < MOST_STALLS:
                function = _halving(rows, stack, corners, depth, slack)
            else:
                function = _best_bisector(rows, tags, stack, corners, depth, slack)
        if function[A] == 0 and function[B] == 0:
            arrays.cells[cell, OWNER] = TIED if is_tied and not is_settled else winner
            continue
        for part in split_cell(arrays, cell, function, origin, False):
            if part != NO_CELL:
                waiting[top, CELL], waiting[top, DEPTH], top = part, depth + 1, top + 1
    return True


@inlined
def _choose_holders(rows: Floats, stack: Stack, corners: int, depth: int) -> None:
    """Copy the candidates to this frame, with those that score highest at the cell's middle in front (quickselect)."""
    candidates, frames, scores = stack.candidates, stack.frames, stack.at_middle
    x = y = 0.0
    for corner in range(corners):
        x, y = x + stack.corners[corner, 0], y + stack.corners[corner, 1]
    x, y, start = x / corners, y / corners, frames[depth - 1, END]
    count = start - frames[depth - 1, START]
    for place in range(count):
        site = candidates[start - count + place]
        candidates[start + place], scores[place] = site, rows[site, A] * x + rows[site, B] * y + rows[site, C]
    first, last, cut = 0, count - 1, frames[depth - 1, PLACES] - 1
    while first < last:
        pivot, low, high = scores[(first + last) // 2], first, last
        while low <= high:
            while scores[low] > pivot:
                low += 1
            while scores[high] < pivot:
                high -= 1
            if low <= high:
                scores[low], scores[high] = scores[high], scores[low]
                candidates[start + low], candidates[start + high] = candidates[start + high], candidates[start + low]
                low, high = low + 1, high - 1
        first, last = (low if high < cut else first), (high if cut < low else last)
    frames[depth, START], frames[depth, END], frames[depth, PLACES] = start, start + count, cut + 1


@inlined
def _keep_candidates(rows: Floats, tags: Ints, stack: Stack, corners: int, depth: int, visit: int) -> bool:
    """Count the holders that no challenger can beat, and drop the challengers that can beat no holder.

    Twins that hold some of the places and not all stay candidates. Returns whether there are any.
    """
    candidates, frames, limits, sides = stack.candidates, stack.frames, stack.limits, stack.sides
    start, end, points = frames[depth, START], frames[depth, END], stack.corners
    middle = start + frames[depth, PLACES]
    for corner in range(corners):
        x, y, floor = points[corner, 0], points[corner, 1], np.inf
        for place in range(start, middle):
            site = candidates[place]
            score = rows[site, A] * x + rows[site, B] * y + rows[site, C]
            floor = score if score < floor else floor
        limits[corner, FLOOR], limits[corner, CEILING] = floor, -np.inf
    for place in range(start, end):
        if tags[candidates[place], TWINS] != ALONE:
            sides[tags[candidates[place], TWINS], int(place >= middle)] = visit

    is_tied, kept = False, middle
    for place in range(middle, end):
        site = candidates[place]
        a, b, c, noise, may_gain = rows[site, A], rows[site, B], rows[site, C], rows[site, 3], False
        for corner in range(corners):
            score = a * points[corner, 0] + b * points[corner, 1] + c
            may_gain |= score - limits[corner, FLOOR] > noise
            if score > limits[corner, CEILING]:
                limits[corner, CEILING] = score
        is_twin = tags[site, TWINS] != ALONE and sides[tags[site, TWINS], 0] == visit
        if may_gain or is_twin:
            candidates[kept], kept, is_tied = site, kept + 1, is_tied or is_twin

    for each in range(stack.votes.shape[1]):
        stack.votes[depth, each] = stack.votes[depth - 1, each]
    first = middle
    for place in range(middle - 1, start - 1, -1):
        site = candidates[place]
        a, b, c, noise, may_lose = rows[site, A], rows[site, B], rows[site, C], rows[site, 3], False
        for corner in range(corners):
            may_lose |= limits[corner, CEILING] - (a * points[corner, 0] + b * points[corner, 1] + c) > noise
        if may_lose or (tags[site, TWINS] != ALONE and sides[tags[site, TWINS], 1] == visit):
            first -= 1
            candidates[first] = site
        else:
            stack.votes[depth, tags[site, OWN]] += 1
    frames[depth, START], frames[depth, END], frames[depth, PLACES] = first, kept, middle - first
    return is_tied


@inlined
def _outcome(tags: Ints, stack: Stack, depth: int) -> tuple[bool, int]:
    """Whether one class wins however the places are filled, and who wins at the middle. Ties go to the first."""
    votes, counts, frames = stack.votes, stack.counts, stack.frames
    start, end, places = frames[depth, START], frames[depth, END], frames[depth, PLACES]
    for each in range(len(counts)):
        counts[each, 0], counts[each, 1] = 0, 0
    for place in range(start, end):
        counts[tags[stack.candidates[place], OWN], 0] += 1
        counts[tags[stack.candidates[place], OWN], 1] += place < start + places
    winner = 0
    for each in range(len(counts)):
        if votes[depth, each] + counts[each, 1] > votes[depth, winner] + counts[winner, 1]:
            winner = each
    least = votes[depth, winner] + max(0, places - (end - start - counts[winner, 0]))
    for each in range(len(counts)):
        most = votes[depth, each] + min(places, counts[each, 0])
        if each != winner and (most > least or (most == least and each < winner)):
            return False, winner
    return True, winner


@inlined
def _halving(rows: Floats, stack: Stack, count: int, depth: int, slack: Point) -> Function:
    """Through the cell's middle, across the direction in which the candidates' scores spread most over it."""
    corners, start, end = stack.corners, stack.frames[depth, START], stack.frames[depth, END]
    x = y = mean_a = mean_b = 0.0
    for corner in range(count):
        x, y = x + corners[corner, 0] / count, y + corners[corner, 1] / count
    for place in range(start, end):
        mean_a, mean_b = mean_a + rows[stack.candidates[place], A], mean_b + rows[stack.candidates[place], B]
    mean_a, mean_b = mean_a / (end - start), mean_b / (end - start)
    aa = ab = bb = 0.0
    for place in range(start, end):
        a, b = rows[stack.candidates[place], A] - mean_a, rows[stack.candidates[place], B] - mean_b
        aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
    best, most = (0.0, 0.0, 0.0, 0.0), 0.0
    for corner in range(count):
        along_x, along_y = corners[corner, 0] - x, corners[corner, 1] - y
        a, b = aa * along_x + ab * along_y, ab * along_x + bb * along_y
        spread = a * along_x + b * along_y
        if spread > most:
            best, most = (a, b, -(a * x + b * y) - OFFSET * spread, 4 * (abs(a) * slack[0] + abs(b) * slack[1])), spread
    return best


@inlined
def _best_bisector(rows: Floats, tags: Ints, stack: Stack, corners: int, depth: int, slack: Point) -> Function:
    """The most central line on which a challenger draws level with a holder of another class. Zero if there is none."""
    candidates, start, end = stack.candidates, stack.frames[depth, START], stack.frames[depth, END]
    middle = start + stack.frames[depth, PLACES]
    best, most = (0.0, 0.0, 0.0, 0.0), 0.0
    for place in range(start, middle):
        holder = candidates[place]
        for other in range(middle, end):
            rival = candidates[other]
            if tags[holder, OWN] == tags[rival, OWN] and tags[holder, TWINS] == tags[rival, TWINS] == ALONE:
                continue
            a, b, c = (
                rows[rival, A] - rows[holder, A],
                rows[rival, B] - rows[holder, B],
                rows[rival, C] - rows[holder, C],
            )
            tolerance = rows[rival, 3] + rows[holder, 3] + 4 * (abs(a) * slack[0] + abs(b) * slack[1])
            low, high = np.inf, -np.inf
            for corner in range(corners):
                value = a * stack.corners[corner, 0] + b * stack.corners[corner, 1] + c
                low, high = value if value < low else low, value if value > high else high
            if high > tolerance and low < -tolerance and min(high, -low) > most * (high - low):
                best, most = (a, b, c, tolerance), min(high, -low) / (high - low)
    return best

"""The partition of a box by the largest of N affine scores."""

import numpy as np

from ..basics.arrays import Bools, Floats, Ints
from .assembly import assemble
from .box import FRAME, Box, grain
from .envelope import envelope
from .exact import TAILS, C
from .faces import Faces, cross
from .partition import Partition
from .repair import repair

SAMPLE = 64
WORTH_SIEVING = 4096
CHUNK = 4096


def linear_partition(planes: Floats, box: Box) -> Partition:
    """Rows (a, b, c, c_low) score a·x + b·y + c + c_low. Ties go to the first, and c = -inf never wins.

    Further columns are ever smaller terms of the constant, as `exact.py` describes.
    """
    partition, is_sound = rounded_partition(planes, box)
    if not is_sound and (is_sliver := _slivers(Faces.of(partition), box)).any() and not is_sliver.all():
        partition, is_sound = _envelope_of(planes, partition.winners[~is_sliver], box)
    return partition if is_sound else assemble(repair(Faces.of(partition), box))


def rounded_partition(planes: Floats, box: Box) -> tuple[Partition, bool]:
    """The winners' convex faces, and whether they are still a true partition now that their vertices are rounded."""
    return _envelope_of(planes, _contenders(planes, box), box)


def _slivers(faces: Faces, box: Box) -> Bools:
    """The faces that are no wider than rounding. Their classes would stand between the neighbours that one sees."""
    spokes = faces.spokes() / grain(box)
    areas = np.add.reduceat(np.append(cross(spokes[:-1], spokes[1:]), 0), faces.starts[:-1])
    return areas <= np.maximum.reduceat(abs(spokes).ravel(), 2 * faces.starts[:-1]) / 16


def _envelope_of(planes: Floats, contenders: Ints | None, box: Box) -> tuple[Partition, bool]:
    chosen = planes if contenders is None else planes[contenders]
    vertices, corners, across, starts, winners, sound = envelope(chosen, box, grain(box))
    if contenders is not None:
        across, winners = np.append(contenders, FRAME)[across], contenders[winners]
    one_each = np.arange(len(starts))
    return Partition(vertices, corners, across, starts, one_each, one_each, winners), sound


def _contenders(planes: Floats, box: Box) -> Ints | None:
    """The planes that are not proved to lose everywhere, or None for all."""
    alive: Ints | None = np.flatnonzero(planes[:, C] > -np.inf) if planes[:, C].min() == -np.inf else None
    # Sieving also spares a large head with few winners the wait for the compiler.
    enough = WORTH_SIEVING if envelope.compiled else 4 * SAMPLE
    rest = planes if alive is None else planes[alive]
    while len(rest) > enough:
        passed = _sieve(rest, box)
        if len(passed) > len(rest) // 2:
            break
        alive, rest = passed if alive is None else alive[passed], rest[passed]
    return alive


def _sieve(planes: Floats, box: Box) -> Ints:
    """Drop the planes that are below a sample's envelope at all its vertices, and so below it everywhere."""
    sample = planes[:: len(planes) // SAMPLE]
    top = envelope(np.ascontiguousarray(sample), box, grain(box))
    if len(top.winners) > SAMPLE // 2:
        return np.arange(len(planes))
    used = np.unique(top.corners)
    points = np.ones((len(used), 4))
    points[:, :2] = top.vertices[used]
    # Far more than the rounding of a score and the effect of a vertex's own error.
    slack = 1e-11 * np.array([max(-box[0], box[1]), max(-box[2], box[3]), 1, 1])
    passed = np.empty(len(planes), bool)
    with np.errstate(all="ignore"):  # an overflow gives NaN or infinite slack, and the plane passes
        leaders = sample[top.winners, :TAILS]
        floor = (points @ leaders.T).max(axis=1, keepdims=True) - (abs(leaders) @ slack).max() - 1e-300
        for start in range(0, len(planes), CHUNK):
            chunk = planes[start : start + CHUNK, :TAILS]
            passed[start : start + CHUNK] = ~((points @ chunk.T - floor).max(axis=0) + abs(chunk) @ slack < 0)
    return np.flatnonzero(passed) if np.isfinite(floor).all() else np.arange(len(planes))

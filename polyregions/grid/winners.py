"""The winner of linear scores at every pixel, without scoring the pixels.

Tiles are split until few classes can win in each. Along a row of such a tile, the candidates take over in the order of
their x slopes, each where it has crossed all those before it. Only those changes are written, and a running sum fills
in the rest.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from ..basics.progress import Advance
from .devices import allocate, chunk_values, index_type, tile_halvings

FEW = 8
SIZE_CLASSES = (1, 3, 5, FEW, *(FEW << power for power in range(1, 24)))
DIRECT = 16  # budgets of work on a single tile cost less than starting to split it
ROUNDING = 2.0**-51  # bounds the relative error of a crossing; the first class gets what lies within it


class Tiles(NamedTuple):
    top: Tensor  # the first row and column of each
    left: Tensor
    candidates: Tensor  # (tiles, most), in class order; a short list repeats its last
    height: int
    width: int

    def chunks(self, size: int) -> Iterator["Tiles"]:
        for top, left, candidates in zip(*(each.split(max(1, size)) for each in self[:3])):
            yield Tiles(top, left, candidates, self.height, self.width)


def linear_winners(planes: Tensor, x: Tensor, y: Tensor, advance: Advance) -> Tensor:
    """From planes with shape (4, classes), the winners with shape (len(y), len(x))."""
    device, pixels, dtype = x.device, len(x) * len(y), index_type(planes.shape[1])
    bits = 8 * dtype.itemsize
    lanes = 64 // bits
    # Pixels are summed a 64-bit word at a time. A change holds for the rest of its word, then for all of the next.
    masks = [sum(1 << bits * lane for lane in range(first, lanes)) for first in range(lanes)]
    rest_of_word = torch.tensor(masks, device=device)
    words = allocate((pixels // lanes + 2,), torch.int64, device).zero_()

    corner = torch.zeros(1, dtype=torch.int64, device=device)
    whole = Tiles(corner, corner, (planes[2] > -torch.inf).nonzero().T, len(y), len(x))
    undone = pixels
    for tiles in _simple_tiles(whole, planes, x, y):
        done = min(len(tiles.top) * tiles.height * tiles.width, undone)
        undone -= done
        advance(done)
        places, changes = _changes(tiles, planes, x, y)
        word = places >> (lanes.bit_length() - 1)
        at_once = changes * rest_of_word.take(places & (lanes - 1))
        words.scatter_add_(0, word, at_once)
        words[1:].scatter_add_(0, word, changes * masks[0] - at_once)
    return words.cumsum_(0).view(dtype)[:pixels].view(len(y), len(x))


def _simple_tiles(whole: Tiles, planes: Tensor, x: Tensor, y: Tensor) -> Iterator[Tiles]:
    """Tiles of one size and about as many candidates wait for each other, so that batches are large but bounded."""
    budget = 4 * chunk_values(x.device)
    waiting = {(whole.height, whole.width, whole.candidates.shape[1]): [whole]}
    while waiting:
        full = [key for key, batches in waiting.items() if sum(each.candidates.numel() for each in batches) > budget]
        tiles = _joined(waiting.pop(min(full) if full else max(waiting)))
        count, most = tiles.candidates.shape
        is_cheap = count * tiles.height * most**2 <= budget * (DIRECT if count == 1 else 1)
        if most <= FEW or (is_cheap and most <= 64):
            yield from tiles.chunks(budget // (tiles.height * most * 4))
            continue
        parents, *later = tiles.chunks(budget // (4 ** tile_halvings(x.device) * most))
        if later:
            waiting.setdefault((tiles.height, tiles.width, most), []).extend(later)
        for children in _split(parents, len(y), len(x)).chunks(budget // most):
            for limit, group in _grouped(children, _may_win(children, planes, x, y)):
                waiting.setdefault((group.height, group.width, limit), []).append(group)


def _joined(batches: list[Tiles]) -> Tiles:
    if len(batches) == 1:
        return batches[0]
    tops, lefts, lists, (height, *_), (width, *_) = zip(*batches)
    most = max(each.shape[1] for each in lists)
    padded = [torch.cat([each, each[:, -1:].expand(-1, most - each.shape[1])], 1) for each in lists]
    return Tiles(torch.cat(tops), torch.cat(lefts), torch.cat(padded), height, width)


def _split(tiles: Tiles, rows: int, columns: int) -> Tiles:
    """Divide the longer side, or both, into powers of two, which overhang only the grid's edge."""
    part = 1 << max((max(tiles.height, tiles.width) - 1).bit_length() - tile_halvings(tiles.top.device), 0)
    height, width = min(part, tiles.height), min(part, tiles.width)
    steps = [(down, across) for down in range(0, tiles.height, height) for across in range(0, tiles.width, width)]
    down, across = torch.tensor(steps, device=tiles.top.device).T
    top, left = tiles.top[:, None] + down, tiles.left[:, None] + across
    parent, child = ((top < rows) & (left < columns)).nonzero().T
    return Tiles(top[parent, child], left[parent, child], tiles.candidates[parent], height, width)


def _span(centres: Tensor, first: Tensor, size: int) -> tuple[Tensor, Tensor]:
    return centres[first][:, None], centres[(first + size - 1).clamp(max=len(centres) - 1)][:, None]


def _may_win(tiles: Tiles, planes: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Which candidates are not beaten all over their tile by the winner at its middle."""
    (x_low, x_high), (y_low, y_high) = _span(x, tiles.left, tiles.width), _span(y, tiles.top, tiles.height)
    a, b, c, c_low = (row.take(tiles.candidates) for row in planes)
    champion = (a * ((x_low + x_high) / 2) + b * ((y_low + y_high) / 2) + c).argmax(1, keepdim=True)
    place = torch.arange(a.shape[1], device=a.device)
    if tiles.height == tiles.width == 1:
        return place == champion
    for coefficient in (a, b, c, c_low):
        coefficient -= coefficient.gather(1, champion)
    along_x, along_y = torch.maximum(a * x_low, a * x_high), torch.maximum(b * y_low, b * y_high)
    gain = along_x + along_y + (c + c_low)
    may_tie = gain >= -ROUNDING * (along_x.abs() + along_y.abs())
    kept = torch.where(place <= champion, may_tie, gain > 0)
    kept[:, 1:] &= tiles.candidates[:, 1:] != tiles.candidates[:, :-1]
    return kept


def _grouped(tiles: Tiles, kept: Tensor) -> Iterator[tuple[int, Tiles]]:
    """Tiles with their kept candidates, in groups of about the same number."""
    counts, survivors = kept.sum(1), tiles.candidates[kept]
    starts = counts.cumsum(0) - counts
    size_class = torch.bucketize(counts, torch.tensor(SIZE_CLASSES, device=kept.device))
    for each in size_class.unique().tolist():
        (members,) = (size_class == each).nonzero(as_tuple=True)
        last = counts[members, None] - 1
        places = torch.minimum(torch.arange(int(last.max()) + 1, device=kept.device), last)
        candidates = survivors.take(starts[members, None] + places)
        yield SIZE_CLASSES[each], Tiles(tiles.top[members], tiles.left[members], candidates, tiles.height, tiles.width)


def _changes(tiles: Tiles, planes: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The flat pixels at which the winner's index changes, and by how much. Each row of a tile starts and ends at 0."""
    rows = tiles.top[:, None, None] + torch.arange(tiles.height, device=x.device)
    exists, rows = rows < len(y), rows.clamp(max=len(y) - 1)
    left = tiles.left[:, None, None]
    right = (left + tiles.width).clamp(max=len(x))
    classes = tiles.candidates.gather(1, planes[0].take(tiles.candidates).argsort(dim=1, stable=True))

    starts = torch.cat([left, right.expand(-1, classes.shape[1], -1)], 1).repeat(1, 1, tiles.height)
    if classes.shape[1] > 1:
        takeover = _takeovers(classes, planes, y.take(rows), x.abs().max().clamp(min=1e-100))
        starts[:, 1:-1] = _columns_beyond(takeover, x).clamp(left, right)
        for place in reversed(range(1, classes.shape[1] - 1)):  # a class that is overtaken before it starts never wins
            starts[:, place] = torch.minimum(starts[:, place], starts[:, place + 1])
    changes = torch.nn.functional.pad(classes, (1, 1)).diff(dim=1)[:, :, None] * exists
    return (starts + rows * len(x)).flatten(), changes.flatten()


def _takeovers(classes: Tensor, planes: Tensor, y: Tensor, reach: Tensor) -> Tensor:
    """For each class but the first and each row, the x beyond which it beats all classes before it."""
    a, b, c, c_low = (row[:, 1:, None] - row[:, None, :-1] for row in (plane.take(classes) for plane in planes))
    c = c + c_low
    # Scaled so that a level or equal pair crosses far outside the window, on the side that its sign or order says.
    size = (a.abs() * reach + b.abs() * y.abs().max().clamp(min=1e-100) + c.abs()).clamp(min=1e-300)
    a, b, c = (a / size).clamp(min=1e-150 / reach), b / size, c / size
    yields_ties = torch.where(classes[:, 1:, None] > classes[:, None, :-1], 1, -1).to(a.dtype)
    margin = yields_ties * ROUNDING
    terms = torch.stack([margin * c.abs() + yields_ties * 1e-100 - c, -b, margin * b.abs()], -1) / a[..., None]
    powers = torch.cat([torch.ones_like(y), y, y.abs()], 1)
    return torch.stack([(terms[:, place, : place + 1] @ powers).amax(1) for place in range(terms.shape[1])], 1)


def _columns_beyond(positions: Tensor, x: Tensor) -> Tensor:
    """The first column whose centre is at or beyond each position."""
    step = ((x[-1] - x[0]) / max(len(x) - 1, 1)).clamp(min=1e-300)
    nearest = ((positions - x[0]) / step).round_().clamp_(0, len(x) - 1).long()
    return nearest + (x.take(nearest) < positions)

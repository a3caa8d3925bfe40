"""Names that are written into a picture: inside regions, and along lines."""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from unicodedata import east_asian_width

import numpy as np
import shapely
from matplotlib.axes import Axes

from ..basics.arrays import Array, Floats, Ints
from .axes import AS_TYPED, ink, size_in_points

MOST_NAMES = 200
SIZE, SMALL = 8, 6  # in points
LEAST_AREA = 2 * SIZE**2
LEAST_LETTERS = 8  # of a name that is cut short
MOST_AVOIDED = 40  # of more points, some must be written over
MARK_RADIUS = 7


def _width(line: str) -> float:
    """In average letters."""
    return sum(1.7 if east_asian_width(letter) in "WF" else 1.15 if letter.isupper() else 1 for letter in line)


class Lettering(NamedTuple):
    text: str
    size: float = SIZE
    angle: float = 0  # in degrees

    def axes(self) -> Floats:
        """Its half width and half height, roughly, as two rows."""
        lines, (cos, sin) = self.text.split("\n"), (f(np.radians(self.angle)) for f in (np.cos, np.sin))
        half = 0.31 * max(1, *map(_width, lines)) * self.size, 0.6 * len(lines) * self.size
        return np.array([[cos, sin], [-sin, cos]]) * np.array(half)[:, None]


class Paper:
    """The Axes in typographic points, with what is already on them. Scales are ignored, so that edges stay straight."""

    def __init__(self, ax: Axes, points: Floats) -> None:
        low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
        self.ax, self.low, self.scale = ax, low, size_in_points(ax) / (high - low)
        self.points: Any = shapely.points(self.placed(points))
        self.taken = []
        if (legend := ax.get_legend()) is not None:
            corners = (legend.get_window_extent().get_points() - ax.bbox.min) * 72 / ax.figure.dpi
            self.taken.append(shapely.box(*corners.ravel()))

    def placed(self, points: Floats) -> Floats:
        return (points - self.low) * self.scale

    def write(self, lettering: Lettering, spot: Floats, **look: Any) -> None:
        x, y = self.low + spot / self.scale
        look |= {"fontsize": lettering.size, "rotation": lettering.angle, "rotation_mode": "anchor", "clip_on": True}
        self.ax.text(x, y, lettering.text, ha="center", va="center", **look | AS_TYPED)


def name_regions(ax: Axes, regions: Array, classes: Ints, name_of: Callable[[int], str], points: Floats) -> None:
    """Each piece of a region that has room for its name, the largest first."""
    paper, (pieces, owners) = Paper(ax, points), shapely.get_parts(regions, return_index=True)
    marks: Any = shapely.buffer(paper.points, MARK_RADIUS, quad_segs=2) if len(points) <= MOST_AVOIDED else []
    taken = shapely.union_all([*paper.taken, *marks])
    areas = shapely.area(pieces) * abs(paper.scale.prod())
    for place in np.argsort(-areas)[: min(MOST_NAMES, np.count_nonzero(areas > LEAST_AREA))]:
        piece = shapely.simplify(shapely.transform(pieces[place], paper.placed), 0.5)
        free = piece.difference(taken) if piece.intersects(taken) else piece
        for lettering in _letterings(name_of(int(classes[owners[place]])), piece):
            if (spot := _room_for(lettering, free)) is not None:
                paper.write(lettering, spot, color=ink(ax))
                break


def _letterings(name: str, piece: shapely.Polygon) -> Iterator[Lettering]:
    """Ways to write a name, from the best on."""
    yield Lettering(name)
    sides = np.diff(shapely.get_coordinates(shapely.oriented_envelope(piece)), axis=0)
    angle = _upright_angle(sides[np.hypot(*sides.T).argmax()])
    wrapped = textwrap.fill(name, max(LEAST_LETTERS, int(1.6 * len(name) ** 0.5) + 4), break_long_words=False)
    for size in (SIZE, SMALL):
        yield from (Lettering(text, size, turn) for turn in (0, angle) for text in dict.fromkeys([name, wrapped]))
    letters = min(len(name), 100)
    while (letters := letters * 2 // 3) >= LEAST_LETTERS:
        yield from (Lettering(f"{name[:letters]}…", SMALL, turn) for turn in (0, angle))


def _upright_angle(step: Floats) -> float:
    return float(90 - (90 - np.degrees(np.arctan2(step[1], step[0]))) % 180)


def _room_for(lettering: Lettering, free: Any) -> Floats | None:
    """In units of half its size, a text fits about wherever a circle of radius 1.1 does."""
    axes = lettering.axes()
    if free.area < 4 * abs(np.linalg.det(axes)):
        return None
    shape = shapely.transform(free, lambda points: points @ np.linalg.inv(axes))
    radius = shapely.maximum_inscribed_circle(shape, shape.area**0.5 / 30)
    return np.array(radius.coords[0]) @ axes if radius.length >= 1.1 else None


def name_lines(ax: Axes, lines: Sequence[tuple[str, Floats, str]], points: Floats) -> None:
    """Each has a name, two ends and a colour. The name goes where it covers the fewest points and lines."""
    paper = Paper(ax, points)
    drawn = shapely.STRtree([shapely.LineString(paper.placed(ends)) for _, ends, _ in lines])
    data = shapely.STRtree(paper.points)
    frame, shares = shapely.box(0, 0, *size_in_points(ax)), np.linspace(0.05, 0.95, 19)
    # Short lines have the fewest places to choose from.
    for name, ends, colour in sorted(lines, key=lambda line: math.dist(*paper.placed(line[1]))):
        start, end = paper.placed(ends)
        lettering = Lettering(name, SIZE, _upright_angle(end - start))
        spots = start + shares[:, None] * (end - start)
        boxes = shapely.polygons(
            spots[:, None] + 1.15 * np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) @ lettering.axes()
        )
        is_blocked = ~shapely.contains(frame, boxes) | shapely.intersects(boxes, shapely.union_all(paper.taken))
        crossed, covered = (
            np.bincount(tree.query(boxes, "dwithin", 4)[0], minlength=len(boxes)) for tree in (drawn, data)
        )
        best = np.argmin(1e9 * is_blocked + 3 * crossed + covered + abs(shares - 0.8))
        if not is_blocked[best]:
            paper.taken.append(boxes[best])
            box = {"facecolor": "white", "alpha": 0.85, "linewidth": 0, "boxstyle": "round,pad=0.15"}
            paper.write(lettering, spots[best], color=colour, bbox=box)

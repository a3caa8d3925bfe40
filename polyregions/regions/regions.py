"""The result: what each class wins, and where classes meet."""

import math
from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from ..basics.arrays import Array, Floats, Ints, as_points
from ..basics.bulk import collector_paused
from ..basics.classes import Classes, Label, abridged
from ..geometry.box import FRAME, grain, slack
from ..geometry.overlay import overlaid
from ..geometry.partition import Partition
from ..geometry.search import EdgeTree, edge_tree, locate, nearest, visiting_order
from ..space.slice import Slice
from ..space.tables import as_scale
from ..space.window import Window, window_of
from .junctions import Junctions
from .nearest import NearestBoundary, just_beyond, labels_beyond
from .pairs import GeometryByPair

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Layer = bool | dict[str, Any]  # of a picture: off, on, or on with matplotlib's options

NO_REGION = shapely.Polygon()
MOST_LISTED_PAIRS = 10_000  # of an overlay; of more, only those that occur are its classes
MOST_SHOWN_UNASKED = 100_000


class Regions(Mapping[Label, Any]):
    """A read-only mapping from each winning label to its shapely ``Polygon`` or ``MultiPolygon``.

    >>> import polyregions as pr
    >>> regions = pr.decision_regions(([[-1, 0], [0, 0], [1, 0]], [0, -1, 0]), ((-1, 1), (-1, 1)), labels=list("abc"))
    >>> list(regions), regions["a"].area, regions.boundaries["c", "a"].length
    (['a', 'c'], 2.0, 2.0)

    A class that wins nowhere is not in the mapping, and looks up as an empty polygon.

    >>> "b" in regions, regions["b"].is_empty
    (False, True)

    Attributes
    ----------
    window : Window
    exact : bool
        Whether the regions were computed from the model's parameters. If not, the repr says why.
    """

    def __init__(
        self,
        partition: Partition,
        classes: Classes,
        plane: Slice,
        how_traced: str | None = None,
        is_clipped: bool = False,
    ) -> None:
        self._partition, self._classes, self._how_traced = partition, classes, how_traced
        self._plane, self._is_clipped = plane, is_clipped
        self.exact = how_traced is None

    @property
    def window(self) -> Window:
        return window_of(self._plane)

    @cached_property
    def classes(self) -> tuple[Label, ...]:
        """All the labels, in score order."""
        return tuple(self._classes.labels)

    @cached_property
    def winners(self) -> tuple[Label, ...]:
        """The labels that win somewhere, in score order."""
        return tuple(self._classes.take(self._partition.winners).tolist())

    @property
    def polygons(self) -> Array:
        """The winners' geometries, in a new numpy array for shapely's vectorised functions."""
        return self._polygons.copy()  # shapely 2.1 refuses a read-only array

    @cached_property
    @collector_paused()
    def _polygons(self) -> Array:
        return self._partition.polygons()

    @cached_property
    @collector_paused()
    def boundaries(self) -> GeometryByPair:
        """The line between each pair of labels whose regions touch along one."""
        return GeometryByPair(self._classes, *self._partition.boundaries())

    @cached_property
    def junctions(self) -> Junctions:
        """The ``(point, labels)`` at which three or more regions meet."""
        return Junctions(self._classes, *self._partition.junctions())

    def label_at(self, points: Any) -> Array:
        """The label at each of (n, 2) points in window coordinates. A point on a boundary goes to the first class.

        Returns
        -------
        array of n labels

        Raises
        ------
        ValueError
            If a point lies outside the window, or outside the shape that the regions were clipped to.
        """
        points, places = self._inside(points)
        return self._classes.take(self._locate(points)[places])

    def nearest_boundary(self, points: Any, *, scale: Any = None) -> NearestBoundary:
        """The nearest boundary to each of (n, 2) points in window coordinates.

        `scale` gives the unit of each axis. The frame is no boundary.

        Returns
        -------
        NearestBoundary
            For each point, the ``.distance``, a ``.point`` just beyond the boundary, the ``.label`` that `label_at`
            gives there, and ``.exact``. With no boundary, the distance is infinite.

        Raises
        ------
        ValueError
            If a point lies outside the window, or outside the shape that the regions were clipped to.
        """
        (points, places), units = self._inside(points), as_scale(scale, 2, self.window.names)
        size = (np.ptp([self.window.xlim, self.window.ylim], axis=1) / units).max()  # keeps the squares in range
        stretch_x, stretch_y = (1 / (units * size)).tolist()
        room = float(np.dot(grain(self._plane.box), (stretch_x, stretch_y)))
        own = self._locate(points)
        found = nearest(points, own, (stretch_x, stretch_y), math.inf if self._is_clipped else room, *self._edge_tree)
        feet, beyond = just_beyond(self._edge_tree, found, own, self._plane.box, self._classes_at)
        labels, is_exact = labels_beyond(self._classes, beyond[places]), np.full(len(points), self.exact)
        return NearestBoundary(found.distances[places] * size, feet.take(places, axis=0), labels, is_exact)

    def overlay(self, other: "Regions") -> "Regions":
        """Where this result and another on the same window agree and differ.

        >>> import polyregions as pr
        >>> old, new = (pr.decision_regions(([[1, 0]], [-cut]), ((0, 1), (0, 1))) for cut in (0.25, 0.75))
        >>> {pair: region.area for pair, region in old.overlay(new).items()}
        {(0, 0): 0.25, (1, 0): 0.5, (1, 1): 0.25}

        Returns
        -------
        Regions
            Labelled ``(mine, theirs)``. Its picture shows the agreement pale and the changes hatched.

        Raises
        ------
        ValueError
            If the windows differ.
        """
        if not isinstance(other, Regions):
            raise TypeError(f"overlay takes other Regions, but got {type(other).__name__}. For a shape, use clip.")
        if not self._plane.has_inputs_of(other._plane):
            raise ValueError(
                f"The windows must be the same, but are {self.window} and {other.window}, or lie on different planes. "
                "Compute both results on one window."
            )
        count, found = len(other._classes), []

        def pairs_at(points: Floats) -> Ints:
            mine, theirs = self._classes_at(points), other._classes_at(points)
            is_inside, keys = np.minimum(mine, theirs) != FRAME, mine.astype(np.int64) * count + theirs
            every = len(self._classes) * count
            found.append(np.arange(every) if every <= MOST_LISTED_PAIRS else np.unique(keys[is_inside]))
            return np.where(is_inside, found[0].searchsorted(keys), FRAME)

        partition = overlaid([each._partition.edges().segments() for each in (self, other)], self._plane.box, pairs_at)
        if partition is None:
            raise ValueError("The two results were clipped to shapes that do not overlap.")
        pairs = list(
            zip(self._classes.take(found[0] // count).tolist(), other._classes.take(found[0] % count).tolist())
        )
        how, is_clipped = self._how_traced or other._how_traced, self._is_clipped or other._is_clipped
        return Overlay(partition, Classes(len(pairs), pairs), self._plane, how, is_clipped)

    def clip(self, shape: Any) -> "Regions":
        """The regions within a shapely polygon or multipolygon, in window coordinates. Its outline is no boundary.

        >>> import polyregions as pr
        >>> regions = pr.decision_regions(([[1, 0]], [-1]), ((0, 4), (0, 4)))
        >>> regions.clip(shapely.Polygon([(0, 0), (2, 0), (0, 2)]))[1].area
        0.5

        Returns
        -------
        Regions

        Raises
        ------
        ValueError
            If the shape is not valid, or covers none of the regions.
        """
        if not isinstance(shape, shapely.Polygon | shapely.MultiPolygon):
            raise TypeError(f"clip takes a shapely Polygon or MultiPolygon, but got {type(shape).__name__}.")
        if not shape.is_valid:
            raise ValueError(f"The shape is not valid: {shapely.is_valid_reason(shape)}. See shapely.make_valid.")
        box = self._plane.box
        rings = shapely.get_rings(shapely.get_parts(shapely.intersection(shape, shapely.box(*box[::2], *box[1::2]))))
        corners, ring = shapely.get_coordinates(rings, return_index=True)
        outline = np.stack([corners[:-1], corners[1:]], axis=1)[ring[:-1] == ring[1:]]

        def classes_at(points: Floats) -> Ints:
            return np.where(shapely.contains_xy(shape, points), self._classes_at(points), FRAME)

        if (partition := overlaid([self._partition.edges().segments(), outline], box, classes_at)) is None:
            raise ValueError(f"The shape, with the bounds {shape.bounds}, covers none of the regions in {self.window}.")
        return type(self)(partition, self._classes, self._plane, self._how_traced, True)

    def plot(
        self,
        X: Any = None,
        y: Any = None,
        *,
        ax: "Axes | None" = None,
        colors: Any = None,
        names: Any = None,
        fill: Layer = True,
        boundaries: Layer = True,
        points: Layer = True,
        legend: Layer = True,
        caption: bool = True,
        highlight: Any = None,
        predicted: Any = None,
        within: Any = None,
    ) -> "Axes":
        """Draw the regions on the given Axes, or the current one, and return it.

        Parameters
        ----------
        X, y : inputs and their labels, optional
            The inputs are projected onto the window's plane.
        colors : list in class order, dict by label, or colormap
        names : list in class order, or dict by label
            What to show in place of the labels.
        fill, boundaries, points, legend : bool or dict
            Switch a layer, or give matplotlib's options for its ``PolyCollection``, ``LineCollection``, ``scatter``
            or ``legend``. With many classes, names inside the regions stand in for the legend.
        caption : bool
            Whether to say, above the picture, which slice it shows.
        highlight : mask, indices or inputs, optional
            The points to ring.
        predicted : labels, optional
            The model's answers for X. Points where they differ from y are marked as misclassified.
        within : distance, or dict from feature to distance, optional
            Leave out the points that lie farther from the plane.

        Returns
        -------
        matplotlib Axes

        Raises
        ------
        ValueError
            If X does not have the window's features, if y, `colors` or `names` has the wrong length, or if the Axes are
            polar or 3D.
        """
        from ..plot.overlay import draw_overlay, sides_of
        from ..plot.picture import Picture
        from ..plot.samples import read_samples

        regions, pairs = sides_of(self) if isinstance(self, Overlay) else (self, None)
        samples = read_samples(self._plane, regions._classes, X, y, highlight, predicted, within)
        picture, layers = (
            Picture(regions, samples, ax, colors, names, "" if caption else None),
            (fill, boundaries, points, legend),
        )
        return picture.draw(*layers) if pairs is None else draw_overlay(self, picture, pairs, *layers)

    def _repr_png_(self) -> bytes | None:
        from ..plot.picture import as_png

        return as_png(self.plot) if len(self) <= MOST_SHOWN_UNASKED else None

    @property
    @collector_paused()
    def __geo_interface__(self) -> dict[str, Any]:
        """A GeoJSON FeatureCollection with one feature a region, and its label among the properties."""
        features = [
            {
                "type": "Feature",
                "properties": {"label": label if isinstance(label, str | int | float | None) else str(label)},
                "geometry": geometry,
            }
            for label, geometry in zip(self.winners, self._partition.geojson())
        ]
        return {"type": "FeatureCollection", "features": features}

    def __getitem__(self, label: Label) -> Any:
        place = self._place(self._classes.index(label))
        return NO_REGION if place is None else self._polygons[place]

    def __contains__(self, label: object) -> bool:
        index = self._classes.find(label)
        return index is not None and self._place(index) is not None

    @collector_paused()
    def items(self) -> ItemsView[Label, Any]:
        return dict(zip(self.winners, self._polygons)).items()

    def values(self) -> ValuesView[Any]:
        return dict(self.items()).values()

    def get(self, label: Label, default: Any = None) -> Any:
        return self[label] if label in self else default

    def __iter__(self) -> Iterator[Label]:
        return iter(self.winners)

    def __len__(self) -> int:
        return len(self._partition.winners)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._partition, self._classes, self._plane, self._how_traced, self._is_clipped)

    def __repr__(self) -> str:
        return (
            f"<Regions: {len(self):,} of {len(self._classes):,} classes win ({abridged(self.winners)}) "
            f"in {'a part of ' * self._is_clipped}{self.window}; {self._how_traced or 'exact'}>"
        )

    def _place(self, index: int) -> int | None:
        winners = self._partition.winners
        place = int(winners.searchsorted(winners.dtype.type(index)))
        return place if place < len(winners) and winners[place] == index else None

    @cached_property
    def _edge_tree(self) -> EdgeTree:
        return edge_tree(self._partition.edges())

    def _classes_at(self, points: Floats) -> Ints:
        """FRAME outside the shape that the regions were clipped to, whose outline may have moved by a grain or two."""
        along_x, along_y = slack(self._plane.box)
        return locate(
            points, (12 * along_x, 12 * along_y) if self._is_clipped else (along_x, along_y), *self._edge_tree
        )

    def _locate(self, points: Floats) -> Ints:
        classes = self._classes_at(points)
        if self._is_clipped and len(strays := points[classes == FRAME]):
            raise ValueError(
                f"Points must lie in the shape that the regions were clipped to, but {len(strays):,} are outside, such "
                f"as {strays[0].tolist()}. Leave them out, or ask the regions before clipping."
            )
        return classes

    def _inside(self, points: Any) -> tuple[Floats, Ints]:
        """The points in the order that is quickest to search, and where each one has gone."""
        points = as_points(self._plane.coordinates(points))
        (x_min, x_max, y_min, y_max), (x_slack, y_slack) = self._plane.box, grain(self._plane.box)
        inside = np.empty((len(points), 2))
        points[:, 0].clip(x_min, x_max, out=inside[:, 0])
        points[:, 1].clip(y_min, y_max, out=inside[:, 1])
        moved = np.flatnonzero(points != inside) // 2
        strays = points[np.unique(moved[(abs(points[moved] - inside[moved]) > (x_slack, y_slack)).any(axis=1)])]
        if len(strays):
            raise ValueError(
                f"Points must lie in {self.window}, but {len(strays):,} are outside, such as {strays[0].tolist()}. "
                "Leave them out, or compute the regions on a larger window."
            )
        order, places = visiting_order(inside, self._plane.box), np.empty(len(inside), np.intp)
        places[order] = np.arange(len(order))
        return inside.take(order, axis=0), places


class Cells(Regions):
    """Regions whose labels only number them, so that their picture shows no names."""


class Overlay(Regions):
    """Regions whose labels are pairs of two results' labels, and whose picture shows where those differ."""

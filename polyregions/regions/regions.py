"""The result: what each class wins, and where classes meet."""

from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from ..basics.arrays import Array, Floats, Ints, as_points
from ..basics.bulk import collector_paused
from ..basics.classes import Classes, Label, abridged
from ..geometry.box import grain, slack
from ..geometry.partition import Partition
from ..geometry.search import EdgeTree, edge_tree, locate, nearest, visiting_order
from ..space.slice import Slice
from ..space.tables import as_scale
from ..space.window import Window, window_of
from .junctions import Junctions
from .nearest import NearestBoundary, labels_beyond
from .pairs import GeometryByPair

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Layer = bool | dict[str, Any]  # of a picture: off, on, or on with matplotlib's options

NO_REGION = shapely.Polygon()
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

    def __init__(self, partition: Partition, classes: Classes, plane: Slice, how_traced: str | None = None) -> None:
        self._partition, self._classes, self._how_traced = partition, classes, how_traced
        self._plane = plane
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
        """The label at each of (n, 2) points in window coordinates. A point on a boundary goes to the first class."""
        points, places = self._inside(points)
        return self._classes.take(self._locate(points)[places])

    def nearest_boundary(self, points: Any, *, scale: Any = None) -> NearestBoundary:
        """The ``.distance``, ``.point`` and ``.label`` beyond of the nearest boundary, for (n, 2) window coordinates.

        `scale` gives the unit of each axis. The window's frame is no boundary.
        """
        (points, places), units = self._inside(points), as_scale(scale, 2, self.window.names)
        size = (np.ptp([self.window.xlim, self.window.ylim], axis=1) / units).max()  # keeps the squares in range
        stretch_x, stretch_y = (1 / (units * size)).tolist()
        room = float(np.dot(grain(self._plane.box), (stretch_x, stretch_y)))
        own = self._locate(points)
        distances, feet, beyond = nearest(points, own, (stretch_x, stretch_y), room, *self._edge_tree)
        return NearestBoundary(
            distances[places] * size, feet.take(places, axis=0), labels_beyond(self._classes, beyond[places])
        )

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
        highlight : mask, indices or inputs, optional
            The points to ring.
        predicted : labels, optional
            The model's answers for X. Points where they differ from y are marked as misclassified.
        within : distance, or dict from feature to distance, optional
            Leave out the points that lie farther from the plane.
        """
        from ..plot.picture import Picture
        from ..plot.samples import read_samples

        samples = read_samples(self._plane, self._classes, X, y, highlight, predicted, within)
        return Picture(self, samples, ax, colors, names).draw(fill, boundaries, points, legend)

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
        return Regions, (self._partition, self._classes, self._plane, self._how_traced)

    def __repr__(self) -> str:
        return (
            f"<Regions: {len(self):,} of {len(self._classes):,} classes win ({abridged(self.winners)}) "
            f"in {self.window}; {self._how_traced or 'exact'}>"
        )

    def _place(self, index: int) -> int | None:
        winners = self._partition.winners
        place = int(winners.searchsorted(winners.dtype.type(index)))
        return place if place < len(winners) and winners[place] == index else None

    @cached_property
    def _edge_tree(self) -> EdgeTree:
        return edge_tree(self._partition.edges())

    def _locate(self, points: Floats) -> Ints:
        return locate(points, slack(self._plane.box), *self._edge_tree)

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

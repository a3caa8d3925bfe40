"""The one check behind every geometry test."""

import math
from itertools import pairwise

import numpy as np
import shapely


def resolution_of(window):
    """The share of the window below which features may vanish."""
    return max(max(1e-12, 8 * math.ulp(max(-low, high)) / (high - low)) for low, high in (window.xlim, window.ylim))


def check_partition(regions, shape=None):
    """Valid polygons that tile the window, or a shape, on shared vertices, with matching boundaries and junctions."""
    polygons = regions.polygons
    (x_min, x_max), (y_min, y_max) = regions.window.xlim, regions.window.ylim
    frame = shapely.box(x_min, y_min, x_max, y_max)
    assert len(polygons) == len(regions.winners) == len(set(regions.winners))
    assert shapely.is_valid(polygons).all(), shapely.is_valid_reason(polygons)
    assert not shapely.is_empty(polygons).any()
    assert shapely.coverage_is_valid(polygons)
    assert shape or tuple(shapely.total_bounds(polygons)) == frame.bounds
    frame, hair = frame & shape if shape else frame, 10 * resolution_of(regions.window) * frame.length
    assert math.isclose(shapely.area(polygons).sum(), frame.area, rel_tol=1e-9)

    # Bit for bit, each edge is walked once in each direction or lies on the frame.
    left_of, meeting = {}, {}
    for label, region in regions.items():
        for ring in shapely.get_rings(shapely.get_parts(region)):
            corners = list(map(tuple, shapely.get_coordinates(ring).tolist()))
            for edge in pairwise(corners):
                assert edge not in left_of
                left_of[edge] = label
                meeting.setdefault(edge[0], set()).add(label)
    shared = {}
    for (tail, head), label in left_of.items():
        if (head, tail) in left_of:
            shared.setdefault(frozenset([label, left_of[head, tail]]), set()).add(frozenset([tail, head]))
        elif shape:
            assert frame.boundary.distance(shapely.LineString([tail, head]).centroid) <= hair
        else:
            assert tail[0] == head[0] in (x_min, x_max) or tail[1] == head[1] in (y_min, y_max)

    assert set(map(frozenset, regions.boundaries)) == set(shared)
    for pair, boundary in regions.boundaries.items():
        lines = [list(map(tuple, shapely.get_coordinates(line).tolist())) for line in shapely.get_parts(boundary)]
        edges = [frozenset(edge) for line in lines for edge in pairwise(line)]
        assert len(edges) == len(set(edges))
        assert set(edges) == shared[frozenset(pair)]
    junctions = {(point.x, point.y): set(labels) for point, labels in regions.junctions}
    assert junctions == {vertex: labels for vertex, labels in meeting.items() if len(labels) >= 3}
    return regions


def areas(regions):
    """The area of every class, after the partition check."""
    check_partition(regions)
    return [regions[label].area for label in regions.classes]


def random_points(window, count=2000, seed=0):
    return np.random.default_rng(seed).uniform(*np.transpose([window.xlim, window.ylim]), size=(count, 2))

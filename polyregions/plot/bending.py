"""Collections whose straight edges bend with an axis that is not linear, whenever its scale is set."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import Collection, LineCollection, PolyCollection
from matplotlib.path import Path

from ..geometry.partition import split_runs

STEP = 4  # pixels or points
MOST_HALVINGS = 60  # a log axis is endless towards zero


class _Bending(Collection):
    def get_paths(self) -> Sequence[Path]:
        """matplotlib moves only the vertices, so halve the edges until they are short on the screen."""
        paths, ax = super().get_paths(), self.axes
        if not paths or ax is None or ax.transData.is_affine:
            return paths
        whole = Path.make_compound_path(*paths)
        vertices, codes = np.asarray(whole.vertices), np.asarray(whole.codes)
        starts = np.cumsum([0, *map(len, paths)])
        for _ in range(MOST_HALVINGS):
            lengths = abs(np.diff(ax.transData.transform(vertices).clip(*ax.bbox.get_points()), axis=0)).max(axis=1)
            heads = 1 + np.flatnonzero((lengths > STEP) & (codes[1:] != Path.MOVETO))
            if not len(heads):
                break
            vertices = np.insert(vertices, heads, (vertices[heads - 1] + vertices[heads]) / 2, axis=0)
            codes, starts = np.insert(codes, heads, Path.LINETO), starts + heads.searchsorted(starts)
        return list(map(Path, split_runs(vertices, starts), split_runs(codes, starts)))


class BendingPolygons(_Bending, PolyCollection):
    pass


class BendingLines(_Bending, LineCollection):
    pass

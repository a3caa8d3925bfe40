"""One colour, marker and display name for each class, shared by every layer of a picture."""

from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import Colormap, ListedColormap, to_rgba, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..basics.arrays import Floats, Ints
from ..basics.classes import Classes, Label
from ..geometry.partition import run_starts

# Three of Okabe and Ito's. The next seven, and then the last ten, are those whose fills on white lie farthest apart in
# CIEDE2000, in normal vision and, with less weight, in simulated protanopia, deuteranopia and tritanopia.
COLOURS = to_rgba_array([
    "#0072B2", "#E69F00", "#009E73", "#DD0077", "#6655FF", "#FF5522", "#333300", "#99FF66", "#FFAAEE", "#441144",
    "#8800CC", "#EEEE00", "#008800", "#990022", "#AA6666", "#00FF88", "#22EEFF", "#88AA55", "#000088", "#115555",
])  # fmt: skip
INK = "0.15"
ALERT = "#C40000"  # for mistakes and missed boundaries
FILL_ALPHA = 0.4
MARKERS = "os^DvPX*<>phd"
MOST_LEGEND_ROWS = 12  # of a model with more classes than colours


class Palette:
    """Styles follow the class index, so they stay the same in every window and epoch, unless `separate` must step in.

    Indices from ``len(classes)`` on stand for `strangers`: labels in the data that the model does not have.
    """

    def __init__(self, classes: Classes, strangers: list[Label], colors: Any, names: Any) -> None:
        self.classes, self.strangers = classes, strangers
        count = len(classes) + len(strangers)
        self.slots = np.arange(count) % len(COLOURS)
        self.table = COLOURS
        self.fixed: dict[int, Any] = {}
        self.is_crowded = self.repeats = count > len(COLOURS)
        if isinstance(colors, Mapping):
            self.fixed = {index: to_rgba(colour) for index, colour in self._by_index(colors).items()}
            for index, colour in self.fixed.items():  # a class whose own colour is taken gets the taker's
                is_taken = abs(COLOURS - colour).max(axis=1) < 0.1
                self.slots[is_taken[self.slots]] = self.slots[index]
        elif colors is not None:
            table = _colour_table(colors, len(classes))
            self.table, self.repeats = np.vstack([table, COLOURS]), len(table) < len(classes)
            self.slots[len(classes) :] += len(table)
            self.slots[: len(classes)] = np.arange(len(classes)) % len(table)
        self.choices = len(self.table) if self.table is COLOURS else len(self.table) - len(COLOURS)
        if names is not None and not isinstance(names, Mapping):
            if len(names) != len(classes):
                raise ValueError(
                    f"names has {len(names)} entries for {len(classes)} classes. Give one each, or a dict."
                )
            names = dict(zip(classes.labels, names))
        self.names = self._by_index(names or {})

    def _by_index(self, by_label: Mapping[Label, Any]) -> dict[int, Any]:
        found = {}
        for label, value in by_label.items():
            index = len(self.classes) + self.strangers.index(label) if label in self.strangers else None
            index = self.classes.find(label) if index is None else index
            if index is not None:
                found[index] = value
        if by_label and not found:
            self.classes.index(next(iter(by_label)))  # raises, and lists the labels
        return found

    def fits_legend(self, shown: Ints) -> bool:
        return not self.is_crowded or len(shown) <= MOST_LEGEND_ROWS

    def separate(self, shown: Ints, first: Ints, second: Ints) -> None:
        """Where colours must repeat, move the later of two neighbours, or of two legend entries, to a free one."""
        if not self.repeats:
            return
        if self.fits_legend(shown):
            first, second = (shown[side] for side in np.triu_indices(len(shown), 1))
        clashing = np.unique(np.maximum(first, second)[self.slots[first] == self.slots[second]])
        one, other = np.append(first, second), np.append(second, first)
        order = np.argsort(one)
        one, other = one[order], other[order]
        starts = run_starts(one)
        for index, run in zip(clashing.tolist(), one[starts[:-1]].searchsorted(clashing).tolist()):
            taken, slot = set(self.slots[other[starts[run] : starts[run + 1]]].tolist()), int(self.slots[index])
            free = ((slot + step) % self.choices for step in range(self.choices))
            self.slots[index] = next((each for each in free if each not in taken), slot)

    def colours(self, indices: Ints) -> Floats:
        colours = self.table[self.slots[indices]]
        for index, colour in self.fixed.items():
            colours[indices == index] = colour
        return colours

    def name(self, index: int) -> str:
        count = len(self.classes)
        label = self.classes.labels[index] if index < count else self.strangers[index - count]
        name = str(self.names.get(index, label))
        return repr(name) if name.isspace() else name  # such as a language model's token for a new line

    def patch_entries(self, shown: Ints, alpha: float) -> list[tuple[Artist, str]]:
        pairs = zip(shown.tolist(), self.colours(shown))
        return [(Patch(facecolor=colour, alpha=alpha, linewidth=0), self.name(index)) for index, colour in pairs]

    def marker_entries(self, shown: Ints, marker: Any) -> list[tuple[Artist, str]]:
        style: dict[str, Any] = {"linestyle": ""} | ({} if marker else {"markeredgecolor": INK, "markeredgewidth": 0.4})
        return [
            (Line2D([], [], color=colour, marker=marker or MARKERS[index % len(MARKERS)], **style), self.name(index))
            for index, colour in zip(shown.tolist(), self.colours(shown))
        ]


def _colour_table(colors: Any, count: int) -> Floats:
    if isinstance(colors, str) and colors in mpl.colormaps:
        colors = mpl.colormaps[colors]
    if isinstance(colors, ListedColormap) and colors.N <= 64:  # a list of separate colours, such as tab10
        return np.asarray(colors(np.arange(colors.N)))
    if isinstance(colors, Colormap):
        return np.asarray(colors(np.linspace(0, 1, count)))
    table = to_rgba_array(colors)
    if len(table) < min(count, len(COLOURS)):
        raise ValueError(f"colors has {len(table)} entries for {count} classes. Give one each, a dict or a colormap.")
    return table

"""The demo's figure: the book's lines, the true regions, and a model that the shortcut fails."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from ..basics.arrays import Floats, Ints
from ..basics.classes import Pair
from ..lines.lines import Line
from ..lines.shortcut import ShortcutReport

Panel = tuple[ShortcutReport, Floats, Ints]

BOOK_MARKERS = (("x", "k"), ("o", "b"), ("+", "k"))
BOOK_LINE_STYLES = ("-", ":", "-.")


def demo_figure(lines: Mapping[Pair, Line], species: Sequence[str], iris: Panel, harder: Panel) -> Figure:
    figure = Figure(figsize=(14, 4.6), layout="constrained")
    book, truth, failure = figure.subplots(1, 3)

    report, X, y = iris
    window = report.regions.window
    for index, (marker, colour) in enumerate(BOOK_MARKERS):
        book.scatter(X[y == index, 0], X[y == index, 1], 50, colour, marker=marker, label=f"{index} ({species[index]})")
    for ((first, second), line), style in zip(lines.items(), BOOK_LINE_STYLES):
        book.plot(window.xlim, line.y_at(window.xlim), linestyle=style, label=f"{first}_{second}")
    book.legend(loc="upper left", fontsize="small")

    report.plot(X, y, ax=truth)
    truth.set_title("Its true regions: the line 2_0 is a phantom")
    book.set(xlim=window.xlim, ylim=window.ylim, xlabel=truth.get_xlabel(), ylabel=truth.get_ylabel())
    book.set_title("The book's figure: three whole lines")

    report, X, y = harder
    report.plot(X, y, ax=failure, legend={"loc": "upper left", "bbox_to_anchor": (1, 1)})
    failure.set_title(f"{len(report.regions.classes)} classes: the shortcut misses {len(report.missed)} boundaries")
    return figure

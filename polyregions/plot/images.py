"""Pictures made of pixels: grids, confidence and probabilities."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb

from ..basics.arrays import Array, as_array
from ..basics.classes import Label
from ..geometry.box import at_shares
from ..grid import Grid
from ..readers.view import View
from ..regions.regions import Layer
from ..space.slice import Slice
from ..space.window import as_slice
from .axes import (
    AS_TYPED,
    MOST_NAMES,
    NO_POINTS,
    add_legend,
    background,
    current_axes,
    frame_axes,
    half_size,
    options_of,
    size_in_points,
    write_name,
)
from .palette import FILL_ALPHA, INK, Palette
from .picture import Picture

SHADING_PIXELS = 300
MOST_PIXELS = 2048


def _show(ax: Axes, image: Array, window: Slice, **options: Any) -> Any:
    return ax.imshow(image, origin="lower", extent=window.box, aspect=ax.get_aspect(), **{"zorder": 0.7} | options)  # type: ignore[arg-type]


def _colour_bar(ax: Axes, image: Any, title: str, options: dict[str, Any]) -> None:
    bar = ax.figure.colorbar(image, ax=ax, **options)
    if "label" not in options:
        bar.set_label(title, **AS_TYPED)


def _shading(view: View, response: str, chosen: int = 0) -> Array:
    from ..grid.fill import fill_grid

    return as_array(fill_grid(view, SHADING_PIXELS, SHADING_PIXELS, response, chosen=chosen)[0])


def draw_confidence(picture: Picture, view: View) -> None:
    """A veil over the fill, so that the regions keep their exact edges."""
    picture.strength = 0.6
    chance = 1 / max(len(view.model.classes), 2)
    confidence = _shading(view, "confidence")
    veil = np.empty((*confidence.shape, 4))
    veil[..., :3], veil[..., 3] = background(picture.ax), ((1 - confidence) / (1 - chance)).clip(0, 1)
    _show(picture.ax, veil, view.plane, interpolation="bilinear")


def draw_probability(picture: Picture, view: View, chosen: int) -> None:
    ramp = LinearSegmentedColormap.from_list("probability", ["white", picture.palette.colours(np.array([chosen]))[0]])
    chances = _shading(view, "probability", chosen)
    image = _show(picture.ax, chances, view.plane, cmap=ramp, vmin=0, vmax=1, alpha=0.75, interpolation="bilinear")
    _colour_bar(picture.ax, image, f"probability of {picture.palette.name(chosen)}", {})


def _names_inside(ax: Axes, winners: Array, window: Slice, palette: Palette) -> None:
    """At the middle of each large class, if the text fits there."""
    step = max(1, min(winners.shape) // 256)
    winners = winners[::step, ::step]
    counts = np.bincount(winners.ravel())
    rows, columns = (
        np.bincount(winners.ravel(), places.ravel() + 0.5) / counts.clip(min=1) for places in np.indices(winners.shape)
    )
    for index in np.argsort(-counts)[: min(MOST_NAMES, np.count_nonzero(counts))]:
        name, middle = palette.name(index), np.array([columns[index], rows[index]])
        reach = half_size(name) / size_in_points(ax) * winners.shape[::-1]
        (left, bottom), (right, top) = np.floor([middle - reach, middle + reach + 1]).astype(int)
        if min(left, bottom) >= 0 and (winners[bottom:top, left:right] == index).all():
            x, y = at_shares(window.box, middle / winners.shape[::-1])
            write_name(ax, x, y, name)


def draw_grid(grid: Grid, ax: Axes | None, colors: Any, names: Any, label: Label, legend: Layer) -> Axes:
    import torch

    palette = Palette(grid._classes, [], colors if grid.response == "winner" else None, names)
    if label is not None and grid.values.dim() == 2:
        raise ValueError(f"label= picks a class's scores or probabilities, but this grid holds the {grid.response}.")
    chosen = None if label is None else grid._classes.index(label)
    ax, options, plane = current_axes(ax), options_of(legend), as_slice(grid.window)
    down, across = (-(-size // MOST_PIXELS) for size in grid.values.shape[:2])
    values = grid.values[down // 2 :: down, across // 2 :: across]
    note = frame_axes(ax, plane)

    if grid.response == "winner":
        winners = as_array(values).astype(np.intp)
        shown = np.flatnonzero(np.bincount(winners.ravel()))
        sides = [
            (lines[:-1][changes], lines[1:][changes])
            for lines in (winners, winners.T)
            for changes in [lines[:-1] != lines[1:]]
        ]
        palette.separate(shown, *map(np.concatenate, zip(*sides)))
        table = np.zeros((shown[-1] + 1, 4), np.uint8)
        table[shown] = (palette.colours(shown) * [255, 255, 255, 255 * FILL_ALPHA]).round()
        _show(ax, table[winners], plane, interpolation="nearest")
        if options is not None and palette.is_crowded:
            _names_inside(ax, winners, plane, palette)
        if options is not None and palette.fits_legend(shown):
            add_legend(ax, palette.patch_entries(shown, FILL_ALPHA), options, NO_POINTS, note)
    elif grid.response == "boundary":
        # Pooled to the screen's pixels, because sampling would lose lines one pixel wide.
        block = [max(1, int(size // pixels)) for size, pixels in zip(grid.values.shape, ax.bbox.size[::-1])]
        bands = [band.any(0) for band in grid.values.split(block[0])]
        mask = as_array(torch.nn.functional.max_pool1d(torch.stack(bands).float(), block[1], ceil_mode=True))
        _show(ax, np.dstack([np.broadcast_to(to_rgb(INK), (*mask.shape, 3)), mask]), plane)
    else:
        title = {"scores": "score", "probabilities": "probability"}.get(grid.response, grid.response)
        if values.dim() == 3:
            values = values.amax(2) if chosen is None else values[:, :, chosen]
            title = f"largest {title}" if chosen is None else f"{title} of {palette.name(chosen)}"
        limits = {"vmin": 0, "vmax": 1} if grid.response in ("confidence", "probabilities") else {}
        image = _show(ax, as_array(values), plane, cmap=colors, **limits)
        if options is not None:
            _colour_bar(ax, image, title, options)
    return ax

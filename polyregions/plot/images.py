"""Pictures made of pixels: grids, confidence and probabilities."""

from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap, LogNorm, Normalize, to_rgb
from matplotlib.image import AxesImage

from ..basics.arrays import Array, as_array
from ..basics.classes import Label
from ..geometry.box import at_shares
from ..geometry.partition import run_starts
from ..grid import Grid
from ..readers.view import View
from ..regions.regions import Layer
from ..space.slice import Slice
from ..space.window import as_slice
from .axes import anchors_of, background, current_axes, frame_axes, options_of
from .caption import add_caption
from .keys import add_colour_bar, add_legend
from .names import MOST_NAMES, name_regions
from .palette import FILL_ALPHA, INK, Palette
from .picture import Picture
from .points import draw_anchors

SHADING_PIXELS = 300
MOST_PIXELS, OUTLINE_PIXELS = 2048, 256
THICKEST_VEIL = 0.88  # so that the least sure region still shows its colour
FAINT = 0.25  # of a scale


def _show(ax: Axes, image: Array, window: Slice, **options: Any) -> AxesImage:
    frame_axes(ax, window)  # first, because an image would turn inverted axes back
    return ax.imshow(image, origin="lower", extent=window.box, aspect=ax.get_aspect(), **{"zorder": 0.7} | options)  # type: ignore[arg-type]


def _shading(view: View, response: str, chosen: int = 0) -> Array:
    from ..grid.fill import fill_grid

    return as_array(fill_grid(view, SHADING_PIXELS, SHADING_PIXELS, response, chosen=chosen)[0])


def _scale_of_chances(values: Array, floor: float, typical: float) -> Normalize:
    """From the floor to 1. If the typical value would be faint on that, as with many classes, the values' own range."""
    low, high = float(values.min()), float(values.max())
    if typical - floor >= FAINT * (1 - floor) or high - low <= 1e-6 * high:
        return Normalize(floor, 1)
    return LogNorm(max(low, high / 1000), high, clip=True) if high > 10 * low else Normalize(low, high)


def draw_confidence(picture: Picture, view: View) -> None:
    """A veil over the fill, so that the regions keep their exact edges. Margins stand in for probabilities."""
    picture.strength, model, paper = 0.6, view.model, background(picture.ax)
    if model.gives_probabilities:
        title, values = "confidence", _shading(view, "confidence")
        scale = _scale_of_chances(values, 1 / max(len(model.classes), 2), np.median(values))
    else:
        title, values = "margin", _shading(view, "closest_duel" if model.duels else "margin")
        scale = Normalize(0, values[np.isfinite(values)].max(initial=0) or 1)
    veil = LinearSegmentedColormap.from_list(title, [(*paper, THICKEST_VEIL), (*paper, 0)])
    image = _show(picture.ax, values, view.plane, cmap=veil, norm=scale, interpolation="bilinear")
    add_colour_bar(picture.ax, image, title, {}).ax.set_facecolor("0.45")


def draw_probability(picture: Picture, view: View, chosen: int) -> None:
    colour = picture.palette.colours(np.array([chosen]))[0, :3]
    ramp = LinearSegmentedColormap.from_list("probability", np.array([np.ones(3), 0.25 + 0.75 * colour]))
    values = _shading(view, "probability", chosen)
    scale = _scale_of_chances(values, 0, values.max())
    image = _show(picture.ax, values, view.plane, cmap=ramp, norm=scale, interpolation="bilinear")
    add_colour_bar(picture.ax, image, f"probability of {picture.palette.name(chosen)}", {})


def _coarse(image: Any, most_pixels: int) -> Any:
    down, across = (-(-size // most_pixels) for size in image.shape[:2])
    return image[down // 2 :: down, across // 2 :: across]


def _outlines(winners: Array, window: Slice) -> tuple[Array, Array]:
    """The largest classes as shapes, and their indices."""
    (height, width), flat = winners.shape, winners.ravel()
    counts, starts = np.bincount(flat), run_starts(flat * height + np.arange(flat.size) // width)
    rows, columns = np.divmod(starts[:-1], width)
    runs, owners = shapely.box(columns, rows, columns + np.diff(starts), rows + 1), flat[starts[:-1]]
    largest = np.argsort(-counts)[: min(MOST_NAMES, np.count_nonzero(counts))]
    shapes = np.array([shapely.union_all(runs[owners == index]) for index in largest])
    return shapely.transform(shapes, lambda corners: at_shares(window.box, corners / (width, height))), largest


def _draw_winners(ax: Axes, winners: Array, window: Slice, palette: Palette, legend: dict[str, Any] | None) -> None:
    shown = np.flatnonzero(np.bincount(winners.ravel()))
    sides = [
        (lines[:-1][changes], lines[1:][changes])
        for lines in (winners, winners.T)
        for changes in [lines[:-1] != lines[1:]]
    ]
    palette.separate(shown, *map(np.concatenate, zip(*sides)))
    table = np.zeros((shown[-1] + 1, 4), np.uint8)
    table[shown] = (palette.colours(shown) * [255, 255, 255, 255 * FILL_ALPHA]).round()
    _show(ax, table[winners], window, interpolation="nearest")
    anchors = anchors_of(window)
    if legend is not None and palette.fits_legend(shown):
        add_legend(ax, palette.patch_entries(shown, FILL_ALPHA), legend, anchors)
    if legend is not None and palette.is_crowded:
        name_regions(ax, *_outlines(_coarse(winners, OUTLINE_PIXELS), window), palette.name, anchors)


def _draw_boundary(ax: Axes, grid: Grid, window: Slice) -> None:
    """Pooled to the screen's pixels, because sampling would lose lines one pixel wide."""
    import torch

    block = [max(1, int(size // pixels)) for size, pixels in zip(grid.values.shape, ax.bbox.size[::-1])]
    bands = [band.any(0) for band in grid.values.split(block[0])]
    mask = as_array(torch.nn.functional.max_pool1d(torch.stack(bands).float(), block[1], ceil_mode=True))
    _show(ax, np.dstack([np.broadcast_to(to_rgb(INK), (*mask.shape, 3)), mask]), window)


def _draw_signed(ax: Axes, values: Array, window: Slice, colors: Any) -> AxesImage:
    """With a line at zero. The default colours part there too."""
    look = {"cmap": "RdBu_r", "norm": CenteredNorm(), "alpha": 0.85} if colors is None else {"cmap": colors}
    image = _show(ax, values, window, **look)
    if min(values.shape) > 1:
        edges = (
            np.linspace(*limits, 2 * size + 1) for limits, size in zip((window.xlim, window.ylim), values.shape[::-1])
        )
        ax.contour(*(each[1::2] for each in edges), values, [0], colors=INK, linewidths=1, zorder=1.5)
    return image


def draw_grid(grid: Grid, ax: Axes | None, colors: Any, names: Any, label: Label, legend: Layer) -> Axes:
    palette = Palette(grid._classes, [], colors if grid.response == "winner" else None, names)
    if label is not None and grid.values.dim() == 2:
        raise ValueError(f"label= picks a class's scores or probabilities, but this grid holds the {grid.response}.")
    chosen = None if label is None else grid._classes.index(label)
    ax, options, plane = current_axes(ax), options_of(legend), as_slice(grid.window)
    sampled = _coarse(grid.values, MOST_PIXELS)

    if grid.response == "winner":
        _draw_winners(ax, as_array(sampled).astype(np.intp), plane, palette, options)
    elif grid.response == "boundary":
        _draw_boundary(ax, grid, plane)
    else:
        title = {"scores": "score", "probabilities": "probability"}.get(grid.response, grid.response)
        if sampled.dim() == 3:
            sampled = sampled.amax(2) if chosen is None else sampled[:, :, chosen]
            title = f"largest {title}" if chosen is None else f"{title} of {palette.name(chosen)}"
        values = as_array(sampled)
        if is_signed := values.min() < 0 < values.max():
            image = _draw_signed(ax, values, plane, colors)
        else:
            is_chance = grid.response in ("confidence", "probabilities")
            scale = (
                _scale_of_chances(values, 0, np.median(values) if chosen is None else values.max())
                if is_chance
                else None
            )
            image = _show(ax, values, plane, cmap=colors, norm=scale)
        if options is not None:
            bar = add_colour_bar(ax, image, title, options)
            if is_signed:
                bar.add_lines([0], [INK], [1])
    draw_anchors(ax, plane)
    add_caption(ax, plane)
    return ax

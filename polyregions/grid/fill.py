"""Filling a grid band by band, so that working memory does not grow with it."""

import functools
import math
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..basics.arrays import Floats
from ..basics.classes import Classes
from ..basics.errors import NotExactError
from ..basics.progress import Advance, progress
from ..forms.decisions import Labels, Scores
from ..forms.planar import Planes
from ..readers.torch.devices import converted, float64_device
from ..readers.torch.module import Module
from ..readers.verifier import verify_softmax
from ..readers.view import View
from ..space.slice import Limits
from .devices import allocate, checked_device, chunk_values, index_type, require_within_limit
from .linear import LinearSource, linear_painter
from .painting import SPARE_BYTES, Painter
from .piecewise import piecewise_painter
from .sources import ArraySource, DenseSource, ModuleSource, Source

BAND_CHUNKS = 128  # a band has this many times the values of a working array, since most of them are only a byte


@torch.inference_mode(False)
@torch.no_grad()
def fill_grid(
    view: View, columns: int, rows: int, response: str, wanted_device: Any = None, chosen: int = 0
) -> tuple[Tensor, Tensor, Tensor, Classes]:
    device = checked_device(view.model.device if wanted_device is None else wanted_device)
    require_within_limit((rows, columns), torch.int8)
    x, y = _centres(view.plane.xlim, columns), _centres(view.plane.ylim, rows)
    source = _source(view, x, y, response, device)
    with progress("Grid", rows * columns, "px") as advance:
        if response == "winner":
            values = _winners(view, source, (rows, columns), advance)
        elif response == "boundary":
            values = _boundary(view, source, (rows, columns), advance)
        else:
            assert isinstance(source, Source)
            source.chosen = chosen
            depth = (len(view.model.classes),) if response in ("scores", "probabilities") else ()
            values = _filled(source, response, (rows, columns, *depth), source.dtype, advance)
    is_too_wide = values.dtype == torch.float64 and float64_device(device) != device
    values = converted(values, device, torch.float32 if is_too_wide else values.dtype)
    return values, torch.from_numpy(x), torch.from_numpy(y), view.decision.sorted()[0]


def _source(view: View, x: Floats, y: Floats, response: str, device: torch.device) -> Source | Painter:
    model, is_labels = view.model, response in ("winner", "boundary")
    needs_chances = response in ("confidence", "probability", "probabilities")
    if model.is_softmax if needs_chances else is_labels or model.shows_form_scores:
        with suppress(NotExactError):
            rows = view.planes()
            if needs_chances:
                verify_softmax(model, view.plane, Planes(rows))
            return (linear_painter if is_labels else LinearSource)(view, x, y, device, rows)
    dense = functools.cache(lambda: _dense_source(view, x, y, device))
    if is_labels:
        with suppress(NotExactError):
            return piecewise_painter(view, x, y, device, dense)
    return dense()


def _dense_source(view: View, x: Floats, y: Floats, device: torch.device) -> DenseSource:
    view.require_pointwise()
    if isinstance(model := view.model, Module) and isinstance(model.decision, Scores) and model.gives_tensors:
        return ModuleSource(view, x, y, device, model, model.decision)
    return ArraySource(view, x, y)


def _centres(limits: Limits, count: int) -> Floats:
    low, high = limits
    return low + (high - low) * (np.arange(0.5, count) / count)


def _bands(shape: tuple[int, ...], device: torch.device) -> list[range]:
    """Each starts on a whole word."""
    height = 8 * max(2, min(BAND_CHUNKS * chunk_values(device), 2**30) // shape[1] // 8)
    return [range(top, min(top + height, shape[0])) for top in range(0, shape[0], height)]


def _filled(
    source: Source | Painter, response: str, shape: tuple[int, ...], dtype: torch.dtype, advance: Advance
) -> Tensor:
    require_within_limit(shape, dtype)
    values = allocate(math.prod(shape) + SPARE_BYTES, dtype, source.device)
    for rows in _bands(shape, source.device):
        source.fill(response, rows, values[rows.start * math.prod(shape[1:]) :], advance)
    return values[:-SPARE_BYTES].view(shape)


def _winners(view: View, source: Source | Painter, shape: tuple[int, int], advance: Advance) -> Tensor:
    values = _filled(source, "winner", shape, index_type(len(view.model.classes)), advance)
    # A model that gives labels shows its classes only as they turn up.
    if values.dtype != index_type(len(view.model.classes)):
        advance(-values.numel())
        return _winners(view, source, shape, advance)
    if (moves := view.decision.sorted()[1]) is not None:
        table = torch.from_numpy(moves).to(values)
        for part in values.view(-1).split(chunk_values(values.device)):
            part.copy_(table.take(part.long()))
    return values


def _boundary(view: View, source: Source | Painter, shape: tuple[int, int], advance: Advance) -> Tensor:
    (height, width), device, bands = shape, source.device, _bands(shape, source.device)
    is_open = isinstance(view.decision, Labels) and view.decision.is_open
    dtype = torch.int32 if is_open else index_type(len(view.model.classes))
    values = allocate(height * width, torch.bool, device)
    winners = allocate((len(bands[0]) + 1) * width + SPARE_BYTES, dtype, device)
    step = width * max(1, 4 * chunk_values(device) // width)
    for rows in bands:
        with_next = range(rows.start, min(rows.stop + 1, height))
        source.fill("winner", with_next, winners, advance)
        known, out = winners[: len(with_next) * width], values[rows.start * width : rows.stop * width]
        for start in range(0, len(out), step):
            strip = out[start : start + step]
            here, above = known[start : start + len(strip)], known[start + width : start + width + len(strip)]
            differs = torch.empty_like(here)
            torch.bitwise_xor(here[:-1], here[1:], out=differs[:-1])
            differs[width - 1 :: width] = 0
            differs[: len(above)].bitwise_or_(here[: len(above)] ^ above)
            strip.copy_(differs)
    return values.view(shape)

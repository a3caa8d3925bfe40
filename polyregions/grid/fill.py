"""Filling a grid band by band, so that working memory does not grow with it."""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from ..basics.classes import Classes
from ..basics.errors import NotExactError
from ..basics.progress import Advance, progress
from ..forms.decisions import Scores
from ..forms.planar import Planes
from ..readers.torch.module import Module
from ..readers.verifier import verify_softmax
from ..readers.view import View
from ..space.slice import Limits
from .devices import allocate, checked_device, chunk_values, index_type, require_within_limit
from .sources import ArraySource, LinearSource, ModuleSource, Source


@torch.inference_mode(False)
@torch.no_grad()
def fill_grid(
    view: View, columns: int, rows: int, response: str, wanted_device: Any = None, chosen: int = 0
) -> tuple[Tensor, Tensor, Tensor, Classes]:
    device = checked_device(view.model.device if wanted_device is None else wanted_device)
    require_within_limit((rows, columns), torch.int8)
    source = _source(view, response, device)
    source.chosen = chosen
    centres = _centres(view.plane.xlim, columns), _centres(view.plane.ylim, rows)
    x, y = map(source.place, centres)
    band = max(16, (2**24 if device.type == "cpu" else 2**28) // columns)
    with progress("Grid", rows * columns, "px") as advance:
        if response == "winner":
            values = _winners(source, x, y, band, advance)
        elif response == "boundary":
            values = _boundary(source, x, y, band, advance)
        else:
            depth = (len(view.model.classes),) if response in ("scores", "probabilities") else ()
            values = allocate((rows, columns, *depth), source.dtype, device)
            for top in range(0, rows, band):
                source.fill(response, x, y[top : top + band], values[top : top + band], advance)
    return values, *centres, view.decision.sorted()[0]


def _source(view: View, response: str, device: torch.device) -> Source:
    model, needs_chances = view.model, response in ("confidence", "probability", "probabilities")
    if model.is_softmax if needs_chances else response in ("winner", "boundary") or model.shows_form_scores:
        with suppress(NotExactError):
            rows = view.planes()
            if needs_chances:
                verify_softmax(model, view.plane, Planes(rows))
            return LinearSource(view, device, rows)
    view.require_pointwise()
    if isinstance(model, Module) and isinstance(model.decision, Scores) and model.gives_tensors:
        return ModuleSource(view, model, model.decision, device)
    return ArraySource(view, device)


def _centres(limits: Limits, count: int) -> Tensor:
    low, high = limits
    return low + (high - low) * ((torch.arange(count, dtype=torch.float64, device="cpu") + 0.5) / count)


def _winners(source: Source, x: Tensor, y: Tensor, band: int, advance: Advance) -> Tensor:
    decision = source.view.decision
    values = allocate((len(y), len(x)), index_type(len(decision.classes)), source.device)
    for top in range(0, len(y), band):
        winners = source.band_winners(x, y[top : top + band], advance)
        # A model that gives labels shows its classes only as they turn up.
        values = values.to(index_type(len(decision.classes)))
        values[top : top + band] = winners
    moves = decision.sorted()[1]
    if moves is not None:
        table = torch.from_numpy(moves).to(values)
        for part in values.split(max(1, band // 16)):
            part.copy_(table.take(part.long()))
    return values


def _boundary(source: Source, x: Tensor, y: Tensor, band: int, advance: Advance) -> Tensor:
    values = allocate((len(y), len(x)), torch.bool, source.device)
    for top in range(0, len(y), band):
        winners, out = source.band_winners(x, y[top : top + band + 1], advance), values[top : top + band]
        step = max(1, 4 * chunk_values(source.device) // len(x))
        for start in range(0, len(out), step):
            strip = out[start : start + step]
            here, above = (
                winners[start : start + len(strip)].flatten(),
                winners[start + 1 : start + len(strip) + 1].flatten(),
            )
            differs = torch.empty_like(here)
            torch.bitwise_xor(here[:-1], here[1:], out=differs[:-1])
            differs[len(x) - 1 :: len(x)] = 0
            differs[: len(above)].bitwise_or_(here[: len(above)] ^ above)
            strip.copy_(differs.view(strip.shape))
    return values

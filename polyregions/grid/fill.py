"""Filling a grid band by band, so that working memory does not grow with it."""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from ..basics.classes import Classes
from ..basics.errors import NotExactError
from ..basics.progress import Advance, progress
from ..readers.classifier import Classifier
from ..readers.function import Function
from ..readers.outputs import Scores
from ..readers.torch.module import Module
from ..space.window import Limits
from .devices import allocate, checked_device, chunk_values, index_type, require_within_limit
from .sources import ArraySource, LinearSource, ModuleSource, Source


@torch.inference_mode(False)
@torch.no_grad()
def fill_grid(
    classifier: Classifier, columns: int, rows: int, response: str, wanted_device: Any = None, chosen: int = 0
) -> tuple[Tensor, Tensor, Tensor, Classes]:
    device = checked_device(classifier.device if wanted_device is None else wanted_device)
    require_within_limit((rows, columns), torch.int8)
    source = _source(classifier, response, device)
    source.chosen = chosen
    centres = _centres(classifier.window.xlim, columns), _centres(classifier.window.ylim, rows)
    x, y = map(source.place, centres)
    band = max(16, (2**24 if device.type == "cpu" else 2**28) // columns)
    with progress("Grid", rows * columns, "px") as advance:
        if response == "winner":
            values = _winners(source, x, y, band, advance)
        elif response == "boundary":
            values = _boundary(source, x, y, band, advance)
        else:
            depth = (len(classifier.classes),) if response in ("scores", "probabilities") else ()
            values = allocate((rows, columns, *depth), source.dtype, device)
            for top in range(0, rows, band):
                source.fill(response, x, y[top : top + band], values[top : top + band], advance)
    return values, *centres, classifier.reading.sorted()[0]


def _source(classifier: Classifier, response: str, device: torch.device) -> Source:
    if response in ("confidence", "probability", "probabilities"):
        follows_planes = classifier.is_softmax
    else:  # an estimator's scores are its own decision_function, where it has one
        has_own_scores = isinstance(classifier, Function) and hasattr(classifier.owner, "decision_function")
        follows_planes = response in ("winner", "boundary") or not has_own_scores
    if follows_planes:
        with suppress(NotExactError):
            return LinearSource(classifier, device, classifier.planes())
    classifier.require_pointwise()
    if isinstance(classifier, Module) and isinstance(classifier.reading, Scores):
        return ModuleSource(classifier, classifier.reading, device)
    return ArraySource(classifier, device)


def _centres(limits: Limits, count: int) -> Tensor:
    low, high = limits
    return low + (high - low) * ((torch.arange(count, dtype=torch.float64, device="cpu") + 0.5) / count)


def _winners(source: Source, x: Tensor, y: Tensor, band: int, advance: Advance) -> Tensor:
    reading = source.classifier.reading
    values = allocate((len(y), len(x)), index_type(len(reading.classes)), source.device)
    for top in range(0, len(y), band):
        winners = source.band_winners(x, y[top : top + band], advance)
        # A model that gives labels shows its classes only as they turn up.
        values = values.to(index_type(len(reading.classes)))
        values[top : top + band] = winners
    moves = reading.sorted()[1]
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

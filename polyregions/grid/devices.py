"""Which device computes, and how much it takes on at once."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

MOST_BYTES = 8 * 2**30
ASSUMED_FREE_BYTES = 4 * 2**30


def checked_device(wanted: Any) -> torch.device:
    try:
        device = torch.device(wanted)
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"device must name a torch device, such as 'cpu' or 'cuda', but got {wanted!r}.") from error
    if device.type == "cpu":
        return torch.device("cpu")
    backend: Any = getattr(torch, device.type, None)
    if not (
        hasattr(backend, "is_available") and backend.is_available() and (device.index or 0) < backend.device_count()
    ):
        raise ValueError(f"The device '{device}' is not available on this machine. Pass device='cpu'.")
    return torch.empty(0, device=device).device  # with its index


def chunk_values(device: torch.device) -> int:
    """The size of a working array: within a CPU's cache, or a sixteenth of a GPU's free memory in float64."""
    if device.type == "cpu":
        return 2**17
    return min(max(free_bytes(device) // 128, 2**17), 2**27)


def free_bytes(device: torch.device) -> int:
    """With what torch keeps for reuse."""
    try:
        kept = torch.accelerator.memory_reserved(device) - torch.accelerator.memory_allocated(device)
        return torch.accelerator.get_memory_info(device)[0] + kept
    except (RuntimeError, ValueError):  # not every backend tells
        return ASSUMED_FREE_BYTES


def require_within_limit(shape: tuple[int, ...], dtype: torch.dtype) -> None:
    size = math.prod(shape) * dtype.itemsize
    if size > MOST_BYTES:
        raise ValueError(
            f"A grid of shape {shape} would take {size / 2**30:,.1f} GiB, past the limit of {MOST_BYTES >> 30} GiB. "
            "Lower the resolution, or evaluate the window in parts."
        )


def allocate(count: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    if device.type == "cpu":  # numpy asks for huge pages, which are several times faster to touch for the first time
        return torch.from_numpy(np.empty(count * dtype.itemsize, np.uint8)).view(dtype)
    return torch.empty(count, dtype=dtype, device=device)


def index_type(classes: int) -> torch.dtype:
    return torch.int8 if classes <= 2**7 else torch.int16 if classes <= 2**15 else torch.int32

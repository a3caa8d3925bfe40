"""Which device computes, and how much it takes on at once."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

MOST_BYTES = 8 * 2**30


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


def has_float64(device: torch.device) -> bool:
    return device.type != "mps"


def require_float64(device: torch.device) -> None:
    if not has_float64(device):
        raise ValueError(f"This grid needs float64, which the device '{device}' lacks. Pass device='cpu'.")


def chunk_values(device: torch.device) -> int:
    """The size of a working array: within a CPU's cache, or enough to keep a GPU busy."""
    return 2**17 if device.type == "cpu" else 2**24


def tile_halvings(device: torch.device) -> int:
    """How finely a tile is split in one step. A GPU gets fewer steps, because each must wait for the last."""
    return 2 if device.type == "cpu" else 3


def require_within_limit(shape: tuple[int, ...], dtype: torch.dtype) -> None:
    size = math.prod(shape) * dtype.itemsize
    if size > MOST_BYTES:
        raise ValueError(
            f"A grid of shape {shape} would take {size / 2**30:,.1f} GiB, past the limit of {MOST_BYTES >> 30} GiB. "
            "Lower the resolution, or evaluate the window in parts."
        )


def allocate(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    require_within_limit(shape, dtype)
    if device.type == "cpu":  # numpy asks for huge pages, which are several times faster to touch for the first time
        return torch.from_numpy(np.empty(math.prod(shape) * dtype.itemsize, np.uint8)).view(dtype).view(shape)
    return torch.empty(shape, dtype=dtype, device=device)


def index_type(classes: int) -> torch.dtype:
    return torch.int8 if classes <= 2**7 else torch.int16 if classes <= 2**15 else torch.int32

"""Devices that have no float64, such as Apple's MPS."""

import torch
from torch import Tensor


def float64_device(device: torch.device) -> torch.device:
    """The device itself, or the CPU if it lacks float64."""
    try:
        torch.empty(0, dtype=torch.float64, device=device)
    except (TypeError, RuntimeError):
        return torch.device("cpu")
    return device


def converted(tensor: Tensor, device: torch.device, dtype: torch.dtype) -> Tensor:
    """A wider type comes only after the move and a narrower one before it, so that neither device meets it in vain."""
    return tensor.to(device).to(dtype) if dtype.itemsize > tensor.itemsize else tensor.to(dtype).to(device)

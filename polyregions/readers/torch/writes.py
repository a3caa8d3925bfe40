"""Writes in place, as the other tensors on the same memory see them."""

from typing import NamedTuple

import torch
from torch import Tensor

from .tape import Tape


class Write(NamedTuple):
    target: Tensor
    node: int | str  # what was written, or why that is not known


def memory_of(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else id(tensor)


def after_write(tape: Tape, tensor: Tensor, before: int, target: Tensor, written: int) -> int:
    """The node of a tensor once another on its memory has been written: a gather from the old values and the new."""
    slots = torch.full((tensor.untyped_storage().nbytes() // tensor.itemsize,), -1, device="cpu")

    def seen_by(view: Tensor) -> Tensor:
        return slots.as_strided(view.shape, view.stride(), view.storage_offset())

    seen_by(target).copy_(tensor.numel() + torch.arange(target.numel(), device="cpu").view(target.shape))
    own = torch.arange(tensor.numel(), device="cpu").view(tensor.shape)
    sources = torch.where(seen_by(tensor) < 0, own, seen_by(tensor)).to(tape.device)
    return tape.affine(lambda _, old, new: torch.cat([old.flatten(), new.flatten()])[sources], before, written)

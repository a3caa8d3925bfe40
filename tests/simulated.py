"""A second device whose tensors compute on the CPU. It refuses mixed devices, and counts launches and reads.

It says nothing about time. Installing it changes torch for good, so it gets a process of its own.
"""

from collections import Counter
from types import SimpleNamespace

import torch
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = "simulated"
aten = torch.ops.aten
counts = Counter()
card = SimpleNamespace(has_float64=True, free_bytes=4 * 2**30, largest_bytes=0)

TRANSFERS = {aten.copy_, aten._to_copy}
TAKE_HOST_INDICES = {aten.index, aten.index_put_, aten._index_put_impl_}
FREE = {aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.detach, aten._unsafe_view}
# The host must wait for their value, or for the size of their result.
WAITING = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten._unique2, aten.equal, aten.bincount}


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        if values.dtype == torch.float64 and not card.has_float64:
            raise TypeError("This device has no float64.")
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = cls._make_wrapper_subclass(cls, values.shape, dtype=values.dtype, device=f"{NAME}:0", **layout)
        tensor.held = values
        return tensor

    def numpy(self, *, force=False):
        assert force, "A tensor on a device is no array."
        return self.detach().cpu().numpy()

    def untyped_storage(self):
        return self.held.untyped_storage()

    def tolist(self):
        return self.cpu().tolist()

    def __repr__(self):
        return f"OnDevice({self.held})"

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return forward(operation, args, kwargs or {})


def forward(operation, args, kwargs):
    kind, tensors = operation.overloadpacket, [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    on_host = [each for each in tensors if not isinstance(each, OnDevice)]
    if any(each.dim() for each in on_host) and kind not in TRANSFERS:
        assert kind in TAKE_HOST_INDICES, f"{operation} mixes devices."
        assert not any(each.is_floating_point() for each in on_host), f"{operation} mixes devices."
    if kind in TRANSFERS and not card.has_float64:
        assert torch.float64 not in [kwargs.get("dtype"), *(each.dtype for each in tensors)], "float64 met the device."
    target = kwargs.get("device") or (args[0].device if kind is aten.copy_ else torch.device(NAME))
    waits = (
        target.type == "cpu"
        or kind in WAITING
        or (kind is aten.repeat_interleave and kwargs.get("output_size") is None)
        or (kind in TAKE_HOST_INDICES and any(each is not None and each.dtype == torch.bool for each in args[1]))
    )
    counts.update(reads=waits, launches=not (operation.is_view or kind in FREE))

    kwargs = kwargs | {"device": torch.device("cpu")} if "device" in kwargs else kwargs
    wrappers = {id(each.held): each for each in tensors if isinstance(each, OnDevice)}
    args, kwargs = tree_map(lambda leaf: leaf.held if isinstance(leaf, OnDevice) else leaf, (args, kwargs))

    def wrapped(leaf):
        if not isinstance(leaf, torch.Tensor) or target.type == "cpu":
            return leaf
        if id(leaf) in wrappers and not operation.is_view:
            return wrappers[id(leaf)]
        card.largest_bytes = max(card.largest_bytes, 0 if operation.is_view else leaf.nbytes)
        return OnDevice(leaf)

    return tree_map(wrapped, operation(*args, **kwargs))


def install():
    _setup_privateuseone_for_python_backend(NAME)
    card.library = torch.library.Library("aten", "IMPL")
    for factory in (aten.empty.memory_format, aten.empty_strided.default, aten.arange.start_step):
        card.library.impl(factory, lambda *args, op=factory, **kwargs: forward(op, args, kwargs), "PrivateUse1")
    # torch.tensor(..., device=) copies without a look at the subclass.
    card.library.impl(
        "_copy_from", lambda source, target, *_: forward(aten.copy_.default, (target, source), {}), "PrivateUse1"
    )
    torch.accelerator.get_memory_info = lambda _: (card.free_bytes, card.free_bytes)
    torch.accelerator.memory_reserved = torch.accelerator.memory_allocated = lambda _: 0


def counted(job):
    """Its launches and reads."""
    counts.clear()
    job()
    return counts["launches"], counts["reads"]

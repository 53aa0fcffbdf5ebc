"""What a PyTorch function does besides computing: which memory it shares, and whether it passes gradients."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch

from opgen.frontend.library import public_names

# These give a number, a size or a dtype.
ABOUT_A_TENSOR = frozenset("shape ndim dtype device size dim numel is_floating_point len".split())
COMPARISONS = frozenset(
    "eq ne lt le gt ge not_equal less less_equal greater greater_equal "
    "logical_and logical_or logical_xor logical_not".split()
)
WITHOUT_GRADIENT = COMPARISONS | frozenset(
    "new_zeros new_ones new_full new_empty new_tensor empty_like argsort searchsorted bucketize "
    "detach zeros_like ones_like full_like argmax argmin isnan isinf isfinite "
    "bool byte char short int long".split()
)
# These read or change autograd's records, which an operator's formula cannot.
OF_AUTOGRAD = frozenset(
    "requires_grad requires_grad_ grad grad_fn is_leaf retain_grad backward "
    "register_hook register_post_accumulate_grad_hook".split()
)
# These always give a view of their first operand, and so does a subscript without a tensor.
VIEWS = frozenset(
    "unsqueeze squeeze unflatten view view_as permute transpose t T mT movedim moveaxis swapaxes swapdims "
    "narrow select chunk split unbind diagonal".split()
)
_PYTHONS_OPERATORS = frozenset("truediv floordiv mod and_ or_ xor lshift rshift invert".split())


@cache
def may_alias(name: str) -> bool:
    """Whether the result can be its operand, or a view of it. Of an unknown function, that is assumed."""
    if name not in (*public_names(), *_PYTHONS_OPERATORS):
        return True
    schemas = torch._C._jit_get_schemas_for_operator(f"aten::{name}")
    aliases = (result.alias_info for schema in schemas for result in schema.returns)
    return name in ("to", "type_as", "einsum") or any(alias and not alias.is_write for alias in aliases)


def gives_a_tuple(name: str, has_dim: bool) -> bool:
    is_pair = name in ("sort", "topk", "kthvalue", "cummax", "cummin")
    return is_pair or name in ("chunk", "split", "unbind") or (name in ("max", "min", "median") and has_dim)


def tuple_length(name: str, args: Sequence[Any]) -> int | None:
    """Of the pieces that a call gives. An operator raises where chunk() would give fewer."""
    if name == "chunk" and len(args) > 1 and type(args[1]) is int:
        return args[1]
    return len(args[1]) if name == "split" and len(args) > 1 and isinstance(args[1], tuple | list) else None


def is_recording() -> bool:
    """Whether autograd would record an operation now."""
    return bool(torch._C.is_grad_enabled() and not torch._C.is_inference_mode_enabled())


def has_backward_hooks(module: Any) -> bool:
    return any((*module._get_backward_hooks(), module._get_backward_pre_hooks()))

"""What a PyTorch function does besides computing: which memory it shares, and whether it passes gradients."""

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
    "detach zeros_like ones_like full_like argmax argmin isnan isinf isfinite "
    "bool byte char short int long".split()
)
# These read or change autograd's records, which an operator's formula cannot.
OF_AUTOGRAD = frozenset(
    "requires_grad requires_grad_ grad grad_fn is_leaf retain_grad backward "
    "register_hook register_post_accumulate_grad_hook".split()
)
_PYTHONS_OPERATORS = frozenset("truediv floordiv mod and_ or_ xor lshift rshift invert".split())


@cache
def may_alias(name: str) -> bool:
    """Whether the result can be its operand, or a view of it. Of an unknown function, that is assumed."""
    if name not in (*public_names(), *_PYTHONS_OPERATORS):
        return True
    schemas = torch._C._jit_get_schemas_for_operator(f"aten::{name}")
    aliases = (result.alias_info for schema in schemas for result in schema.returns)
    return name in ("to", "type_as") or any(alias and not alias.is_write for alias in aliases)


def gives_a_tuple(name: str, has_dim: bool) -> bool:
    return name in ("chunk", "split", "unbind") or (name in ("max", "min") and has_dim)


def is_recording() -> bool:
    """Whether autograd would record an operation now."""
    return bool(torch._C.is_grad_enabled() and not torch._C.is_inference_mode_enabled())


def has_backward_hooks(module: Any) -> bool:
    return any((*module._get_backward_hooks(), module._get_backward_pre_hooks()))

"""The functions that move or pick elements, and compute nothing."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from opgen.verify.torch_calls import Arithmetic, Dual

# A formula's `view` takes any strides, since an operator does.
_METHODS = {"view": "reshape", "view_as": "reshape_as"} | {
    name: name
    for name in "unsqueeze squeeze flatten unflatten reshape reshape_as transpose permute narrow select "
    "chunk split unbind t tril triu".split()
}


def _method(name: str, arithmetic: Arithmetic, input: Dual, *values: Any, **named: Any) -> Any:
    values = tuple(value.wide if isinstance(value, Dual) else value for value in values)
    named = {key: value.wide if isinstance(value, Dual) else value for key, value in named.items()}
    result = getattr(input.wide, name)(*values, **named)
    if isinstance(result, torch.Tensor):
        return Dual.of(result, input.dtype)
    return tuple(Dual.of(part, input.dtype) for part in result)


def _expand(arithmetic: Arithmetic, input: Dual, *sizes: Any, **named: Any) -> Dual:
    shape = input.wide.expand(*sizes, **named).shape
    arithmetic.claim(shape.numel())
    return Dual.of(arithmetic.spread(input.wide, shape).expand(shape), input.dtype)


def _join(name: str, arithmetic: Arithmetic, tensors: Sequence[Dual], *dim: int, **named: int) -> Dual:
    dtype = torch.cat([tensor.nominal.reshape(1) for tensor in tensors]).dtype
    wide = arithmetic.wide if dtype.is_floating_point else dtype
    return Dual.of(getattr(torch, name)([tensor.wide.to(wide) for tensor in tensors], *dim, **named), dtype)


def _look_up(arithmetic: Arithmetic, table: Dual, indices: Dual) -> Dual:
    """Negative indices wrap, as in PyTorch. Where PyTorch would then raise, they are clamped."""
    rows, asked = table.wide.size(0), indices.wide.long()
    arithmetic.lookups.append((asked, rows))
    arithmetic.claim(asked.numel() * table.wide.shape[1:].numel())
    if asked.numel() and not rows:
        raise IndexError("rows are looked up in a table that has none")
    inside = torch.where(asked < 0, asked + rows, asked).clamp(0, max(rows - 1, 0))
    found = arithmetic.noise.rows(table.wide, inside) if arithmetic.noise else table.wide[inside]
    return Dual.of(found, table.dtype)


def subscript(arithmetic: Arithmetic, tensor: Dual, key: Any) -> Dual:
    first, *rest = key if isinstance(key, tuple) and key else (key,)
    if isinstance(first, Dual):
        tensor, key = _look_up(arithmetic, tensor, first), (*[slice(None)] * first.wide.dim(), *rest)
    return Dual.of(tensor.wide[key], tensor.dtype)


def _embedding(arithmetic: Arithmetic, input: Dual, weight: Dual, padding_idx: int | None = None) -> Dual:
    if input.dtype.is_floating_point:  # torch.embedding has the table first, and -1 for no padding
        input, weight, padding_idx = weight, input, None if padding_idx == -1 else padding_idx
    torch.nn.functional.embedding(torch.zeros(0, dtype=input.dtype), weight.wide, padding_idx)
    rows = _look_up(arithmetic, weight, input).wide
    if padding_idx is not None:
        rows = torch.where(input.wide.unsqueeze(-1) == padding_idx % len(weight.wide), rows.detach(), rows)
    return Dual.of(rows, weight.dtype)


def _one_hot(arithmetic: Arithmetic, input: Dual, num_classes: int) -> Dual:
    if num_classes < 0:
        raise ValueError("the number of classes would depend on the values")
    arithmetic.lookups.append((input.wide, num_classes))
    arithmetic.claim(input.wide.numel() * num_classes)
    return Dual.of(torch.nn.functional.one_hot(input.wide.long(), num_classes), torch.int64)


def _glu(arithmetic: Arithmetic, input: Dual, dim: int = -1) -> Any:
    torch.nn.functional.glu(input.wide.detach(), dim)  # for its errors
    value, gate = (Dual.of(half, input.dtype) for half in input.wide.tensor_split(2, dim))
    return arithmetic.call("mul", [value, arithmetic.call("sigmoid", [gate], {})], {})


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(_method, method) for name, method in _METHODS.items()},
    **{name: functools.partial(_join, name) for name in ("cat", "concat", "concatenate", "stack")},
    "expand": _expand,
    "broadcast_to": _expand,
    "expand_as": lambda arithmetic, input, other: _expand(arithmetic, input, other.wide.shape),
    "embedding": _embedding,
    "one_hot": _one_hot,
    "glu": _glu,
}

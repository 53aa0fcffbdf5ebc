"""What a function's name means with no module before it, which is opgen's addition to Python."""

import builtins
import functools
import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Function = Callable[..., Any]

_PYTHONS_OWN = frozenset(
    "float int bool len tuple list range zip enumerate reversed map slice divmod isinstance".split()
)
_BUILTINS = frozenset("abs all any max min pow round sum".split())
_HOMES = (torch, F, torch.special, torch.linalg, Tensor)


def tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, Tensor):
        return [value]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else ()
    return [tensor for item in items for tensor in tensors_in(item)]


def _prod(input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """It takes the dimensions that `sum` takes."""
    shape = input.detach().sum(dim, keepdim).shape
    dims = (dim,) if isinstance(dim, int) else dim
    if not dims or not input.dim():
        return input.prod(dtype=dtype).reshape(shape)
    last = tuple(range(-len(dims), 0))
    return input.movedim(tuple(dims), last).flatten(last[0]).prod(-1, dtype=dtype).reshape(shape)


def _dispersion(function: Function) -> Function:
    """It takes both `unbiased` and `correction`, and the latter wins."""

    def call(
        input: Tensor,
        dim: Any = None,
        unbiased: bool = True,
        keepdim: bool = False,
        *,
        correction: Any = None,
    ) -> Any:
        if isinstance(dim, bool):
            dim, unbiased = None, dim
        if dim in ((), []):  # all of them, but PyTorch's gradient then counts one element
            dim = tuple(range(input.dim()))
        return function(
            input, dim, correction=int(unbiased) if correction is None else correction, keepdim=keepdim
        )

    return call


def _ordering(function: Function) -> Function:
    """It takes `stable` beside arguments that are given by position."""
    return lambda input, dim=-1, descending=False, *, stable=False: function(
        input, dim=dim, descending=descending, stable=bool(stable)
    )


def _extreme(name: str, is_taken_apart: bool) -> Function:
    def call(input: Any, other: Any = None, keepdim: bool | None = None, *, dim: int | None = None) -> Any:
        if dim is None and isinstance(other, int) and (is_taken_apart or keepdim is not None):
            dim, other = other, None
        if dim is not None:
            return getattr(torch, name)(input, dim, bool(keepdim))
        return getattr(torch, name)(input) if other is None else getattr(torch, f"{name}imum")(input, other)

    return call


def _arange(start: float, end: float | None = None, step: float = 1, **options: Any) -> Tensor:
    return (
        torch.arange(0, start, step, **options) if end is None else torch.arange(start, end, step, **options)
    )


def _scatter(input: Tensor, dim: int, index: Tensor, src: Any, *, reduce: str | None = None) -> Tensor:
    return input.scatter(dim, index, src, **({} if reduce is None else {"reduce": reduce}))


def _method(name: str) -> Function:
    return lambda input, *values, **named: getattr(input, name)(*values, **named)


def _sizes(shape: Any) -> Any:
    return (shape,) if isinstance(shape, int) else shape


# Those whose arguments, as `opgen list --functions` shows them, are not the first namesake's.
_OWN_ARGUMENTS: dict[str, Function] = {
    "prod": _prod,
    "var": _dispersion(torch.var),
    "std": _dispersion(torch.std),
    "sort": _ordering(torch.sort),
    "argsort": _ordering(torch.argsort),
    "median": lambda input, dim=None, keepdim=False: input.median(*(() if dim is None else (dim, keepdim))),
    "arange": _arange,
    "embedding": F.embedding,
    "gelu": lambda input, approximate="none": F.gelu(input, approximate=approximate),
    "round": lambda input, *, decimals=0: input.round(decimals=decimals) if decimals else input.round(),
    "squeeze": lambda input, dim=None: input.squeeze() if dim is None else input.squeeze(dim),
    "one_hot": lambda tensor, num_classes: F.one_hot(tensor, num_classes),
    "true_divide": torch.div,
    "eye": lambda n, m=None, **options: torch.eye(n, n if m is None else m, **options),
    "scatter": _scatter,
    **{name: _method(name) for name in ("new_full", "new_tensor")},
    "broadcast_to": _method("expand"),
    **{name: _method(name) for name in "reshape permute contiguous view_as reshape_as expand_as".split()},
    "amax": lambda input, dim=(), keepdim=False: input.amax(() if dim is None else dim, keepdim),
    "amin": lambda input, dim=(), keepdim=False: input.amin(() if dim is None else dim, keepdim),
    "layer_norm": lambda input, normalized_shape, *rest, **named: F.layer_norm(
        input, _sizes(normalized_shape), *rest, **named
    ),
    "rms_norm": lambda input, normalized_shape, *rest, **named: F.rms_norm(
        input, _sizes(normalized_shape), *rest, **named
    ),
}


def _with_numbers_as_tensors(function: Function, values: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """The numbers become tensors one by one, until PyTorch has an overload for them."""
    tensors = tensors_in((values, named))
    given: dict[Any, Any] = {**dict(enumerate(values)), **named}
    numbers = [key for key, value in given.items() if isinstance(value, int | float)]
    while True:
        try:
            result = function(*(given[at] for at in range(len(values))), **{key: given[key] for key in named})
        except TypeError:
            if not numbers:
                raise
        else:
            is_number = not tensors and any(isinstance(value, Tensor) for value in given.values())
            return result.item() if is_number else result
        key = numbers.pop(0)
        if function is torch.where and key in (0, "condition"):
            dtype = torch.bool
        elif tensors:
            dtype = torch.result_type(tensors[-1], given[key])
        else:
            dtype = torch.float64 if isinstance(given[key], float) else torch.int64
        given[key] = torch.full((), given[key], dtype=dtype)


@functools.cache
def _bare_function(name: str, is_taken_apart: bool) -> Function | None:
    if name in _PYTHONS_OWN:
        own: Function = getattr(builtins, name)
        return own
    on_numbers = getattr(builtins if name in _BUILTINS else math, name, None)
    namesakes = (function for home in _HOMES if callable(function := getattr(home, name, None)))
    on_tensors = _OWN_ARGUMENTS.get(name) or next(namesakes, None)
    if name in ("max", "min"):
        on_tensors = _extreme(name, is_taken_apart)
    if on_tensors is None:
        return on_numbers if callable(on_numbers) else None

    def call(*values: Any, **named: Any) -> Any:
        is_sequence = name in _BUILTINS and values and not isinstance(values[0], Tensor | int | float)
        if on_numbers and (is_sequence or not tensors_in((values, named))):
            return on_numbers(*values, **named)
        return _with_numbers_as_tensors(on_tensors, values, named)

    return call


def bare_function(name: str, is_taken_apart: bool = False) -> Function | None:
    """`is_taken_apart` tells the pair of `max(x, 0).values` from the maximum of two."""
    return None if name.startswith("_") else _bare_function(name, is_taken_apart)

"""What a function's name means with no module before it, which is opgen's addition to Python."""

from __future__ import annotations

import builtins
import functools
import math
from types import CodeType
from typing import Any, Callable

import torch
import torch.nn.functional as F
from torch import Tensor

Function = Callable[..., Any]

_PYTHONS_OWN = frozenset(
    "float int bool len tuple list range zip enumerate reversed map slice divmod isinstance".split()
)
_BUILTINS = frozenset("abs all any max min pow round sum".split())
# Their namesakes in torch take other arguments.
_OF_FUNCTIONAL = """
    batch_norm instance_norm group_norm binary_cross_entropy_with_logits kl_div poisson_nll_loss
    hinge_embedding_loss margin_ranking_loss cosine_embedding_loss triplet_margin_loss
""".split()
_HOMES = (torch, F, torch.special, torch.linalg, Tensor)
_SYMBOLS = (torch.SymInt, torch.SymFloat, torch.SymBool)
_NUMBERS = (int, float, *_SYMBOLS)
# Python's own would fix a symbolic size at its present value.
_ON_SYMBOLS = {("max", 2): torch.sym_max, ("min", 2): torch.sym_min, ("sqrt", 1): torch.sym_sqrt}
_MODULES = {"torch": torch, "F": F, "nn": torch.nn, "math": math}
_ERRORS = {name: kind for name, kind in vars(builtins).items() if name.endswith(("Error", "Exception"))}


def tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, Tensor):
        return [value]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, (tuple, list)) else ()
    return [tensor for item in items for tensor in tensors_in(item)]


def _prod(input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    """It takes the dimensions that `sum` takes."""
    dims = (dim,) if isinstance(dim, int) else tuple(dim or range(input.dim()))
    if len(dims) == 1:
        return input.prod(dims[0], keepdim, dtype=dtype)
    last = tuple(range(-len(dims), 0))
    if not dim or not input.dim():
        product = input.prod(dtype=dtype)
    else:
        product = input.movedim(dims, last).flatten(last[0]).prod(-1, dtype=dtype)
    for at in sorted(at % input.dim() for at in dims) if keepdim else ():
        product = product.unsqueeze(at)
    return product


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
        if isinstance(dim, Tensor) and dim.dim():  # as in max(x, y)[0]
            dim, other = None, dim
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
    "var_mean": _dispersion(torch.var_mean),
    "std_mean": _dispersion(torch.std_mean),
    **{name: getattr(F, name) for name in _OF_FUNCTIONAL},
    "sort": _ordering(torch.sort),
    "argsort": _ordering(torch.argsort),
    "median": lambda input, dim=None, keepdim=False: input.median(*(() if dim is None else (dim, keepdim))),
    "arange": _arange,
    "embedding": F.embedding,
    **{name: getattr(F, name) for name in ("max_pool1d", "max_pool2d", "max_pool3d", "adaptive_max_pool1d")},
    "bernoulli": lambda input, p=None: input.bernoulli() if p is None else input.bernoulli(p),
    "dropout": lambda input, p=0.5, training=True: F.dropout(input, p, training),
    "gelu": lambda input, approximate="none": F.gelu(input, approximate=approximate),
    "round": lambda input, *, decimals=0: input.round(decimals=decimals) if decimals else input.round(),
    "squeeze": lambda input, dim=None: input.squeeze() if dim is None else input.squeeze(dim),
    "one_hot": lambda tensor, num_classes: F.one_hot(tensor, num_classes),
    "true_divide": torch.div,
    "eye": lambda n, m=None, **options: torch.eye(n, n if m is None else m, **options),
    "scatter": _scatter,
    **{name: _method(name) for name in ("new_full", "new_tensor", "unfold")},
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
    numbers = [key for key, value in given.items() if isinstance(value, _NUMBERS)]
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
            dtype = torch.float64 if isinstance(given[key], (float, torch.SymFloat)) else torch.int64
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
        is_sequence = name in _BUILTINS and values and not isinstance(values[0], (Tensor, *_NUMBERS))
        is_symbolic = any(isinstance(value, _SYMBOLS) for value in values)
        if on_numbers and (is_sequence or not tensors_in((values, named))):
            on_symbols = _ON_SYMBOLS.get((name, len(values))) if is_symbolic else None
            return (on_symbols or on_numbers)(*values, **named)
        return _with_numbers_as_tensors(on_tensors, values, named)

    return call


def bare_function(name: str, is_taken_apart: bool = False) -> Function | None:
    """`is_taken_apart` tells the pair of `max(x, 0).values` from the maximum of two."""
    return None if name.startswith("_") else _bare_function(name, is_taken_apart)


def callee(look_up: Callable[[], Any], name: str, bare: Function | None = None) -> Any:
    """A value named like a function does not stop the function from being called."""
    try:
        found = look_up()
    except NameError:
        found = None
    if callable(found) and found is not bare_function(name):
        return found
    return bare or bare_function(name) or look_up()


def names_used(code: CodeType) -> set[str]:
    """Its globals and attributes, and those of its helpers."""
    inner = (names_used(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def formula_globals(code: CodeType) -> dict[str, Any]:
    """All that a formula's code can reach."""
    functions = {name: function for name in names_used(code) if (function := bare_function(name))}
    # torch's C++ imports modules through the builtins of the frame that calls it.
    own = {"__name__": "formula", "__builtins__": {**_ERRORS, "__import__": __import__}, "_callee": callee}
    return {**functions, **_MODULES, **own}

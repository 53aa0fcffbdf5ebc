"""The functions that reduce over dimensions, alone or as a step, as the formula language means them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F

from opgen.verify import textbook
from opgen.verify.noise import product_along
from opgen.verify.torch_calls import Arithmetic, Dual

_REDUCING = {"dim": None, "keepdim": False}
_SPREAD = {"dim": None, "unbiased": True, "keepdim": False, "correction": None}
# The parameters after `input`, in order, with their defaults.
_PARAMETERS: dict[str, dict[str, Any]] = {
    **dict.fromkeys("amax amin argmax argmin any all logsumexp max min".split(), _REDUCING),
    **dict.fromkeys(["sum", "mean", "prod"], _REDUCING | {"dtype": None}),
    **dict.fromkeys(["var", "std"], _SPREAD),
    **dict.fromkeys(["softmax", "log_softmax"], {"dim": None, "dtype": None}),  # noqa: RUF024
    **dict.fromkeys(["mse_loss", "l1_loss"], {"target": None, "reduction": "mean"}),  # noqa: RUF024
    "vector_norm": {"ord": 2, **_REDUCING, "dtype": None},
    "norm": {"p": "fro", **_REDUCING, "dtype": None},
    "normalize": {"p": 2.0, "dim": 1, "eps": 1e-12},
    "layer_norm": {"normalized_shape": (), "weight": None, "bias": None, "eps": 1e-5},
    "rms_norm": {"normalized_shape": (), "weight": None, "eps": None},
}
_OTHER_SPELLINGS = {"x": "input", "axis": "dim", "keepdims": "keepdim"}


class Extreme(NamedTuple):
    values: Dual
    indices: Dual


def _dims(input: torch.Tensor, dim: Any) -> tuple[int, ...]:
    listed = (dim,) if isinstance(dim, int) else dim or range(input.dim())
    return tuple(listed) if input.dim() else ()


def _prod(input: torch.Tensor, dim: Any, keepdim: bool, dtype: torch.dtype | None) -> torch.Tensor:
    """It takes the dimensions that `sum` takes."""
    shape = input.sum(dim, keepdim).shape
    if dim is None:
        return input.prod(dtype=dtype).reshape(shape)
    return product_along(input, _dims(input, dim) or (0,), dtype).reshape(shape)


def _extreme(name: str) -> Callable[..., Any]:
    function = getattr(torch, name)
    return lambda input, dim, keepdim: function(input) if dim is None else function(input, dim, keepdim)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "prod": _prod,
    "max": _extreme("max"),
    "min": _extreme("min"),
    "amax": lambda input, dim, keepdim: input.amax(() if dim is None else dim, keepdim),
    "amin": lambda input, dim, keepdim: input.amin(() if dim is None else dim, keepdim),
    "vector_norm": lambda input, **named: torch.linalg.vector_norm(input, **named),
    **{name: getattr(F, name) for name in "normalize layer_norm rms_norm mse_loss l1_loss".split()},
}


def reduces(name: str, values: Sequence[Any], named: Mapping[str, Any]) -> bool:
    if name not in _PARAMETERS or not any(isinstance(v, Dual) for v in (*values[:1], *named.values())):
        return False
    if name in ("max", "min"):  # of two values, these are `maximum` and `minimum`
        return "other" not in named and (len(values) != 2 or "keepdim" in named)
    return True


def _bound(name: str, values: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    if name in ("var", "std") and len(values) == 2 and isinstance(values[1], bool):
        values = (values[0], None, values[1])
    bound: dict[str, Any] = {"input": None, **_PARAMETERS[name]}
    bound |= dict(zip(bound, values, strict=False))
    bound |= {_OTHER_SPELLINGS.get(key, key): value for key, value in named.items()}
    if name in ("var", "std"):
        unbiased = int(bound.pop("unbiased"))
        bound["correction"] = unbiased if bound["correction"] is None else bound["correction"]
    if name == "rms_norm" and bound["eps"] is None:
        bound["eps"] = torch.finfo(torch.float32).eps  # also for halves, and for the run in float64
    if isinstance(bound.get("normalized_shape"), int):
        bound["normalized_shape"] = (bound["normalized_shape"],)
    return bound


def _tiny(key: str, value: Any) -> Any:
    if isinstance(value, Dual):
        return value.nominal.reshape((1,) * value.wide.dim())
    return (1,) * len(value) if key == "normalized_shape" else value


def call(arithmetic: Arithmetic, name: str, values: Sequence[Any], named: Mapping[str, Any]) -> Any:
    function, bound = _FUNCTIONS.get(name) or getattr(torch, name), _bound(name, values, named)
    nominal = function(**{key: _tiny(key, value) for key, value in bound.items()})
    if asked := bound.get("dtype"):
        bound["input"] = arithmetic.cast(bound["input"], asked)
        bound["dtype"] = None if asked.is_floating_point else asked
    wide = {key: value.wide if isinstance(value, Dual) else value for key, value in bound.items()}
    if isinstance(nominal, tuple):
        found = function(**wide)
        return Extreme(Dual.of(found.values, nominal[0].dtype), Dual.of(found.indices, torch.int64))
    if nominal.is_floating_point():
        wide = {k: v.to(arithmetic.wide) if isinstance(v, torch.Tensor) else v for k, v in wide.items()}
    result = function(**wide)
    if (
        arithmetic.noise
        and result.is_floating_point()
        and name in textbook.FUNCTIONS
        and wide["input"].numel()
    ):
        dims = _dims(
            wide["input"],
            wide.get("dim") if "dim" in wide else range(-len(wide.get("normalized_shape", ())), 0),
        )
        result = textbook.FUNCTIONS[name](arithmetic.noise, dims=dims, **wide).reshape(result.shape)
    return Dual.of(result, nominal.dtype)

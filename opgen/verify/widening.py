"""Running PyTorch code with wider floats than it believes that it has.

A tensor's elements are float32 or float64, and its storage remembers the nominal dtype, which is all that the
code sees. Each function is called first on tensors of the nominal dtypes, so that its overload, its errors
and its result's dtype are PyTorch's own. Then it is called on the wide tensors, which alias and differentiate
as any do.
"""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from opgen.runtime.bare_names import tensors_in

Function = Callable[..., Any]

_GET_DTYPE = vars(torch._C.TensorBase)["dtype"].__get__
_BLIND_TO_DTYPES = frozenset("__get__ __set__ __len__ size dim numel requires_grad_ register_hook".split())
# On the CPU, these read a second operand of one element before promotion has rounded it.
_SCALINGS = re.compile(r"(__i?)?(mul|multiply|(true_?|floor_?)?div(ide)?)_*")
_COMPARISONS = re.compile(r"_*(eq|ne|lt|le|gt|ge|not_equal|(less|greater)(_equal)?)_*")
_CASTS = frozenset("to type type_as float half bfloat16 double".split())


def nominal_dtype(tensor: Tensor) -> torch.dtype:
    return getattr(tensor.untyped_storage(), "nominal_dtype", tensor.dtype)


def is_float8(dtype: torch.dtype) -> bool:
    return bool(dtype.is_floating_point and dtype.itemsize == 1)


def _passing_for(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    if tensor.dtype is not dtype:
        vars(tensor.untyped_storage())["nominal_dtype"] = dtype
    return tensor


def whole_storage(tensor: Tensor) -> Tensor:
    return tensor.as_strided((tensor.untyped_storage().nbytes() // tensor.element_size(),), (1,), 0)


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_mapped(change, item) for item in value)
    return (
        {key: _mapped(change, item) for key, item in value.items()} if type(value) is dict else change(value)
    )


def _as_nominal(value: Any) -> Any:
    """A copy, since the call may write it."""
    return value.detach().to(nominal_dtype(value), copy=True) if isinstance(value, Tensor) else value


def _promoted_float(tensors: list[Tensor]) -> torch.dtype | None:
    floats = [
        tensor for tensor in tensors if tensor.is_floating_point() and not is_float8(nominal_dtype(tensor))
    ]
    deciding = [tensor for tensor in floats if tensor.dim()] or floats
    return functools.reduce(torch.promote_types, map(nominal_dtype, deciding)) if deciding else None


def _nan_to_num(input: Tensor, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Tensor:
    if not input.is_floating_point():
        return input.nan_to_num(nan, posinf, neginf)
    limits = torch.finfo(nominal_dtype(input))
    return input.nan_to_num(
        nan, limits.max if posinf is None else posinf, limits.min if neginf is None else neginf
    )


def _rms_norm(input: Tensor, normalized_shape: Any, weight: Any = None, eps: float | None = None) -> Tensor:
    usual = torch.finfo(torch.promote_types(nominal_dtype(input), torch.float32)).eps
    return F.rms_norm(input, normalized_shape, weight, usual if eps is None else eps)


def _gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """PyTorch's 1 + erf cancels, below -8 to nothing even in float64, which is to give the true value."""
    result = F.gelu(input, approximate=approximate)
    if input.dtype is not torch.float64:
        return result
    in_tail = (input < -1) & (input > -40)
    x = torch.where(in_tail, input, 0)
    if approximate == "tanh":
        return torch.where(in_tail, x * torch.sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)), result)
    return torch.where(in_tail, x * torch.erfc(-x / math.sqrt(2)) / 2, result)


def _group_norm(
    input: Tensor,
    num_groups: int,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    *_: Any,
    **__: Any,
) -> Tensor:
    """Of no elements, PyTorch's gradient of the weight takes in the NaN of an empty mean."""
    if input.numel():
        return torch.group_norm(input, num_groups, weight, bias, eps)
    return input + sum(each.sum() for each in (weight, bias) if each is not None)


# Left to themselves, the first two would take their defaults from the wide dtype.
_WIDE_FORMS: dict[str, Function] = {
    "nan_to_num": _nan_to_num,
    "nan_to_num_": lambda input, *rest, **named: input.copy_(_nan_to_num(input, *rest, **named)),
    "rms_norm": _rms_norm,
    "gelu": _gelu,
    "group_norm": _group_norm,
}


@dataclass
class _Twins:
    """A 16-bit intermediate, and its cast to its own dtype."""

    tensor: Tensor
    rounded: Tensor
    versions: tuple[int, int]

    @property
    def current(self) -> tuple[int, int]:
        return self.tensor._version, self.rounded._version


class Widening(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, wide: torch.dtype) -> None:
        super().__init__()
        self.wide = wide
        self._twins: list[_Twins] = []

    def _stored(self, dtype: torch.dtype) -> torch.dtype:
        return self.wide if dtype.is_floating_point and dtype.itemsize < self.wide.itemsize else dtype

    def widened(self, tensor: Tensor) -> Tensor:
        """A copy with the same strides. Call it outside the mode."""
        storage = whole_storage(tensor.detach()).to(self._stored(tensor.dtype), copy=True)
        copy = storage.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
        return _passing_for(copy.detach(), tensor.dtype)

    def _rounded(self, tensor: Tensor, dtype: torch.dtype) -> Tensor:
        """Only the value is rounded. Its gradient is an intermediate like any other."""
        copy = tensor.to(self._stored(dtype), copy=True)
        is_widened = tensor.is_floating_point() and nominal_dtype(tensor).itemsize <= 4 <= dtype.itemsize
        if not is_widened:
            copy.detach().copy_(tensor.detach().to(dtype))
        return _passing_for(copy, dtype)

    def _cast(self, tensor: Tensor, dtype: torch.dtype) -> Tensor:
        """To its own dtype a tensor is its own cast, unless it is an intermediate that this rounds."""
        if nominal_dtype(tensor) is not dtype:
            return self._rounded(tensor, dtype)
        if dtype.itemsize > 2:
            return tensor
        elements = whole_storage(tensor.detach())
        rounded = elements.to(dtype).to(elements.dtype)
        if ((rounded == elements) | elements.isnan()).all():
            return tensor
        copy = self._rounded(tensor, dtype)
        self._twins.append(_Twins(tensor, copy, (tensor._version, copy._version)))
        return copy

    def _carry_writes(self) -> None:
        """In PyTorch the twins are one tensor, so each sees the other's writes."""
        while twins := next((each for each in self._twins if each.versions != each.current), None):
            if twins.rounded._version != twins.versions[1]:
                twins.tensor.copy_(twins.rounded)
            else:
                twins.rounded.copy_(self._rounded(twins.tensor, nominal_dtype(twins.tensor)))
            twins.versions = twins.current

    def _converter(self, name: str, given: Any, native: Any) -> Callable[[Any], Any]:
        """What the call does to its operands before it computes: a `dtype` argument's cast, or promotion."""
        args, kwargs = given
        result = native.dtype if isinstance(native, Tensor) and name != "copy_" else None
        is_float = result is not None and result.is_floating_point
        is_asked = is_float and any(value is result for value in (*args, *kwargs.values()))
        compares = result is torch.bool and bool(_COMPARISONS.fullmatch(name))
        common = result if is_asked else _promoted_float(tensors_in(given)) or (result if is_float else None)

        second = args[1] if len(args) > 1 else kwargs.get("other")
        is_scaling = _SCALINGS.fullmatch(name) and isinstance(second, Tensor) and second.numel() == 1

        def converted(value: Any) -> Any:
            if is_scaling and value is second and is_float:
                return value.to(torch.promote_types(value.dtype, torch.float32))
            if common is None or not (compares or common is result):
                return value
            if compares and isinstance(value, int | float):
                return torch.tensor(value, dtype=torch.float64).to(common).item()
            if not isinstance(value, Tensor) or value.dtype is torch.bool or value.is_complex():
                return value
            is_kept = value.is_floating_point() and (
                nominal_dtype(value) is common or (value.dim() and not is_asked)
            )
            return value if is_kept and not is_asked else self._rounded(value, common)

        return converted

    def _call_wide(self, function: Function, given: Any, native: Any) -> Any:
        def stored(value: Any) -> Any:
            if isinstance(value, torch.dtype):
                return self._stored(value)
            if isinstance(value, Tensor) and value.dtype is not self._stored(value.dtype):
                return _passing_for(value.to(self.wide), value.dtype)  # a constant of the reference's module
            return value

        convert = self._converter(function.__name__, given, native)
        function = _WIDE_FORMS.get(function.__name__, function)
        usual = torch.get_default_dtype()
        torch.set_default_dtype(self._stored(usual))
        try:
            args, kwargs = _mapped(lambda value: stored(convert(value)), given)
            return function(*args, **kwargs)
        except (RuntimeError, IndexError):  # its integers are indices, and take no part in promotion
            args, kwargs = _mapped(stored, given)
            return function(*args, **kwargs)
        finally:
            torch.set_default_dtype(usual)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        given, name = (args, kwargs or {}), func.__name__
        if func == _GET_DTYPE:
            return nominal_dtype(args[0])
        if name in _BLIND_TO_DTYPES:
            return func(*args, **given[1])
        is_wide = any(nominal_dtype(tensor) is not tensor.dtype for tensor in tensors_in(given))
        values, named = _mapped(_as_nominal, given) if is_wide else given
        native = func(*values, **named)
        is_as_stored = not is_wide and name not in _WIDE_FORMS
        if is_as_stored and all(self._stored(each.dtype) is each.dtype for each in tensors_in(native)):
            return native
        if isinstance(native, torch.dtype) or name == "isclose":  # whose roundings are part of its meaning
            return native
        if name == "view" and any(isinstance(value, torch.dtype) for value in (*args, *named.values())):
            return self.widened(native)
        if name in _CASTS and isinstance(native, Tensor) and native.is_floating_point():
            names_dtype = name != "to" or any(
                isinstance(v, Tensor | torch.dtype) for v in (*args[1:], *named.values())
            )
            return self._cast(args[0], native.dtype) if names_dtype else args[0]
        result = self._call_wide(func, given, native)
        self._carry_writes()
        if isinstance(result, Tensor):
            result = result.to(self._stored(native.dtype))
        for wide, nominal in zip(tensors_in(result), tensors_in(native), strict=True):
            _passing_for(wide, nominal.dtype)
        for tensor in tensors_in((args[:1], result)):  # a float8 is never an intermediate, so writes round
            if is_float8(dtype := nominal_dtype(tensor)) and tensor.dtype is not dtype:
                elements = whole_storage(tensor.data)
                elements.copy_(elements.to(dtype))
        return result

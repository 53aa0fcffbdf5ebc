"""Each float function with its float64 reference and the error that it is allowed."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.nn import functional

LARGEST = torch.finfo(torch.float32).max


@dataclass(frozen=True)
class Case:
    name: str
    reference: Callable
    bound: float  # in float32 ulp
    tensors: int = 1
    scalars: tuple = ()
    floor: Callable | None = None  # of the arguments: a smaller result is measured in ulp of this
    floor_in_halves: bool = True
    domain: Callable | None = None  # of the arguments: the lanes that the bound covers
    remark: str = ""
    rounds_as_float32: bool = False  # ATen's float32 roundings are part of the meaning

    @property
    def label(self):
        if not self.scalars and self.tensors == 1:
            return self.name + self.remark
        scalars = (f"{s:g}" if isinstance(s, float) else str(s) for s in self.scalars)
        return f"{self.name}({', '.join([*'xyz'[: self.tensors], *scalars])}){self.remark}"


# PyTorch's float64 kernels for these cancel in a tail, or round pi * x. The values here do neither.


def gelu(x):
    return x * torch.erfc(-x * math.sqrt(0.5)) / 2


def gelu_tanh(x):
    return x * torch.sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))


def sin_pi(x):
    return torch.sin(math.pi * (x - x.round())) * (1 - 2 * (x.round() % 2))


def sinc(x):
    return torch.where(x == 0, 1.0, sin_pi(x) / (math.pi * x))


def sinc_slope(x):
    far = (torch.cos(math.pi * torch.fmod(x, 2)) - sinc(x)) / x
    return torch.where(x.abs() < 1e-4, -(math.pi**2) * x / 3, far)


def trigamma(x):
    reflected = (math.pi / sin_pi(x)) ** 2 - torch.polygamma(1, 1 + x.abs())
    return torch.where(x < 0, reflected, torch.polygamma(1, x.abs()))


def fmod(a, b):
    """PyTorch's vector kernel gives NaN when the quotient overflows; in float64 none does."""
    return torch.fmod(a.double(), b.double()).to(a.dtype)


def remainder(a, b):
    return torch.remainder(a.double(), b.double()).to(a.dtype)


def floor_divide(a, b):
    """ATen's scalar kernel, which it takes for strided operands."""
    return torch.floor_divide(*torch.stack([a, b], dim=-1).unbind(-1))


def logit_eps(x, eps):
    upper = float(1 - torch.tensor(eps, dtype=torch.float32))  # ATen's float32 kernel rounds this bound
    return torch.logit(torch.where(x < eps, eps, torch.where(x > upper, upper, x)))


def round_decimals(x, scale, negative):
    return torch.round(x, decimals=round(math.log10(scale)) * (-1 if negative else 1))


def slope_of(function):
    def slope(x):
        x = x.clone().requires_grad_()
        return torch.autograd.grad(function(x).sum(), x)[0]

    return slope


def one(*arguments):
    return torch.ones_like(arguments[0])


def lerp_stays_finite(start, end, weight):
    """A finite float32 lerp overflows on the way where end - start or its multiple does, as in ATen."""
    largest_step = (end - start).abs() * (weight.abs() + 1)
    return (largest_step < LARGEST) | ~(start + end + weight).isfinite()


def larger_term(start, end, weight):
    return torch.maximum(torch.maximum(start.abs(), end.abs()), ((end - start) * weight).abs())


def named(name, bound, **options):
    """A case whose reference is PyTorch's function of the same name."""
    home = next(module for module in (torch, torch.special, functional) if hasattr(module, name))
    return Case(name, getattr(home, name), bound, **options)


NEGATIVE_ARGUMENTS = {"remark": ", x < 0", "domain": lambda x: x < 0, "floor": one, "floor_in_halves": False}

CASES = (
    *(named(name, 0) for name in ("sign", "floor", "ceil", "round", "trunc", "frac", "relu")),
    *(named(name, 0) for name in ("isnan", "isinf", "isfinite", "isposinf", "isneginf", "signbit")),
    *(named(name, 0, tensors=2) for name in ("copysign", "fmax", "fmin", "heaviside")),
    Case("round_decimals", round_decimals, 0, scalars=(1000.0, False), rounds_as_float32=True),
    Case("round_decimals", round_decimals, 0, scalars=(100.0, True), rounds_as_float32=True),
    Case("fmod", fmod, 0, tensors=2),
    Case("remainder", remainder, 0, tensors=2, rounds_as_float32=True),
    Case("floor_divide", floor_divide, 0, tensors=2, rounds_as_float32=True),
    Case("trunc_divide", lambda a, b: torch.div(a, b, rounding_mode="trunc"), 0, 2, rounds_as_float32=True),
    named("lerp", 4, tensors=3, floor=larger_term, domain=lerp_stays_finite),
    *(named(name, 4) for name in ("reciprocal", "sqrt", "rsqrt")),
    named("hypot", 4, tensors=2),
    named("pow", 4, tensors=2),
    *(named("pow", 4, scalars=(y,)) for y in (0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.5, -0.5)),
    *(named("pow", 4, scalars=(y,)) for y in (-1.0, -2.0, -3.0, -4.0, 9.0, 2.2)),
    *(named("pow", 6, scalars=(y,)) for y in (7.0, 8.0)),
    *(named(name, 4) for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logit")),
    Case("logit_eps", logit_eps, 4, scalars=(1e-6,)),
    *(named(name, 4, tensors=2, floor=one) for name in ("logaddexp", "logaddexp2")),
    *(named(name, 4, tensors=2) for name in ("xlogy", "xlog1py")),
    *(named(name, 4) for name in ("sin", "cos", "tan", "asin", "acos", "atan")),
    named("atan2", 4, tensors=2),
    Case("sinc", sinc, 4),
    *(named(name, 4) for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")),
    *(named(name, 4) for name in ("erf", "erfc", "erfinv")),
    *(named(name, 4) for name in ("erfcx", "ndtri")),
    *(named(name, 6) for name in ("i0e", "i1e")),
    *(named(name, 4, domain=lambda x: ~(x < 0)) for name in ("lgamma", "digamma")),
    named("lgamma", 16, **NEGATIVE_ARGUMENTS),
    named("digamma", 16, **NEGATIVE_ARGUMENTS),
    Case("trigamma", trigamma, 4),
    *(named(name, 4) for name in ("sigmoid", "silu", "mish", "selu", "hardsigmoid", "hardswish")),
    Case("logsigmoid", functional.logsigmoid, 4),
    Case("gelu", gelu, 4),
    Case("gelu_tanh", gelu_tanh, 4),
    named("softplus", 4, scalars=(1.0, 20.0)),
    named("softplus", 4, scalars=(0.3, 5.0), floor=one, floor_in_halves=False),
    named("leaky_relu", 4, scalars=(0.01,)),
    *(named(name, 4, scalars=(alpha,)) for name in ("elu", "celu") for alpha in (1.0, 1.7)),
    named("hardshrink", 0, scalars=(0.5,)),
    named("softshrink", 0.5, scalars=(0.3,)),
    Case("sigmoid_slope", slope_of(torch.sigmoid), 4, floor=one),
    Case("tanh_slope", slope_of(torch.tanh), 4, floor=one),
    Case("silu_slope", slope_of(functional.silu), 4, floor=one),
    Case("mish_slope", slope_of(functional.mish), 4, floor=one),
    Case("gelu_slope", slope_of(functional.gelu), 4, floor=one),
    Case("gelu_tanh_slope", slope_of(lambda x: functional.gelu(x, approximate="tanh")), 4, floor=one),
    Case("sinc_slope", sinc_slope, 4, floor=one),
)


def _gelu_error(x):
    return torch.minimum(x.abs() * torch.where(x < -4, 2.0**-26, 2.0**-24), gelu(x).abs())


# What the default precision may add to the bounds above. CPU PyTorch's float32 kernels are as far off.
PYTORCH_ERRORS = {
    "gelu": _gelu_error,
    "gelu_tanh": _gelu_error,
    "sigmoid": lambda x: x.sigmoid() * (x < -88.7),
    "silu": lambda x: functional.silu(x).abs() * (x < -88.7),
    "mish": lambda x: x.clamp(-105, 0).abs() * 2.0**-149,
}

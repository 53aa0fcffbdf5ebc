"""PyTorch's float functions, as float32 formulas over the basic instructions. See docs/accuracy.md.

tools/fit_coefficients.py fits every polynomial and ratio to the least largest error, on mpmath's values.
The 910b rounds every product, and has no float64. Where an exponential would magnify a rounding (pow, erfc,
gelu), factors are split into short pieces, whose products are exact. Where a sum would cancel (expm1, log1p,
tanh, atanh), its rounding is recovered and put back, which relies on Ln being within 1 ulp beside 1 too.
Long polynomials go two terms at a time, which suits Axpy. The bounds hold whether or not products are fused.
"""

from collections.abc import Callable

from opgen.ir import values
from opgen.ir.values import Value
from opgen.mathlib.floats import (
    activations,
    bessel,
    comparisons,
    division,
    error_functions,
    exponentials,
    gamma,
    gelu,
    hyperbolic,
    inverse_trigonometric,
    logarithms,
    powers,
    products,
    rounding,
    signs,
    slopes,
    torch_forms,
    trigonometric,
)

FLOAT_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "sign": signs.sign,
    "signbit": signs.signbit,
    "copysign": signs.copysign,
    "isnan": comparisons.isnan,
    "isinf": comparisons.isinf,
    "isfinite": comparisons.isfinite,
    "isposinf": comparisons.isposinf,
    "isneginf": comparisons.isneginf,
    "fmax": comparisons.fmax,
    "fmin": comparisons.fmin,
    "heaviside": comparisons.heaviside,
    "floor": rounding.floor,
    "ceil": rounding.ceil,
    "round": rounding.round_to_even,
    "trunc": rounding.trunc,
    "frac": rounding.frac,
    "round_decimals": rounding.round_decimals,
    "fmod": division.fmod,
    "remainder": division.remainder,
    "floor_divide": division.floor_divide,
    "trunc_divide": division.trunc_divide,
    "lerp": products.lerp,
    "sqrt": values.sqrt,
    "reciprocal": powers.reciprocal,
    "rsqrt": powers.rsqrt,
    "hypot": powers.hypot,
    "pow": powers.power,
    "exp": values.exp,
    "exp2": exponentials.exp2,
    "expm1": exponentials.expm1,
    "log": values.log,
    "log2": logarithms.log2,
    "log10": logarithms.log10,
    "log1p": logarithms.log1p,
    "logit": logarithms.logit,
    "logit_eps": logarithms.logit_eps,
    "logaddexp": logarithms.logaddexp,
    "logaddexp2": logarithms.logaddexp2,
    "xlogy": logarithms.xlogy,
    "xlog1py": logarithms.xlog1py,
    "sin": trigonometric.sin,
    "cos": trigonometric.cos,
    "tan": trigonometric.tan,
    "sinc": trigonometric.sinc,
    "asin": inverse_trigonometric.asin,
    "acos": inverse_trigonometric.acos,
    "atan": inverse_trigonometric.atan,
    "atan2": inverse_trigonometric.atan2,
    "sinh": hyperbolic.sinh,
    "cosh": hyperbolic.cosh,
    "tanh": hyperbolic.tanh,
    "asinh": hyperbolic.asinh,
    "acosh": hyperbolic.acosh,
    "atanh": hyperbolic.atanh,
    "erf": error_functions.erf,
    "erfc": error_functions.erfc,
    "erfinv": error_functions.erfinv,
    "erfcx": error_functions.erfcx,
    "ndtri": error_functions.ndtri,
    "i0e": bessel.i0e,
    "i1e": bessel.i1e,
    "lgamma": gamma.lgamma,
    "digamma": gamma.digamma,
    "trigamma": gamma.trigamma,
    "sigmoid": activations.sigmoid,
    "silu": activations.silu,
    "mish": activations.mish,
    "logsigmoid": activations.logsigmoid,
    "softplus": activations.softplus,
    "relu": activations.relu,
    "leaky_relu": activations.leaky_relu,
    "elu": activations.elu,
    "selu": activations.selu,
    "celu": activations.celu,
    "hardsigmoid": activations.hardsigmoid,
    "hardswish": activations.hardswish,
    "hardshrink": activations.hardshrink,
    "softshrink": activations.softshrink,
    "gelu": gelu.gelu,
    "gelu_tanh": gelu.gelu_tanh,
    "sigmoid_slope": slopes.sigmoid_slope,
    "tanh_slope": slopes.tanh_slope,
    "silu_slope": slopes.silu_slope,
    "mish_slope": slopes.mish_slope,
    "gelu_slope": slopes.gelu_slope,
    "gelu_tanh_slope": slopes.gelu_tanh_slope,
    "sinc_slope": slopes.sinc_slope,
}

# Under `precision: exact`, for values that PyTorch would round to float16 or bfloat16. They give up a few
# bits in the negative tail.
SHORT_FLOAT_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "gelu": gelu.short_gelu,
    "gelu_tanh": gelu.short_gelu_tanh,
    "silu": activations.short_silu,
    "mish": torch_forms.mish,
}

# What the default precision puts in their place, anywhere in a formula.
TORCH_FLOAT_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "sigmoid": torch_forms.sigmoid,
    "silu": torch_forms.silu,
    "mish": torch_forms.mish,
    "gelu": torch_forms.gelu,
    "gelu_tanh": torch_forms.gelu_tanh,
    "silu_slope": torch_forms.silu_slope,
    "gelu_tanh_slope": torch_forms.gelu_tanh_slope,
}

# The same for `precision: fast`.
FAST_FLOAT_FUNCTIONS: dict[str, Callable[..., Value]] = {
    **TORCH_FLOAT_FUNCTIONS,
    "log2": lambda x: values.log(x) * logarithms.LOG2_E,
}

"""Which calls are timed."""

import math
from dataclasses import dataclass, replace

from opgen.emit.tree import PlannedOperator
from opgen.spec.model import Spec
from opgen.speed.request import MAIN, CallRequest, Shape, parse_requests, parse_shape

BESIDE_BASELINES = ["sqrt", "add", "gelu:approximate=tanh", "layer_norm"]
SIZES = "1K,4K,16K,64K,256K,1M,4M,16M,64M"
BESIDE_A_COPY = """
    abs neg sign square reciprocal sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan
    sinh cosh tanh asinh acosh atanh erf erfc erfinv sinc lgamma digamma logit floor ceil round trunc frac
    nan_to_num isnan isinf isfinite isposinf isneginf signbit
    add sub mul div floor_divide remainder fmod pow atan2 hypot copysign maximum minimum fmax fmin logaddexp
    xlogy lerp addcmul addcdiv clamp where masked_fill isclose eq ne lt le gt ge
    logical_and logical_not logical_or logical_xor
    bitwise_and bitwise_not bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift
    relu relu6 leaky_relu elu selu celu gelu gelu:approximate=tanh silu mish sigmoid logsigmoid softplus
    softsign hardtanh hardsigmoid hardswish hardshrink softshrink
    bias_gelu silu_mul adamw_step
    softmax log_softmax layer_norm rms_norm add_rms_norm swiglu geglu embedding dynamic_quant
    add_rms_norm_quant rotary_embedding rotary_embedding:is_neox=False
""".split()

# Where normal values would give finite results, but are not what people pass.
_RANGES = {
    **{op: ["x=0.1:10"] for op in ("lgamma", "digamma")},
    **{op: ["other=0.5:2"] for op in ("floor_divide", "remainder", "fmod")},
    **{op: ["other=0:8"] for op in ("bitwise_left_shift", "bitwise_right_shift")},
    "lerp": ["weight=0:1"],
}
_ONE_ROW = {"bias_gelu": "bias"}
_SHORTEST_ROW, _LONGEST_ROW = 1024, 8192


@dataclass(frozen=True)
class Case:
    label: str  # the operator, with the arguments that were given
    op: str
    request: CallRequest

    @property
    def shape(self) -> Shape:
        return self.request.shapes[MAIN]


def op_of(label: str) -> str:
    return label.partition(":")[0]


def shape_of(size: str) -> Shape:
    """A bare count becomes a matrix that is nearly square, so that row operators can take it too."""
    shape = parse_shape(size)
    if len(shape) != 1:
        return shape
    columns = min(max(1 << math.ceil(math.log2(shape[0]) / 2), _SHORTEST_ROW), _LONGEST_ROW)
    return (1, *shape) if shape[0] % columns else (shape[0] // columns, columns)


def _cases_of(label: str, spec: Spec, dtypes: list[str], shapes: list[Shape]) -> list[Case]:
    op, *arguments = label.split(":")
    tensors = {argument.name for argument in spec.schema.arguments}
    ranges = [text for text in _RANGES.get(op, []) if text.partition("=")[0] in tensors]
    rows = {_ONE_ROW.get(op, MAIN)} & tensors
    return [
        Case(label, op, replace(request, shapes={MAIN: shape} | dict.fromkeys(rows, shape[-1:])))
        for request in parse_requests(spec, dtypes=dtypes, arguments=arguments, ranges=ranges)
        for shape in shapes
    ]


def all_cases(
    labels: list[str], planned: list[PlannedOperator], dtypes: list[str], shapes: list[Shape]
) -> list[Case]:
    specs = {entry.operator.name: entry.operator.spec for entry in planned}
    return [case for label in labels for case in _cases_of(label, specs[op_of(label)], dtypes, shapes)]

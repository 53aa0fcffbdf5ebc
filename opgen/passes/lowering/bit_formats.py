"""Conversions to and from a float8, and views as another dtype."""

from opgen.dtypes import FLOAT8S, FLOAT_FORMATS, FLOATS, Dtype
from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node
from opgen.ir.instructions import Kind, Op
from opgen.ir.program import Program
from opgen.ir.values import (
    Value,
    bits,
    equal,
    from_bits,
    instruction,
    maximum,
    minimum,
    shift_right_unsigned,
    where,
)
from opgen.mathlib.floats.formats import code_of, decoded, float8_code
from opgen.mathlib.integers.either_width import low_word
from opgen.passes.if_conversion import rewritten
from opgen.passes.lowering.lanes import Converter, Lanes


def _code(to: Converter, node: Node) -> Value:
    return low_word(to.integer(node, node.dtype, exact=False))


def float8_lanes(to: Converter, node: Node) -> Lanes:
    (source,) = node.operands
    if node.dtype.is_float8:
        return Lanes(integer=float8_code(to.real(source), *node.dtype.possible))
    return Lanes(decoded(_code(to, source), *source.dtype.possible))


def bitcast_lanes(to: Converter, node: Node) -> Lanes:
    (source,), (own,), (target,) = node.operands, node.common.possible, node.dtype.possible
    code = code_of(to.real(source), own) if own in FLOATS else _code(to, source)
    return Lanes(decoded(code, target)) if target in FLOATS else Lanes(integer=code, unwrapped=True)


def _cast_to_float8(x: Value, dtype: Dtype) -> Value:
    """Kernels keep infinities, so Cast does not saturate. No page says which code it gives for NaN."""
    limit = FLOAT_FORMATS[dtype].largest
    in_range = minimum(maximum(x, -limit), limit) if dtype is Dtype.FLOAT8_E4M3FN else x
    code = instruction(Op.TO_FLOAT8, Kind.INT, in_range, detail=dtype)
    return where(equal(x, x), code, shift_right_unsigned(bits(x), 24) | 0x7F)


def with_float8_casts(program: Program) -> Program:
    """For register loops, which have an instruction for each way."""
    forms: dict[Value, Value] = {}
    order = in_dependency_order(program.roots, lambda value: value.operands)
    for value in (value for value in order if not value.uniform):
        # Each conversion has one such step, which reads what it converts.
        if value.op is Op.SHIFT_RIGHT_UNSIGNED and value.detail == 31:
            x = from_bits(value.operands[0])
            forms |= {float8_code(x, dtype): _cast_to_float8(x, dtype) for dtype in FLOAT8S}
        elif value.op is Op.SHIFT_LEFT and value.detail == 24:
            (code,) = value.operands
            casts = (instruction(Op.FROM_FLOAT8, Kind.FLOAT, code, detail=dtype) for dtype in FLOAT8S)
            forms |= {decoded(code, cast.detail): cast for cast in casts}
    return program if forms.keys().isdisjoint(order) else program.storing(rewritten(program.roots, forms.get))

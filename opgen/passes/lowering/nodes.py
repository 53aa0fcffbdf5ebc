"""One node of a formula as instructions, given the lanes of its operands."""

from collections.abc import Callable
from functools import cache, reduce
from operator import and_
from typing import Any

from opgen.dtypes import Category, Dtype
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, DtypeRule
from opgen.ir.graph import Node, Query, Role
from opgen.ir.instructions import Kind, Op
from opgen.ir.program import Form, Stored
from opgen.ir.values import Value, maximum, minimum, to_int, where
from opgen.mathlib import integers, reductions, scans
from opgen.mathlib.floats import SHORT_FLOAT_FUNCTIONS
from opgen.mathlib.floats.rough import ROUGH_FORMS, ROUGH_IN_HALVES
from opgen.mathlib.integers import Integer, Wide
from opgen.mathlib.integers.division import DIVISIONS
from opgen.mathlib.integers.either_width import words_of, zero_or_one
from opgen.passes.lowering import primitives, sorts
from opgen.passes.lowering.allowances import Allowance
from opgen.passes.lowering.bit_formats import bitcast_lanes, float8_lanes
from opgen.passes.lowering.lanes import Converter, Lanes, has_dtype, host_number, resized
from opgen.spec.model import Precision


@cache
def _applied(function: Callable[..., Any], *operands: Integer) -> Any:
    """The programs of a branch mostly apply the same functions to the same values."""
    return function(*operands)


def _in_floats(to: Converter, node: Node, operands: list[Value]) -> Value:
    """By the shortest form that is accurate enough here."""
    name, allowance = node.detail.name.lstrip("_"), to.allowances.get(node, Allowance())
    usual: Value = _applied(primitives.IN_FLOATS[to.precision][name], *operands)
    if to.precision is Precision.EXACT:
        short = SHORT_FLOAT_FUNCTIONS.get(name)
        return where(has_dtype(node.common, Dtype.FLOAT32), usual, short(*operands)) if short else usual
    has_rough_forms = to.precision is Precision.FAST or name in ROUGH_IN_HALVES
    forms = list(filter(allowance.admits, ROUGH_FORMS.get(name, ()))) if has_rough_forms else []
    if not forms:
        return usual
    relative = (form for form in forms if allowance.admits_in_float32(form))
    in_float32 = next((form.function(*operands) for form in relative), usual)
    in_halves = (
        has_dtype(rule, Dtype.FLOAT16) | has_dtype(rule, Dtype.BFLOAT16) for rule in allowance.results
    )
    return where(reduce(and_, in_halves), forms[0].function(*operands), in_float32)


def _primitive(to: Converter, node: Node) -> Lanes:
    name, dtype = node.detail.name.lstrip("_"), node.common
    if dtype is BOOL and name in primitives.IN_MASKS:
        return Lanes(mask=primitives.IN_MASKS[name](*map(to.mask, node.operands)))
    if node in to.in_floats:
        return Lanes(mask=_in_floats(to, node, list(map(to.real, node.operands))))
    real = integer = None
    if to.may_be_float(dtype):
        compares = node.detail.predicate and not node.detail.floating
        operands = [
            to.rounded(o, dtype, unless_it_has_it=True) if compares else to.promoted(node, at)
            for at, o in enumerate(node.operands)
        ]
        real = _in_floats(to, node, operands)
    if to.may_be_integer(dtype):
        numbers = [to.integer(o, dtype, exact=name not in primitives.MODULAR) for o in node.operands]
        integer = _applied(primitives.IN_INTEGERS[name], *numbers)
        if name in DIVISIONS and not to.is_wide(dtype):
            short = DIVISIONS[name](*numbers, is_short=True)
            integer = integers.select(has_dtype(dtype, Dtype.INT32), integer, short)
        if name == "sub" and isinstance(integer, Wide) and all(map(to.is_int32_iota, node.operands)):
            integer = integers.widen(integer.low)
        if name in primitives.IN_ZEROS_AND_ONES:
            as_bool = primitives.IN_ZEROS_AND_ONES[name](*numbers)
            integer = integers.select(has_dtype(dtype, Dtype.BOOL), as_bool, integer)
    if node.detail.predicate:
        masks = [mask for mask in (real, integer) if isinstance(mask, Value)]
        return Lanes(mask=where(to.is_float(dtype), masks[0], masks[-1]))
    if dtype is BOOL and integer is not None:
        return Lanes(mask=integers.is_nonzero(integer))
    return Lanes(real, integer, unwrapped=name not in primitives.CLOSED)


def _where(to: Converter, node: Node) -> Lanes:
    condition, sides, dtype = to.mask(node.operands[0]), node.operands[1:], node.dtype
    if dtype is BOOL:
        return Lanes(mask=where(condition, *map(to.mask, sides)))
    real = where(condition, to.promoted(node, 1), to.promoted(node, 2)) if to.may_be_float(dtype) else None
    if not to.may_be_integer(dtype):
        return Lanes(real)
    if_true, if_false = (to.integer(side, dtype, exact=False) for side in sides)
    return Lanes(real, integers.select(condition, if_true, if_false), unwrapped=True)


def _saturated(to: Converter, real: Value, dtype: DtypeRule) -> Integer:
    """A float as an integer of the dtype: truncated, held to its range, and 0 for NaN."""
    number = to_int(real)
    if any(possible.size < 4 and possible.category is Category.INTEGER for possible in dtype.possible):
        lowest, highest = (host_number(Query(end, dtypes=(dtype.base,)), Kind.INT) for end in ("min", "max"))
        number = minimum(maximum(number, lowest), highest)
    if not to.is_wide(dtype):
        return number
    return integers.select(
        has_dtype(dtype, Dtype.INT64), integers.float_to_wide(real), integers.widen(number)
    )


def _cast_to_integer(to: Converter, source: Node, dtype: DtypeRule) -> Integer:
    if source.on_host or not to.may_be_float(source.dtype):
        number = to.integer(source, dtype, exact=False)
    else:
        number = _saturated(to, to.real(source), dtype)
        if to.may_be_integer(source.dtype):
            number = integers.select(
                to.is_float(source.dtype), number, to.integer(source, dtype, exact=False)
            )
    if Dtype.BOOL not in dtype.possible or source.dtype.base is dtype.base:
        return number
    truth = resized(zero_or_one(to.mask(source)), isinstance(number, Wide))
    return integers.select(has_dtype(dtype, Dtype.BOOL), truth, number)


def _conversion(to: Converter, node: Node) -> Lanes:
    source, dtype = node.operands[0], node.dtype
    if dtype is BOOL:
        return Lanes(mask=to.mask(source))
    real = None
    if to.may_be_float(dtype) and node.role is Role.CAST:
        real = to.rounded(source, dtype, unless_it_has_it=False)
    elif to.may_be_float(dtype):
        real = to.promoted(node, 0) if node.role is Role.PROMOTE else to.real(source)
    if not to.may_be_integer(dtype):
        return Lanes(real)
    if node.role is Role.PROMOTE:
        return Lanes(real, to.integer(source, dtype, exact=False), unwrapped=True)
    return Lanes(real, _cast_to_integer(to, source, dtype), unwrapped=source.constant not in range(128))


def _reduction(to: Converter, node: Node) -> Lanes:
    function, dtype, (source, *others) = node.detail.function, node.common, node.operands
    name = function.name.lstrip("_")
    if function.positional and not function.scan and to.assumption.finds_positions:
        others = []
    takes_indices = function.positional or function.picks
    rest = [to.integer(o, o.dtype, exact=True) if takes_indices else to.real(o) for o in others]
    table, over = (scans, to.carry) if function.scan else (reductions, to.accumulate)
    is_fast = to.precision is Precision.FAST and not function.scan
    in_floats = reductions.FAST_IN_FLOATS if is_fast else table.IN_FLOATS
    real = in_floats[name](over, to.real(source), *rest) if to.may_be_float(dtype) else None
    integer = None
    if to.may_be_integer(dtype):
        number = to.integer(source, dtype, exact=name not in table.MODULAR)
        integer = table.IN_INTEGERS[name](over, number, *rest)
        if name == "sum" and Dtype.BOOL in dtype.possible:
            truth = zero_or_one(integers.is_nonzero(integer))
            integer = integers.select(
                has_dtype(dtype, Dtype.BOOL), resized(truth, to.is_wide(dtype)), integer
            )
    if function.positional:
        positions = [position for position in (real, integer) if position is not None]
        return Lanes(integer=integers.select(to.is_float(dtype), positions[0], positions[-1]))
    if dtype is BOOL and integer is not None:
        return Lanes(mask=integers.is_nonzero(integer))
    assert not isinstance(real, Wide)
    return Lanes(real, integer, unwrapped=name in table.MODULAR)


def lanes_of(to: Converter, node: Node) -> Lanes:
    match node.role:
        case Role.PRIMITIVE:
            return _primitive(to, node)
        case Role.WHERE:
            return _where(to, node)
        case Role.REDUCE if node.is_scan and node.detail.function.gradients:  # see scans.formulas
            return _conversion(to, graph.node(Role.PROMOTE, None, node.operands[1:2], node.dtype))
        case Role.REDUCE:
            return _reduction(to, node)
        case Role.FLOAT8:
            return float8_lanes(to, node)
        case Role.BITCAST:
            return bitcast_lanes(to, node)
        case Role.SORT_DIGIT:
            return sorts.digit_lanes(to, node)
        case Role.SORT:
            return sorts.position_lanes(to, node)
        case Role.SORTED:
            return sorts.payload_lanes(to, node)
        case Role.DEFINED if node.operands[-1] in to.lanes:
            return to.lanes[node.operands[-1]]
        case Role.DEFINED:  # its body is a tensor or a number as it stands
            return _conversion(to, graph.node(Role.PROMOTE, None, node.inputs, node.dtype))
    return _conversion(to, node)


def stores_of(to: Converter, index: int, result: Node) -> list[Stored]:
    """The store rounds and wraps, so the program leaves that to it."""
    if result.dtype is BOOL:
        return [Stored(index, Form.TRUTH, (where(to.mask(result), 1.0, 0.0),))]
    stores = []
    if to.may_be_float(result.dtype):
        real = to.real(result) if result.role is Role.TENSOR else to.lanes[result].real
        assert real is not None
        rounds_twice = result.role is Role.CAST and real.op is Op.NARROW
        stores.append(Stored(index, Form.FLOAT, (to.real(result.operands[0]) if rounds_twice else real,)))
    if to.may_be_integer(result.dtype):
        number = to.integer(result, result.dtype, exact=False)
        stores.append(Stored(index, Form.INT64 if isinstance(number, Wide) else Form.INT32, words_of(number)))
    return stores

"""From a branch's formula graph to the programs that serve all its calls."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from opgen.dtypes import BOOLS, FLOATS, INTEGERS, Category, Dtype
from opgen.formula import graph
from opgen.formula.dtype_rules import BOOL, DtypeRule, fixed
from opgen.formula.graph import Node, Query, Role
from opgen.formula.operator import Branch
from opgen.graphs import in_dependency_order
from opgen.lowering import integers, primitives, reductions
from opgen.lowering.allowances import Allowance, allowances
from opgen.lowering.floats import SHORT_FLOAT_FUNCTIONS
from opgen.lowering.floats.rough import ROUGH_FORMS
from opgen.lowering.instructions import Kind, Op
from opgen.lowering.integers import Integer, Wide
from opgen.lowering.lanes import Converter, Lanes, has_dtype, host_number, resized
from opgen.lowering.program import Assumption, Form, Program, Stored
from opgen.lowering.values import Value, constant, maximum, minimum, to_int, where
from opgen.spec.model import Spec

# Shorter programs wait for memory anyway.
_WORTH_A_PROGRAM = 25


@cache
def _applied(function: Callable[..., Any], *operands: Integer) -> Any:
    """The programs of a branch mostly apply the same functions to the same values."""
    return function(*operands)


def _in_floats(to: Converter, node: Node, fast: bool, operands: list[Value]) -> Value:
    """By the shortest form that is accurate enough here."""
    name, allowance = node.detail.name.lstrip("_"), to.allowances.get(node, Allowance())
    for form in ROUGH_FORMS.get(name, ()):
        if allowance.admits(form):
            return form.function(*operands)
    if fast and name in primitives.FAST_IN_FLOATS:
        return primitives.FAST_IN_FLOATS[name](*operands)
    exact: Value = _applied(primitives.IN_FLOATS[name], *operands)
    if name not in SHORT_FLOAT_FUNCTIONS:
        return exact
    return where(has_dtype(node.common, Dtype.FLOAT32), exact, SHORT_FLOAT_FUNCTIONS[name](*operands))


def _primitive(to: Converter, node: Node, fast: bool) -> Lanes:
    name, dtype = node.detail.name.lstrip("_"), node.common
    if dtype is BOOL and name in primitives.IN_MASKS:
        return Lanes(mask=primitives.IN_MASKS[name](*map(to.mask, node.operands)))
    real = integer = None
    if to.may_be_float(dtype):
        compares = node.detail.predicate and not node.detail.floating
        operands = [
            to.rounded(o, dtype, unless_it_has_it=True) if compares else to.real(o) for o in node.operands
        ]
        real = _in_floats(to, node, fast, operands)
    if to.may_be_integer(dtype):
        numbers = [to.integer(o, dtype, exact=name not in primitives.MODULAR) for o in node.operands]
        integer = _applied(primitives.IN_INTEGERS[name], *numbers)
        if name == "sub" and isinstance(integer, Wide) and all(map(to.is_near_counter, node.operands)):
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
    real = where(condition, *map(to.real, sides)) if to.may_be_float(dtype) else None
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
    truth = resized(where(to.mask(source), constant(1, Kind.INT), 0), isinstance(number, Wide))
    return integers.select(has_dtype(dtype, Dtype.BOOL), truth, number)


def _conversion(to: Converter, node: Node) -> Lanes:
    source, dtype = node.operands[0], node.dtype
    if dtype is BOOL:
        return Lanes(mask=to.mask(source))
    real = None
    if to.may_be_float(dtype):
        real = (
            to.rounded(source, dtype, unless_it_has_it=False) if node.role is Role.CAST else to.real(source)
        )
    if not to.may_be_integer(dtype):
        return Lanes(real)
    if node.role is Role.PROMOTE:
        return Lanes(real, to.integer(source, dtype, exact=False), unwrapped=True)
    return Lanes(real, _cast_to_integer(to, source, dtype), unwrapped=source.constant not in range(128))


def _reduction(to: Converter, node: Node) -> Lanes:
    function, dtype, (source, *others) = node.detail.function, node.common, node.operands
    name = function.name.lstrip("_")
    rest = [to.integer(o, o.dtype, exact=True) if function.positional else to.real(o) for o in others]
    real = (
        reductions.IN_FLOATS[name](to.accumulate, to.real(source), *rest) if to.may_be_float(dtype) else None
    )
    integer = None
    if to.may_be_integer(dtype):
        number = to.integer(source, dtype, exact=name not in reductions.MODULAR)
        integer = reductions.IN_INTEGERS[name](to.accumulate, number, *rest)
        if name == "sum" and Dtype.BOOL in dtype.possible:
            truth = where(integers.is_nonzero(integer), constant(1, Kind.INT), 0)
            integer = integers.select(
                has_dtype(dtype, Dtype.BOOL), resized(truth, to.is_wide(dtype)), integer
            )
    if function.positional:
        positions = [position for position in (real, integer) if position is not None]
        return Lanes(integer=integers.select(to.is_float(dtype), positions[0], positions[-1]))
    if dtype is BOOL and integer is not None:
        return Lanes(mask=integers.is_nonzero(integer))
    assert not isinstance(real, Wide)
    return Lanes(real, integer, unwrapped=name in reductions.MODULAR)


def _lanes(to: Converter, node: Node, fast: bool) -> Lanes:
    match node.role:
        case Role.PRIMITIVE:
            return _primitive(to, node, fast)
        case Role.WHERE:
            return _where(to, node)
        case Role.REDUCE:
            return _reduction(to, node)
        case Role.DEFINED if node.operands[-1] in to.lanes:
            return to.lanes[node.operands[-1]]
    return _conversion(
        to, graph.node(Role.PROMOTE, None, node.inputs, node.dtype) if node.role is Role.DEFINED else node
    )


def _stores(to: Converter, index: int, result: Node) -> list[Stored]:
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
        wide = isinstance(number, Wide)
        planes = (number.low, number.high) if isinstance(number, Wide) else (number,)
        stores.append(Stored(index, Form.INT64 if wide else Form.INT32, planes))
    return stores


def lower_as(
    branch: Branch,
    assumption: Assumption,
    fast: bool,
    accumulate: reductions.Accumulate = reductions.in_one_tile,
    allowed: Mapping[Node, Allowance] | None = None,
) -> tuple[Program, Converter]:
    to = Converter(assumption, accumulate=accumulate, allowances=allowed or {})
    for node in in_dependency_order(branch.results, lambda node: () if node.on_host else node.inputs):
        if not node.on_host and node.role is not Role.TENSOR:
            to.lanes[node] = _lanes(to, node, fast)
    stores = tuple(
        store for index, result in enumerate(branch.results) for store in _stores(to, index, result)
    )
    conditions = [(graph.is_floating(rule), bool(assumption.floats)) for rule in to.assumed_category]
    conditions += [
        (graph.same_dtype(rule, fixed(Dtype.INT64)), False)
        for rule in (() if assumption.wide else to.assumed_width)
    ]
    conditions += [(graph.query(Query("is_number", at), BOOL), True) for at in assumption.numbers]
    name = _name(assumption, to, stores) + "ByNumber" * bool(assumption.numbers)
    return Program(name, assumption, tuple(conditions), stores, _uniform_dtypes(assumption, to)), to


def _uniform_dtypes(assumption: Assumption, to: Converter) -> frozenset[Dtype]:
    if assumption.floats is None or assumption.numbers:
        return frozenset()
    whole = {
        dtype
        for dtype in INTEGERS | BOOLS
        if not to.assumed_width or assumption.wide == (dtype is Dtype.INT64)
    }
    if not to.assumed_category:
        return FLOATS | whole
    return FLOATS if assumption.floats else frozenset(whole)


def _unconditional_work(program: Program) -> int:
    def operands(value: Value) -> tuple[Value, ...]:
        return () if value.op is Op.CHOOSE and value.operands[0].uniform else value.operands

    return sum(not value.uniform for value in in_dependency_order(program.planes, operands))


def _with_form_for_numbers(program: Program, branch: Branch, spec: Spec, to: Converter) -> list[Program]:
    """NAME.Scalar fills a tile with its number, unless a program that knows the number does far less."""
    read = graph.tensors_of(branch.results)
    numbers = tuple(at for at in spec.scalar_variant_arguments if at in read)
    if not numbers or _unconditional_work(program) < _WORTH_A_PROGRAM:
        return [program]
    by_number, _ = lower_as(
        branch, replace(program.assumption, numbers=numbers), spec.fast, allowed=to.allowances
    )
    return (
        [by_number, program]
        if 2 * _unconditional_work(by_number) < _unconditional_work(program)
        else [program]
    )


def _name(assumption: Assumption, to: Converter, stores: tuple[Stored, ...]) -> str:
    if assumption.floats is None:
        return "Mixed"
    width = ("Int64" if assumption.wide else "Int32") if to.assumed_width else ""
    in_floats = any(lanes.real is not None for lanes in to.lanes.values())
    if assumption.floats and (to.assumed_category or in_floats or stores[0].form is Form.FLOAT):
        return "Float" + width
    return width or ("Bool" if not to.assumed_category and stores[0].form is Form.TRUTH else "Integer")


def lower(branch: Branch, spec: Spec, base: Assumption | None = None) -> list[Program]:
    """The first program whose conditions hold serves a call, and the last serves every call that is left.

    Mostly all steps of a formula run in floats, or all in integers. When tensors of both kinds meet, as
    in `a * b + c` with integer a and b, a mixed program runs each step in the dtype that PyTorch would.
    A stage gives the `base` of every assumption, and gets no programs for numbers.
    """

    # What a stage or a gradient gives may yet be summed or magnified.
    is_final = not base and max(graph.tensors_of(branch.results), default=0) < len(spec.schema.arguments)
    allowed = allowances(branch.results) if spec.fast and is_final else None

    def programs_for(floats: bool | None, wide: bool) -> tuple[list[Program], Converter]:
        assumption = replace(base, floats=floats, wide=wide) if base else Assumption(floats, wide)
        program, to = lower_as(branch, assumption, spec.fast, allowed=allowed)
        return [program] if base or floats is None else _with_form_for_numbers(program, branch, spec, to), to

    programs: list[Program] = []
    open_categories: dict[DtypeRule, None] = {}
    lists_integers = any(dtype.category is not Category.FLOAT for dtype in spec.dtypes)
    for floats in (True, False) if lists_integers else (True,):
        narrower, to = programs_for(floats, wide=False)
        programs += narrower + (programs_for(floats, wide=True)[0] if to.assumed_width else [])
        open_categories |= to.assumed_category
        if not open_categories:
            return programs
    if not lists_integers or len({rule.arguments for rule in open_categories}) > 1:
        programs += programs_for(None, wide=True)[0]
    return programs

"""From a branch's formula graph to the programs that serve all its calls."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from opgen.dtypes import BOOLS, FLOATS, INTEGERS, Dtype
from opgen.graphs import in_dependency_order
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, DtypeRule, fixed
from opgen.ir.graph import Node, Query, Role
from opgen.ir.instructions import Op
from opgen.ir.operator import Branch
from opgen.ir.program import Assumption, Form, Program, Stored
from opgen.ir.sources import Label, Source
from opgen.ir.values import Value
from opgen.mathlib import reductions, scans
from opgen.mathlib.integers.either_width import words_of
from opgen.passes.lowering.allowances import Allowance, allowances
from opgen.passes.lowering.checks import checks_for
from opgen.passes.lowering.lanes import Converter, Lanes
from opgen.passes.lowering.nodes import lanes_of, stores_of
from opgen.passes.lowering.small_bounds import tests_in_floats
from opgen.spec.model import Precision, Spec

# Shorter programs wait for memory anyway.
_WORTH_A_PROGRAM = 25


def lower_as(
    branch: Branch,
    assumption: Assumption,
    precision: Precision,
    accumulate: reductions.Accumulate = reductions.in_one_tile,
    allowed: Mapping[Node, Allowance] | None = None,
    may_be_numbers: Collection[int] = (),
    carry: scans.Carry = scans.without_carry,
    lower_node: Callable[[Converter, Node], Lanes] = lanes_of,
) -> tuple[Program, Converter]:
    to = Converter(assumption, precision, accumulate=accumulate, carry=carry, allowances=allowed or {})
    nodes = in_dependency_order(branch.results, lambda node: () if node.on_host else node.inputs)
    steps = [node for node in nodes if not node.on_host and node.role is not Role.TENSOR]
    to.in_floats = tests_in_floats(to, steps)
    for node in steps:
        to.lanes[node] = lower_node(to, node)
    stores = tuple(
        store for index, result in enumerate(branch.results) for store in stores_of(to, index, result)
    )
    checks = checks_for(to, branch.results, may_be_numbers)
    conditions = [(graph.is_floating(rule), bool(assumption.floats)) for rule in to.assumed_category]
    if not assumption.wide:
        conditions += [(graph.same_dtype(rule, fixed(Dtype.INT64)), False) for rule in to.assumed_width]
    conditions += [(rounds, False) for rounds in to.assumed_unrounded]
    conditions += [(graph.query(Query("is_number", at), BOOL), True) for at in assumption.numbers]
    name = _name(assumption, to, stores) + "ByNumber" * bool(assumption.numbers)
    dtypes, divisions = _uniform_dtypes(assumption, to), _inner_divisions(to)
    labels = _labels(to, branch.sources)
    return Program(
        name, assumption, tuple(conditions), stores, dtypes, checks, divisions, tuple(to.float_rules), labels
    ), to


def _labels(to: Converter, sources: Mapping[Node, Source]) -> dict[Value, Label]:
    """An instruction belongs to the first expression of the formula that needs it."""
    labels: dict[Value, Label] = {}

    def unlabelled(value: Value) -> list[Value]:
        return [o for o in value.operands if o not in labels and not o.uniform and o.op is not Op.LOAD]

    for node, source in sources.items():
        if lanes := to.lanes.get(node):
            words = words_of(lanes.integer) if lanes.integer is not None else ()
            ends = [v for v in (lanes.real, lanes.mask, *words) if v is not None and v not in labels]
            ends = [value.operands[0] if value.op is Op.BROADCAST else value for value in ends]
            ends = [
                value
                for value in ends
                if value not in labels and not value.uniform and value.op is not Op.LOAD
            ]
            labels |= dict.fromkeys(in_dependency_order(ends, unlabelled), Label(source))
            labels |= dict.fromkeys(ends, Label(source, source.variable))
    return labels


def _inner_divisions(to: Converter) -> frozenset[Value]:
    def steps_between(argument: Value, result: Value) -> list[Value]:
        return in_dependency_order([result], lambda value: () if value is argument else value.operands)

    found: set[Value] = set()
    for node, lanes in to.lanes.items():
        if node.role is Role.PRIMITIVE and len(node.operands) == 1 and lanes.real is not None:
            argument = to.real(node.operands[0])
            found.update(
                v for v in steps_between(argument, lanes.real) if v.op is Op.DIV and v is not argument
            )
    return frozenset(found)


def _uniform_dtypes(assumption: Assumption, to: Converter) -> frozenset[Dtype]:
    if assumption.is_mixed or assumption.numbers:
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
    knowing = replace(program.assumption, numbers=numbers)
    by_number, _ = lower_as(branch, knowing, spec.precision, allowed=to.allowances)
    halves_the_work = 2 * _unconditional_work(by_number) < _unconditional_work(program)
    return [by_number, program] if halves_the_work else [program]


def _name(assumption: Assumption, to: Converter, stores: tuple[Stored, ...]) -> str:
    if assumption.is_mixed:
        return "Mixed"
    width = ("Int64" if assumption.wide else "Int32") if to.assumed_width else ""
    in_floats = any(lanes.real is not None for lanes in to.lanes.values())
    if assumption.floats and (to.assumed_category or in_floats or stores[0].form is Form.FLOAT):
        return "Float" + width
    return width or ("Bool" if not to.assumed_category and stores[0].form is Form.TRUTH else "Integer")


def lower(
    branch: Branch,
    spec: Spec,
    base: Assumption | None = None,
    float_tensors: frozenset[int] = frozenset(),
    allowed: Mapping[Node, Allowance] | None = None,
) -> list[Program]:
    """The first program whose conditions hold serves a call, and the last serves every call that is left.

    Mostly all steps of a formula run in floats, or all in integers. When tensors of both kinds meet, as
    in `a * b + c` with integer a and b, a mixed program runs each step in the dtype that PyTorch would,
    if the spec lists integers. It also serves the calls in which promotion rounds a tensor, as it does an
    int64 beside a bfloat16.
    A stage gives the `base` of every assumption and the `allowed` errors, and gets no programs for numbers.
    """

    # What a gradient gives may yet be summed or magnified.
    if not base and max(graph.tensors_of(branch.results), default=0) < len(spec.schema.arguments):
        allowed = allowances(branch.results, in_float32=spec.precision is Precision.FAST)

    def programs_for(
        floats: bool | None, wide: bool, is_mixed: bool = False
    ) -> tuple[list[Program], Converter]:
        assumption = replace(
            base or Assumption(floats, wide),
            floats=floats,
            wide=wide,
            may_be_numbers=tuple(spec.scalar_variant_arguments),
            is_mixed=is_mixed,
            float_tensors=float_tensors,
        )
        numbers = () if base else spec.scalar_variant_arguments
        program, to = lower_as(branch, assumption, spec.precision, allowed=allowed, may_be_numbers=numbers)
        if base or is_mixed:
            return [program], to
        return _with_form_for_numbers(program, branch, spec, to), to

    programs: list[Program] = []
    open_categories: dict[DtypeRule, None] = {}
    may_round = False
    lists_integers = not (INTEGERS | BOOLS).isdisjoint(spec.dtypes)
    for floats in (True, False) if lists_integers else (True,):
        narrower, to = programs_for(floats, wide=False)
        programs += narrower + (programs_for(floats, wide=True)[0] if to.assumed_width else [])
        open_categories |= to.assumed_category
        may_round = may_round or bool(to.assumed_unrounded)
        if not open_categories:
            break
    if len({rule.arguments for rule in open_categories}) > lists_integers:
        return programs + programs_for(None, wide=True, is_mixed=True)[0]
    return programs + (programs_for(True, wide=True, is_mixed=True)[0] if may_round else [])

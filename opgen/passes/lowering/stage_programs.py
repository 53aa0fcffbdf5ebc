"""A stage as programs: one for rows that fit a tile, and one that takes longer rows in passes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL
from opgen.ir.graph import Node, Query, Role
from opgen.ir.instructions import Kind
from opgen.ir.operator import Branch, Operator
from opgen.ir.program import Assumption, Check, Form, Program, Stored
from opgen.ir.slots import IOTAS, ShapeOp
from opgen.ir.sources import Source
from opgen.ir.stages import Output, Stage
from opgen.ir.values import Value, broadcast
from opgen.mathlib.integers import Wide
from opgen.passes.fusion.rewriting import everywhere
from opgen.passes.lowering.allowances import Allowance, allowances
from opgen.passes.lowering.lanes import host_number
from opgen.passes.lowering.lower import lower, lower_as
from opgen.passes.lowering.sort_programs import around_sort
from opgen.passes.lowering.states import States, state_stores
from opgen.spec.model import Precision


@dataclass(frozen=True)
class StagePrograms:
    """For one class of dtypes."""

    name: str
    conditions: tuple[tuple[Node, bool], ...]
    whole: Program
    # For each pass, a chunk's state and the merging of two states. Then the full stores, and the reduced.
    in_passes: tuple[Program, ...]
    before_sort: Program | None = None  # `whole` then follows the sort


def _is_stored(result: int) -> Value:
    return host_number(Query("stores", operand=result), Kind.MASK)


def _placed(program: Program, stage: Stage) -> Program:
    def placed(store: Stored) -> Stored:
        is_reduced = stage.outputs[store.result].is_reduced
        wanted = _is_stored(store.result) if stage.outputs[1:] else None
        planes = store.planes if is_reduced else tuple(map(broadcast, store.planes))
        store = replace(store, planes=planes, is_reduced=is_reduced, condition=wanted)
        # One cast widens a position, where joining two words takes a table and a gather.
        is_short = stage.reduces and not stage.sort and store.form is Form.INT64 and Wide(*planes).is_widened
        return replace(store, form=Form.INT32, planes=planes[:1]) if is_short else store

    program = program.checking_for(_is_stored) if stage.outputs[1:] else program
    return replace(program, stores=tuple(map(placed, program.stores)))


def _in_passes(
    branch: Branch,
    stage: Stage,
    assumption: Assumption,
    precision: Precision,
    allowed: Mapping[Node, Allowance],
) -> tuple[Program, ...]:
    states = States()
    final = _placed(
        lower_as(branch, assumption, precision, states.accumulated, allowed, carry=states.carried)[0], stage
    )
    if not (passes := states.passes_for(final.roots)):
        return ()

    def first_pass(check: Check) -> int:
        """That can make it. Reduced values are whole only after the last, and a scan's pass may not run."""
        read = set(states.read_by([check.failed]))
        start = max((at + 1 for at, own in enumerate(passes) if read.intersection(own)), default=0)
        able = (at for at in range(start, len(passes)) if not passes[at][0].running)
        return len(passes) if check.failed.is_reduced else next(able, len(passes))

    def with_carries(stores: tuple[Stored, ...], checks: tuple[Check, ...]) -> Program:
        program = replace(final, stores=stores, checks=checks)
        return replace(program, stores=(*stores, *states.next_carries(program.roots)))

    programs = []
    for at, accumulations in enumerate(passes):
        checks = tuple(check for check in final.kernel_checks if first_pass(check) == at)
        programs.append(with_carries(state_stores(accumulations, merged=False), checks))
        programs.append(replace(final, stores=state_stores(accumulations, merged=True), checks=()))
    last = [check for check in final.kernel_checks if first_pass(check) == len(passes)]
    for is_reduced in (False, True):
        stores = tuple(store for store in final.stores if store.is_reduced == is_reduced)
        checks = tuple(check for check in last if any(store.result in check.results for store in stores))
        programs.append(with_carries(stores, checks))
    return tuple(programs)


def _allowances(stage: Stage, operator: Operator) -> dict[Node, Allowance]:
    """A later stage may read even a result. Its rounding to 16 bits is then the larger error."""
    slots = operator.slots

    def is_inner(output: Output) -> bool:
        is_temporary = slots.op(slots.root(output.slot)) is ShapeOp.TEMPORARY
        return operator.is_backward or is_temporary or bool(slots.indexing(output.slot))

    inner = [result for result, output in zip(stage.results, stage.outputs, strict=True) if is_inner(output)]
    return allowances(stage.results, in_float32=False, inner=inner)


def _has_plain_positions(stage: Stage) -> list[Node]:
    """For each iota that gives an extreme its position: whether that counts along the lines."""
    finding = (
        n for n in everywhere(stage.results, Role.REDUCE) if n.detail.function.positional and not n.is_scan
    )
    iotas = dict.fromkeys(
        leaf.detail for node in finding for leaf in everywhere(node.operands[1:], Role.TENSOR)
    )
    return [graph.query(Query("counts_along_lines", operand=at), BOOL) for at in iotas if at >= 0]


def lower_stage(
    stage: Stage, operator: Operator, sources: Mapping[Node, Source], can_find: bool = False
) -> list[StagePrograms]:
    """The first whose conditions hold serves a launch, and the last serves every launch that is left."""
    branch, slots, spec = Branch((), stage.results, sources=sources), operator.slots, operator.spec
    inputs = list(enumerate(stage.inputs))
    near = Assumption(
        None,
        False,
        reduced=frozenset(at for at, leaf in inputs if leaf.is_reduced),
        iotas=frozenset(at for at, leaf in inputs if slots.op(slots.root(leaf.slot)) in IOTAS),
    )
    is_int64 = graph.query(Query("has_int64_iota"), BOOL)
    plain = _has_plain_positions(stage) if can_find else []
    for holds in plain:  # other positions are rare, and share the kernels of long iotas
        is_int64 = graph.on_host("logical_or", is_int64, graph.on_host("logical_not", holds))
    short = replace(near, finds_positions=bool(plain))
    found, allowed = [], _allowances(stage, operator)
    for base in (replace(near, has_int64_iota=True), short) if near.iotas else (near,):
        programs = lower(branch, spec, base, operator.float_tensors, allowed)
        for program in programs:
            conditions = () if program is programs[-1] else program.conditions
            name = program.name
            if base.has_int64_iota:
                name, conditions = f"{name}Index64", ((is_int64, True), *conditions)
            if stage.sort:
                to = lower_as(branch, program.assumption, spec.precision, allowed=allowed)[1]
                before, after = around_sort(_placed(program, stage), to, stage)
                found.append(StagePrograms(name, conditions, after, (), before))
                continue
            in_passes = _in_passes(branch, stage, program.assumption, spec.precision, allowed)
            found.append(StagePrograms(name, conditions, _placed(program, stage), in_passes))
    return found

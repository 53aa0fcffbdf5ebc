"""A stage as programs: one for rows that fit a tile, and one that takes longer rows in passes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from opgen.graphs import in_dependency_order
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL
from opgen.ir.graph import Node, Query
from opgen.ir.instructions import Kind, Op
from opgen.ir.operator import Branch, Operator
from opgen.ir.program import Assumption, Check, Form, Loaded, Origin, Program, Stored
from opgen.ir.slots import IOTAS
from opgen.ir.sources import Source
from opgen.ir.stages import Stage
from opgen.ir.values import Value, broadcast, load
from opgen.mathlib.reductions import Merge, State
from opgen.passes.lowering.lanes import host_number
from opgen.passes.lowering.lower import lower, lower_as


@dataclass(frozen=True)
class StagePrograms:
    """For one class of dtypes."""

    name: str
    conditions: tuple[tuple[Node, bool], ...]
    whole: Program
    # For each pass, a chunk's state and the merging of two states. Then the full stores, and the reduced.
    in_passes: tuple[Program, ...]


@dataclass(eq=False)
class _Accumulation:
    partial: State
    merge: Merge
    state: State
    depth: int  # the passes that must end before its own


def _loads(values: Iterable[Value]) -> list[Loaded]:
    return [v.detail for v in in_dependency_order(values, lambda v: v.operands) if v.op is Op.LOAD]


def _reduced_load(origin: Origin, number: int, kind: Kind) -> Value:
    return load(Loaded(number, Form.FLOAT if kind is Kind.FLOAT else Form.INT32, 0, True, origin), kind)


@dataclass
class _Accumulator:
    found: dict[tuple[State, Merge], _Accumulation] = field(default_factory=dict)
    owners: list[_Accumulation] = field(default_factory=list)  # of each plane of state

    def __call__(self, partial: State, merge: Merge) -> State:
        if (partial, merge) not in self.found:
            depth = max((earlier.depth + 1 for earlier in self.read_by(partial)), default=0)
            state = tuple(
                _reduced_load(Origin.STATE, len(self.owners) + at, v.kind) for at, v in enumerate(partial)
            )
            self.found[partial, merge] = accumulation = _Accumulation(partial, merge, state, depth)
            self.owners += [accumulation] * len(state)
        return self.found[partial, merge].state

    def read_by(self, values: Iterable[Value]) -> list[_Accumulation]:
        return [self.owners[source.argument] for source in _loads(values) if source.origin is Origin.STATE]

    def needed_for(self, values: Iterable[Value]) -> list[_Accumulation]:
        wanted = set(self.read_by(values))
        for accumulation in reversed(self.found.values()):
            if accumulation in wanted:
                wanted.update(self.read_by(accumulation.partial))
        return [accumulation for accumulation in self.found.values() if accumulation in wanted]


def _is_stored(result: int) -> Value:
    return host_number(Query("stores", operand=result), Kind.MASK)


def _placed(program: Program, stage: Stage) -> Program:
    def placed(store: Stored) -> Stored:
        is_reduced = stage.outputs[store.result].is_reduced
        wanted = _is_stored(store.result) if stage.outputs[1:] else None
        planes = store.planes if is_reduced else tuple(map(broadcast, store.planes))
        return replace(store, planes=planes, is_reduced=is_reduced, condition=wanted)

    program = program.checking_for(_is_stored) if stage.outputs[1:] else program
    return replace(program, stores=tuple(map(placed, program.stores)))


def _state_stores(accumulations: list[_Accumulation], merged: bool) -> tuple[Stored, ...]:
    stores = []
    for accumulation in accumulations:
        values = accumulation.partial
        if merged:
            arriving = tuple(
                _reduced_load(Origin.PARTIAL, v.detail.argument, v.kind) for v in accumulation.state
            )
            values = accumulation.merge(accumulation.state, arriving)
        stores += [
            Stored(plane.detail.argument, plane.detail.form, (value,), is_reduced=True)
            for plane, value in zip(accumulation.state, values, strict=True)
        ]
    return tuple(stores)


def _in_passes(branch: Branch, stage: Stage, assumption: Assumption, fast: bool) -> tuple[Program, ...]:
    accumulator = _Accumulator()
    final = _placed(lower_as(branch, assumption, fast, accumulator)[0], stage)
    if not (needed := accumulator.needed_for(final.roots)):
        return ()
    passes = [[a for a in needed if a.depth == depth] for depth in range(1 + max(a.depth for a in needed))]

    def first_pass(check: Check) -> int:
        """That can make it. Reduced values are whole only after the last."""
        if check.failed.is_reduced:
            return len(passes)
        return max((earlier.depth + 1 for earlier in accumulator.read_by([check.failed])), default=0)

    programs = []
    for depth, accumulations in enumerate(passes):
        checks = tuple(check for check in final.kernel_checks if first_pass(check) == depth)
        programs.append(replace(final, stores=_state_stores(accumulations, merged=False), checks=checks))
        programs.append(replace(final, stores=_state_stores(accumulations, merged=True), checks=()))
    last = [check for check in final.kernel_checks if first_pass(check) == len(passes)]
    for is_reduced in (False, True):
        stores = tuple(store for store in final.stores if store.is_reduced == is_reduced)
        checks = tuple(check for check in last if any(store.result in check.results for store in stores))
        programs.append(replace(final, stores=stores, checks=checks))
    return tuple(programs)


def lower_stage(stage: Stage, operator: Operator, sources: Mapping[Node, Source]) -> list[StagePrograms]:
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
    found = []
    for base in (replace(near, has_int64_iota=True), near) if near.iotas else (near,):
        programs = lower(branch, spec, base, operator.float_tensors)
        for program in programs:
            conditions = () if program is programs[-1] else program.conditions
            name = program.name
            if base.has_int64_iota:
                name, conditions = f"{name}Index64", ((is_int64, True), *conditions)
            in_passes = _in_passes(branch, stage, program.assumption, spec.fast)
            found.append(StagePrograms(name, conditions, _placed(program, stage), in_passes))
    return found

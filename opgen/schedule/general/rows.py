"""A stage's general kernel, for tiles that hold all that goes into their reduced values."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

from opgen.chips import DAV_2201
from opgen.ir.expressions import (
    ZERO,
    Apply,
    Array,
    Callee,
    Class,
    Expr,
    Field,
    Record,
    Scalar,
    Tensor,
    Var,
    aliases_of,
    negated,
    test,
    viewed,
)
from opgen.ir.kernel import Block, Call, Function, Let, Queueing, QueueOp, Statement, when
from opgen.ir.program import Form, Loaded, Origin
from opgen.ir.routine import Output, Routine, Space
from opgen.ir.slots import IOTAS, Indexing, ShapeOp
from opgen.ir.stages import Stage
from opgen.memory.line_loops import stepped_planes
from opgen.memory.row_banks import choose_sides
from opgen.memory.row_work import repeatable_planes
from opgen.passes.row_operands import strided_ops
from opgen.schedule.general import operands as general
from opgen.schedule.general.code import OUT_BYTES, STAGING, GeneralCode, GeneralRowCode
from opgen.schedule.general.kernel import IN_BYTES, RELEASE_INPUTS, GeneralKernel, called
from opgen.schedule.general.memory import UB
from opgen.schedule.general.operands import ROWS, Operand, Role, key_of, member
from opgen.schedule.kernel_class import invoke
from opgen.schedule.model import Kernel, has_line_loops
from opgen.schedule.names import OperatorNames
from opgen.schedule.row_accesses import shared_arguments
from opgen.schedule.row_code import indices_slot, operand_stems
from opgen.schedule.scopes import Definitions, used_in

KEPT_BYTES = Var("keptBytes_", Tensor(Scalar.UINT8))
LIVE_ROWS = Var("liveRows", ROWS.struct("LiveRows", 16))
_ROW_COUNT = Var("rowCountAddr", Scalar.ADDRESS)
_RELEASE = Class("opgen::Release")


def releases(moment: str, comparison: str = "==") -> Expr:
    return test(
        comparison, member(UB, "release", _RELEASE), Var(f"{_RELEASE.name}::kAfter{moment}", _RELEASE)
    )


def input_role(names: OperatorNames, stage: Stage, at: int) -> Role:
    slots = names.operator.slots
    root = slots.op(slots.root(stage.inputs[at].slot))
    return Role.IOTA if root in IOTAS else Role.LOOKUP if root is ShapeOp.LOOKUP else Role.INPUT


def output_role(names: OperatorNames, stage: Stage, at: int) -> Role:
    output = stage.outputs[at]
    if output.accumulates:
        return Role.GRADIENT
    is_indexed = names.operator.slots.indexing(output.slot) not in (None, Indexing.FIRST_ROWS)
    return Role.INDEXED_STORE if is_indexed else Role.OUTPUT


def has_live_rows(names: OperatorNames, stage: Stage) -> bool:
    """Whether a count on the device says how many rows it takes."""
    return names.operator.slots.indexing(stage.outputs[0].slot) is Indexing.FIRST_ROWS


def with_siblings(names: OperatorNames, stage: Stage) -> frozenset[int]:
    """The outputs that are views of the same tensor as another."""
    owners = [(names.operator.slots.owner(output.slot), output.is_reduced) for output in stage.outputs]
    return frozenset(at for at, owner in enumerate(owners) if owners.count(owner) > 1)


def stage_tensor(names: OperatorNames, stage: Stage, operand: Loaded | Output) -> general.Tensor:
    inputs, outputs = operand_stems(names, stage)
    if isinstance(operand, Output):
        role = output_role(names, stage, operand.result)
        role = Role.OUTPUT if role is Role.GRADIENT and operand.form is not Form.FLOAT else role
        has_siblings = operand.result in with_siblings(names, stage)
        return general.Tensor(
            outputs[operand.result], len(inputs) + operand.result, role, has_siblings=has_siblings
        )
    at, operator = operand.argument, names.operator
    is_shared = operator.slots.root(stage.inputs[at].slot) in shared_arguments(operator, stage)
    return general.Tensor(inputs[at], at, input_role(names, stage, at), is_shared)


class StageKernel(GeneralKernel):
    """What it shares with the kernel that takes passes."""

    def __init__(
        self,
        kernel: Kernel,
        names: OperatorNames,
        stage: Stage,
        routines: Sequence[Routine],
        name: str,
        definitions: Definitions,
    ) -> None:
        tensor_of = partial(stage_tensor, names, stage)
        super().__init__(kernel, names, name, definitions, ROWS, routines, choose_sides(routines), tensor_of)
        self._stage = stage
        lookups = (operand for operand in self.operands.values() if operand.has_indices)
        self.addresses = {
            **self.addresses,
            **{o.indices: indices_slot(stage, o.tensor.slot) for o in lookups},
        }
        if has_live_rows(names, stage):
            self.addresses = {**self.addresses, _ROW_COUNT: indices_slot(stage, len(stage.inputs))}
            self.more_layouts = (LIVE_ROWS,)
        self.has_line_loops = has_line_loops(kernel, stage)
        planes = [
            stepped_planes(routine)
            if self.has_line_loops
            else repeatable_planes(routine, strided_ops(kernel.arch))
            for routine in routines
        ]
        uses = [
            (key_of(plane), at in own)
            for routine, own in zip(routines, planes, strict=True)
            for at, plane in enumerate(routine.planes)
            if plane.origin is Origin.TENSOR
        ]
        # An operand has one form in UB, so every routine must be able to repeat it.
        self.repeatable = {self.operands[key] for key, _ in uses if (key, False) not in uses}

    def _has_fixed_queues(self) -> bool:
        """Indexed stores take events from a TPipe, as the library may take scratch on dav-3510."""
        is_indexed = any(operand.role is Role.INDEXED_STORE for operand in self.operands.values())
        return self.kernel.arch is DAV_2201 and not is_indexed

    def _own_tiling(self, tiling: Var, layouts: Var) -> Expr:
        if not self.more_layouts:
            return tiling
        given = tiling, _ROW_COUNT, Field(layouts, LIVE_ROWS)
        return Apply(Callee("opgen::rows::WithLiveRows", "live_rows"), given, tiling.type)

    def _repeatable_planes(self, routine: Routine) -> frozenset[int]:
        planes = ((at, plane) for at, plane in enumerate(routine.planes) if plane.origin is Origin.TENSOR)
        return frozenset(at for at, plane in planes if self.operands[key_of(plane)] in self.repeatable)

    def _load_arguments(self, operand: Operand) -> tuple[Expr, ...]:
        return (IN_BYTES, KEPT_BYTES, STAGING, self.tile) if operand.is_copied_in else (self.tile,)

    def _joined(self, calls: Iterable[Call]) -> Block:
        """Neighbours that differ only in their input become a loop."""
        inputs = {operand.var: operand for operand in self.copied_in}

        def kind(call: Call) -> object:
            own = call.callee.receiver
            return (own.type, call.arguments) if isinstance(own, Var) and own in inputs else id(call)

        def joined(first: Call, *rest: Call) -> Call:
            every = first, *rest
            callee = Callee(f"opgen::rows::{first.callee.name}Each", "row_inputs", first.callee.template)
            receivers = tuple(filter(None, (call.callee.receiver for call in every)))
            writes = first.writes.union(*(call.writes for call in rest))
            return Call(callee, (*first.arguments, *receivers), first.reads, writes) if rest else first

        return tuple(joined(*alike) for _, alike in groupby(list(calls), kind))

    def _meetings(self, code: GeneralCode, is_reduced: bool) -> Iterator[Statement]:
        """The host may add one gradient to another, or interleave two results."""
        outputs = [(at, o) for at, o in enumerate(code.routine.results) if o.is_reduced == is_reduced]
        lanes = {self.operands[key_of(output)]: code.words(at)[0] for at, output in outputs}
        siblings = [operand for operand in lanes if operand.tensor.has_siblings]
        added, paired = [each for each in siblings if each.role is Role.GRADIENT], siblings * (not is_reduced)
        if not added and not paired:
            return
        array = Array(Tensor(Scalar.UINT8), len(lanes))
        every = Var("reducedResults" if is_reduced else "results", array, aliases_of(*lanes.values()))
        yield Let(every, Record(array, tuple(("", viewed(own, Scalar.UINT8)) for own in lanes.values())))
        for operand in added:
            yield called(operand.var, "AddToPartner", lanes[operand], every, self.tile, writes=[every])
        for operand in paired:
            arguments = OUT_BYTES, lanes[operand], every, STAGING, self.tile
            yield called(operand.var, "StorePaired", *arguments, reads=[every])

    def _with_results(self, code: GeneralCode) -> tuple[Block, Block, Block]:
        """Before the formula, after it, and last. The buffer is taken late, unless it is computed in."""
        taken = QueueOp(Queueing.ALLOC, self.memory.out_queue, OUT_BYTES)
        stores = *self._meetings(code, False), *self._meetings(code, True), *self._stores(code)
        sent = (QueueOp(Queueing.ENQUEUE, self.memory.out_queue, OUT_BYTES),)
        if not any(self.operands[key_of(output)] in self.memory.over for output in code.routine.results):
            return (), (taken, *stores), sent
        is_early = member(UB, "writesQueue", Scalar.BOOL)
        taken = QueueOp(Queueing.ALLOC, self.memory.out_queue, OUT_BYTES, is_declared=True)
        return (Let(OUT_BYTES), when(is_early, taken)), (when(negated(is_early), taken), *stores), sent

    def _last_use_of_queue(self, at: int, statements: Block, with_weights: bool) -> int:
        """The number of statements that come before the buffer of inputs can go back."""
        routine = self.routines[at]
        tensors = (
            (n, self.operands.get(key_of(p)))
            for n, p in enumerate(routine.planes)
            if p.origin is Origin.TENSOR
        )
        held = {
            (Space.INPUT, number)
            for number, operand in tensors
            if operand
            and operand.is_copied_in
            and not operand.is_reduced
            and (with_weights or not operand.tensor.is_weight)
        }
        elsewhere = {buffer for buffer, home in self.memory.homes[at].items() if isinstance(home, Operand)}

        def holds(statement: Statement) -> bool:
            return any(var.aliases & held and not var.aliases & elsewhere for var in used_in((statement,)))

        return max((now + 1 for now, statement in enumerate(statements) if holds(statement)), default=0)

    def _tile_work(
        self, at: int, code: GeneralCode, formula: Block, results: tuple[Block, Block, Block], takes: bool
    ) -> Block:
        """From the loads on. If it `takes` a buffer of inputs, it gives that back as soon as it can."""
        before, after, last = results
        work = (*formula, *after)
        cut, end = (self._last_use_of_queue(at, work, with_weights) for with_weights in (False, True))
        # A scan is one statement, and most of the work.
        self.holds_inputs = 1.0 if self._stage.scans else (cut + 1) / (len(work) + 1)
        early, usual, late = (
            (when(releases(m), RELEASE_INPUTS),) * takes for m in ("Casts", "Use", "Weights")
        )
        late *= any(operand.tensor.is_weight for operand in self.copied_in)
        declared = code.locals.declared((*work[:cut], *usual, *work[cut:end], *late, *work[end:]))
        return *self._loads(code.routine), *early, *before, *declared, *last

    # Inputs that stay the same for several units have a queue of their own

    def _keeping(self) -> list[Function]:
        def step(op: Queueing) -> QueueOp:
            return QueueOp(op, self.memory.kept_queue, KEPT_BYTES, is_declared=True)

        kept = ("/*kKept=*/true",)
        copies = (
            Call(Callee("CopyIn", "", kept, o.var), (KEPT_BYTES, self._tile_of(o))) for o in self.copied_in
        )
        body = step(Queueing.ALLOC), *self._joined(copies), step(Queueing.ENQUEUE), step(Queueing.DEQUEUE)
        freed = Function("ReleaseKept", (), (step(Queueing.FREE),))
        return [Function("CopyInKept", (self.tile,), body), freed] * bool(self.copied_in)

    def _in_periods(self, unit: Expr, *work: Statement, ends_unit: Expr | None = None) -> Statement:
        def at(edge: str, call: Call) -> Statement:
            keeps = member(UB, "keepsInputs", Scalar.BOOL)
            return when(test("&&", keeps, member(unit, f"{edge}Period", Scalar.BOOL)), call)

        if not self.copied_in:
            return self._each_tile(*work)
        take, free = self._keeping()
        indexed = (operand for operand in self.operands.values() if operand.role is Role.INDEXED_STORE)
        indices = [called(operand.var, "FetchIndices", unit) for operand in indexed]
        first = [when(test("==", member(unit, "unit", Scalar.INT64), ZERO), *indices)] * bool(indices)
        closing = at("ends", invoke(free))
        if ends_unit is not None:
            closing = when(ends_unit, when(releases("Row"), RELEASE_INPUTS), closing)
        return self._each_tile(*work, closing, opening=(at("starts", invoke(take, unit)), *first))


class WholeKernel(StageKernel):
    def __init__(
        self,
        kernel: Kernel,
        names: OperatorNames,
        stage: Stage,
        routine: Routine,
        name: str,
        definitions: Definitions,
    ) -> None:
        super().__init__(kernel, names, stage, [routine], name, definitions)
        code = GeneralRowCode(routine, self._around(0), stage, self._repeatable_planes(routine), definitions)
        work = self._tile_work(0, code, code.statements(), self._with_results(code), bool(self.copied_in))
        compute = Function(
            "Compute", (self.tile,), self._ordered((*self._take_inputs(), *work), repeats=True)
        )
        copy_out = self._copies_out(routine.outputs)
        loop = self._in_periods(self.tile, invoke(compute, self.tile), invoke(copy_out, self.tile))
        methods = [*self._keeping(), *self._fetching(), compute, *self._releasing(), copy_out]
        self._finish((loop,), methods, [self.memory.kept_queue] * bool(self.copied_in), [KEPT_BYTES])

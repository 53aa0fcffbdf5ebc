"""A stage's kernel for reductions that span several tiles, which it takes in passes.

Each tile gives a small state, and a rule merges two states. Cores that share a reduction leave theirs in the
workspace, and the next launch merges those by the same rule.
"""

from collections.abc import Sequence

from opgen.ir.expressions import (
    ZERO,
    Callee,
    Class,
    Expr,
    Record,
    Scalar,
    Struct,
    Var,
    aliases_of,
    number,
    smaller,
    test,
)
from opgen.ir.kernel import (
    Assign,
    Barrier,
    Block,
    Call,
    For,
    Function,
    Let,
    Queueing,
    QueueOp,
    Statement,
    While,
    when,
)
from opgen.ir.program import Origin
from opgen.ir.routine import Output, Routine
from opgen.ir.stages import Stage
from opgen.schedule.general.code import OUT_BYTES, REDUCED_COUNT, STATES_MEMBER, PassCode
from opgen.schedule.general.kernel import AT, RELEASE_INPUTS, called
from opgen.schedule.general.memory import KEPT_QUEUE, OUT_QUEUE, STATES, UB
from opgen.schedule.general.operands import ROWS, Operand, asked, key_of, member
from opgen.schedule.general.rows import KEPT_BYTES, StageKernel, releases
from opgen.schedule.general.scans import is_reversed
from opgen.schedule.kernel_class import invoke
from opgen.schedule.model import Kernel
from opgen.schedule.names import OperatorNames
from opgen.schedule.row_code import indices_slot
from opgen.schedule.scalars import literal
from opgen.schedule.scopes import Definitions, chosen

_UNIT = Var("unit", Class("opgen::rows::Unit", is_const=True))
_PASS, _STEP = Var("pass", Scalar.UINT32), Var("step", Scalar.INT64)
_WORDS = Var("words", Class("opgen::rows::StateWords", is_const=True))
_TILING = Var("tiling_", Struct("opgen::rows::Tiling"))
_FIRST_PART, _PARTS = Var("firstPart", Scalar.INT64), Var("partCount", Scalar.UINT32)
_STEPS, _LANES = Var("steps", Scalar.INT64), Var("lanes", Scalar.UINT32)
_WORKSPACE = Var("workspace", Scalar.ADDRESS)
_MASK_BITS = 32  # a later pass for totals runs even where nothing needs it
_TAKE_INPUTS = Call(Callee("TakeInputs"))


class PassesKernel(StageKernel):
    """Its routines are as in StagePrograms: two for each pass, and then two that store."""

    def __init__(
        self,
        kernel: Kernel,
        names: OperatorNames,
        stage: Stage,
        routines: Sequence[Routine],
        name: str,
        definitions: Definitions,
    ) -> None:
        self.passes = len(routines) // 2 - 1
        super().__init__(kernel, names, stage, routines, name, definitions)
        states = [output.result for routine in routines[: 2 * self.passes : 2] for output in routine.results]
        self.words = {state: word for word, state in enumerate(states)}
        carried = {carry.result for routine in routines for carry in routine.carries}
        self.totals = [at for at in range(self.passes) if routines[2 * at].outputs[0].result in carried]
        self.totals_mask = sum(1 << at for at in self.totals if at < _MASK_BITS)
        self._tiles, self._states, self._ahead = self._helpers()
        self.addresses = {
            **self.addresses,
            _WORKSPACE: indices_slot(stage, len(stage.inputs) + len(stage.outputs)),
        }
        self._build()

    def _helpers(self) -> tuple[Var, Var, Var]:
        """The members that give the tiles, hold the states, and fetch ahead."""
        if not self.totals:
            order = Class("opgen::rows::Passes", header="row_passes")
            return Var("tiles_", order), STATES_MEMBER, Var("ahead_", Class("opgen::rows::Lookahead"))
        way = str(is_reversed(self.routines)).lower()
        name = f"opgen::rows::ScanPasses</*kTotals=*/{self.totals_mask:#b}, /*kReversed=*/{way}>"
        return (
            Var("tiles_", Class(name, header="scan_passes")),
            Var(STATES_MEMBER.name, Class("opgen::rows::ScanStates", header="scan_passes")),
            Var("ahead_", Class("opgen::rows::LookaheadIn<decltype(tiles_)>")),
        )

    def _results(self, at: int) -> Sequence[Output]:
        return self.routines[at].results if at >= 2 * self.passes else ()

    def _routine_of(self, number: int) -> int:
        """For a pass, or for one of the two stores that follow them."""
        return min(2 * number, self.passes + number)

    def passes_reading(self, operand: Operand) -> list[int]:
        def reads(routine: Routine) -> bool:
            tensors = (load for load in routine.inputs if load.origin is Origin.TENSOR)
            return any(self.operands[key_of(load)] is operand for load in tensors)

        return [at for at in range(self.passes + 2) if reads(self.routines[self._routine_of(at)])]

    @property
    def _passes_with_copies(self) -> int:
        """Storing reduced values seldom needs an input."""
        is_needed = any(self.passes + 1 in self.passes_reading(operand) for operand in self.copied_in)
        return (self.passes + 1 + is_needed) * bool(self.copied_in)

    # A tile's work

    def _code(self, at: int) -> PassCode:
        routine = self.routines[at]
        code = PassCode(
            routine, self._around(at), self._stage, self._repeatable_planes(routine), self._definitions
        )
        code.words_by_state, code.stores_results = self.words, at >= 2 * self.passes
        code.states = self._states
        code.is_merge = at % 2 == 1 and not code.stores_results
        return code

    def _puts(self, code: PassCode) -> Block:
        def put(at: int, output: Output) -> Call:
            (values,), word = code.words(at), number(self.words[output.result])
            callee = Callee("PutMerged" if code.is_merge else "Put", receiver=self._states)
            written = frozenset([code.state_alias(output.result)])
            return Call(callee, (word, values, code.count(True)), aliases_of(values), written)

        return tuple(put(*each) for each in enumerate(code.routine.results))

    def _carry_puts(self, code: PassCode) -> Block:
        def put(at: int, carry: Output) -> Call:
            (values,), callee = code.words(at), Callee("PutCarry", receiver=self._states)
            arguments = number(self.words[carry.result]), values, code.count(True)
            return Call(callee, arguments, aliases_of(values), frozenset([code.state_alias(carry.result)]))

        return tuple(put(*each) for each in enumerate(code.routine.carries, len(code.routine.results)))

    def _carry_starts(self, number_of_pass: int) -> Block:
        before = asked(self._tiles, "PartsBefore", Scalar.UINT32, _UNIT)
        return tuple(
            called(
                self._states, "StartCarry", number(self.words[carry.result]), literal(start), before, _UNIT
            )
            for carry in self.routines[self._routine_of(number_of_pass)].carries
            if (start := carry.carried_from) is not None
        )

    def _after_anything(self, body: Block) -> Block:
        """Which routine ran before depends on the call."""
        return *[Barrier()] * self.kernel.arch.needs_barriers, *self._ordered(body)

    def _tile_method(self, number: int, name: str) -> Function:
        at = self._routine_of(number)
        code, takes = self._code(at), number < self._passes_with_copies
        formula = *code.statements(), *self._carry_puts(code)
        results = self._with_results(code) if code.stores_results else ((), self._puts(code), ())
        taken = [when(releases("Row", "!="), _TAKE_INPUTS)] * takes
        body = self._after_anything((*taken, *self._tile_work(at, code, formula, results, takes)))
        return Function(name, (self.tile,), body)

    def _merge(self, number: int) -> Function:
        code = self._code(2 * number + 1)
        body = code.locals.declared((*code.statements(), *self._puts(code)))
        return Function(f"Merge{number}", (REDUCED_COUNT,), self._after_anything(body))

    # Between cores

    def _publish(self) -> Function:
        def step(op: Queueing) -> QueueOp:
            return QueueOp(op, OUT_QUEUE, OUT_BYTES, is_declared=op is Queueing.DEQUEUE)

        part = asked(self._tiles, "PartNumber", Scalar.INT64, _UNIT)
        body = (
            step(Queueing.ALLOC),
            called(self._states, "Store", OUT_BYTES, _WORDS, _UNIT),
            step(Queueing.ENQUEUE),
            step(Queueing.DEQUEUE),
            called(self._states, "CopyOut", OUT_BYTES, _WORDS, part, _UNIT),
            step(Queueing.FREE),
        )
        return Function("Publish", (_WORDS, _UNIT), body)

    def _merge_of(self, lanes: Expr, merge: Block) -> Block:
        return Let(_LANES, lanes), when(test(">", _LANES, ZERO), *merge)

    def _collect(self, merges: Sequence[Function]) -> Function:
        def step(op: Queueing) -> QueueOp:
            return QueueOp(op, KEPT_QUEUE, KEPT_BYTES, is_declared=True)

        first, parts, part = (Var(name, Scalar.UINT32) for name in ("first", "parts", "part"))
        total, batch, abreast = (
            member(_TILING, name, Scalar.UINT16) for name in ("parts", "batch", "abreast")
        )
        start = asked(self._tiles, "FirstPart", Scalar.INT64, _UNIT)
        if self.totals:  # a scan takes only some of the parts
            start, total = _FIRST_PART, _PARTS
        merge = chosen(
            [(test("==", _PASS, number(at)), (invoke(each, _LANES),)) for at, each in enumerate(merges)]
        )
        loaded = asked(self._states, "Load", Scalar.UINT32, KEPT_BYTES, _WORDS, parts, part, _UNIT)
        batches = (
            Let(parts, smaller(batch, total - first)),
            step(Queueing.ALLOC),
            called(self._states, "CopyIn", KEPT_BYTES, _WORDS, start + first, parts, _UNIT),
            *map(step, (Queueing.ENQUEUE, Queueing.DEQUEUE)),
            For(part, parts, abreast, self._merge_of(loaded, merge)),
            step(Queueing.FREE),
        )
        span = [_FIRST_PART, _PARTS] * bool(self.totals)
        parameters = *[_PASS] * bool(merges[1:]), _WORDS, *span, _UNIT
        return Function("Collect", parameters, (For(first, total, batch, batches),))

    def _collected_parts(self, at: int) -> list[Expr]:
        """The first, and their number. Without scans, they go unsaid."""
        if at in self.totals:
            first, count = "FirstBefore", asked(self._tiles, "PartsBefore", Scalar.UINT32, _UNIT)
        else:
            first, count = "FirstPart", member(_TILING, "parts", Scalar.UINT16)
        return [asked(self._tiles, first, Scalar.INT64, _UNIT), count] * bool(self.totals)

    # The loops

    def _steps(self, number_of_pass: int, *body: Statement) -> Block:
        own = _UNIT, number(number_of_pass)
        tile = Let(
            Var(self.tile.name, ROWS.type("Tile")), asked(self._tiles, "At", self.tile.type, *own, _STEP)
        )
        return (
            *self._carry_starts(number_of_pass),
            Let(_STEPS, asked(self._tiles, "Steps", Scalar.INT64, *own)),
            For(_STEP, _STEPS, number(1), (tile, *body)),
        )

    def _pass(self, at: int, reduce: Function, merge: Function, collect: Function) -> Function:
        outputs = self.routines[2 * at].results
        own = ("first", number(self.words[outputs[0].result])), ("count", number(len(outputs)))
        words = Var(_WORDS.name, Class("opgen::rows::StateWords"))
        ended = asked(self._states, "EndTile", Scalar.UINT32, test("==", _STEP + 1, _STEPS), _UNIT)
        halved = invoke(merge, asked(self._states, "Halve", Scalar.UINT32, words, _UNIT))
        collected = invoke(
            collect, *[number(at)] * (self.passes > 1), words, *self._collected_parts(at), _UNIT
        )
        body = (
            Let(words, Record(Class("opgen::rows::StateWords"), own)),
            called(self._states, "StartPass"),
            when(asked(self._tiles, "Collects", Scalar.BOOL, number(at)), collected),
            *self._steps(at, invoke(reduce, self.tile), *self._merge_of(ended, (invoke(merge, _LANES),))),
            While(asked(self._states, "CanHalve", Scalar.BOOL), (halved,)),
            when(
                asked(self._tiles, "Publishes", Scalar.BOOL, number(at)),
                Call(Callee("Publish"), (words, _UNIT)),
            ),
        )
        return Function(f"Pass{at}", (_UNIT,), body)

    def _next_copies(self, copy_in: Function) -> Block:
        return (
            when(
                asked(self._ahead, "Next", Scalar.BOOL),
                invoke(copy_in, asked(self._ahead, "Current", self.tile.type)),
            ),
        )

    def _start_fetching(self) -> Block:
        passes = number(self._passes_with_copies)
        start = called(self._ahead, "Init", self._tiles, _TILING, passes)
        return Assign(_TILING, self.tiling_data[0].parameter), *[start] * bool(self.copied_in)

    def _build(self) -> None:
        numbers = range(self.passes)
        reduces, merges = (
            [self._tile_method(at, f"Reduce{at}") for at in numbers],
            list(map(self._merge, numbers)),
        )
        collect = self._collect(merges)
        loops = [self._pass(at, reduces[at], merges[at], collect) for at in numbers]
        work = [method for pair in zip(reduces, merges, strict=True) for method in pair]
        for at, what in enumerate(("Tiles", "Reduced"), self.passes):
            if outputs := self.routines[self._routine_of(at)].results:
                own = self._tile_method(at, f"Compute{what}"), self._copies_out(outputs, f"CopyOut{what}")
                loops.append(
                    Function(f"Store{what}", (_UNIT,), self._steps(at, *(invoke(m, self.tile) for m in own)))
                )
                work += own
        taken, freed = (
            [when(releases("Row"), call)] * bool(self.copied_in) for call in (_TAKE_INPUTS, RELEASE_INPUTS)
        )
        unit = Let(Var(_UNIT.name, Class("opgen::rows::Unit")), asked(self._tiles, "UnitAt", _UNIT.type, AT))
        each = self._within_period(_UNIT, *taken, *(invoke(loop, _UNIT) for loop in loops), *freed)
        taking = [Function(_TAKE_INPUTS.callee.name, (), self._take_inputs())] * bool(self.copied_in)
        fetching = [*self._keeping(), *self._fetching(), *taking, *self._releasing()]
        self._finish(
            (For(AT, asked(self._tiles, "Count", Scalar.INT64), number(1), (unit, *each)),),
            [*loops, *fetching, *work, self._publish(), collect],
            [KEPT_QUEUE],
            [KEPT_BYTES, self._states, self._ahead, _TILING],
            len(self.words),
            lambda: (called(self._states, "Init", self._buffer(STATES), _WORKSPACE, _TILING, UB),),
        )

"""A stage's kernel for reductions that span several tiles, which it takes in passes.

Each tile gives a small state, and a rule merges two states. Cores that share a reduction leave theirs in the
workspace, and the next launch merges those by the same rule.
"""

from collections.abc import Sequence

from opgen.ir.expressions import (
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
from opgen.schedule.general.code import (
    OUT_BYTES,
    REDUCED_COUNT,
    STATES_MEMBER,
    PassCode,
    with_reduced_steps_once,
)
from opgen.schedule.general.kernel import called
from opgen.schedule.general.memory import STATES, UB
from opgen.schedule.general.operands import Operand, asked, key_of, member
from opgen.schedule.general.rows import KEPT_BYTES, StageKernel, releases
from opgen.schedule.general.scans import is_reversed
from opgen.schedule.kernel_class import invoke
from opgen.schedule.model import Kernel
from opgen.schedule.names import OperatorNames
from opgen.schedule.row_code import indices_slot
from opgen.schedule.scalars import ScalarFields, literal
from opgen.schedule.scopes import Definitions, chosen

_UNIT = Var("unit", Class("opgen::rows::Unit", is_const=True))
_PASS = Var("pass", Scalar.UINT32)
_WORDS = Var("words", Class("opgen::rows::StateWords", is_const=True))
_TILING = Var("tiling_", Struct("opgen::rows::Tiling"))
_FIRST_PART, _PARTS = Var("firstPart", Scalar.INT64), Var("partCount", Scalar.UINT32)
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
        whole: ScalarFields,
    ) -> None:
        self.passes = len(routines) // 2 - 1
        super().__init__(kernel, names, stage, routines, name, definitions)
        self.scalars.keep_names_of(whole)
        states = [output.result for routine in routines[: 2 * self.passes : 2] for output in routine.results]
        self.words = {state: word for word, state in enumerate(states)}
        carried = {carry.result for routine in routines for carry in routine.carries}
        self.totals = [at for at in range(self.passes) if routines[2 * at].outputs[0].result in carried]
        self.totals_mask = sum(1 << at for at in self.totals if at < _MASK_BITS)
        self._tiles, self._states = self._helpers()
        copying = f"/*kCopying=*/{self._passes_with_copies}"
        self._walk = self._walk_by(f"opgen::rows::PassCursor<decltype(tiles_), {copying}>")
        self.addresses = {
            **self.addresses,
            _WORKSPACE: indices_slot(stage, len(stage.inputs) + len(stage.outputs)),
        }
        self._build()

    def _helpers(self) -> tuple[Var, Var]:
        """The members that give the tiles and hold the states."""
        if not self.totals:
            order = Class("opgen::rows::Passes", header="row_passes")
            return Var("tiles_", order), STATES_MEMBER
        way = str(is_reversed(self.routines)).lower()
        name = f"opgen::rows::ScanPasses</*kTotals=*/{self.totals_mask:#b}, /*kReversed=*/{way}>"
        return (
            Var("tiles_", Class(name, header="scan_passes")),
            Var(STATES_MEMBER.name, Class("opgen::rows::ScanStates", header="scan_passes")),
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
        routine = with_reduced_steps_once(self.routines[at]) if at == 2 * self.passes else self.routines[at]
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
            return QueueOp(op, self.memory.out_queue, OUT_BYTES, is_declared=op is Queueing.DEQUEUE)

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

    def _merging(self, words: Var, tile: Var, merge: Block) -> Statement:
        return While(asked(self._states, "NextMerge", Scalar.BOOL, words, tile), merge)

    def _merged(self, merge: Function) -> Block:
        return (invoke(merge, asked(self._states, "Lanes", Scalar.UINT32)),)

    def _collect(self, merges: Sequence[Function]) -> Function:
        def step(op: Queueing) -> QueueOp:
            return QueueOp(op, self.memory.kept_queue, KEPT_BYTES, is_declared=True)

        first, parts, part = (Var(name, Scalar.UINT32) for name in ("first", "parts", "part"))
        total, batch, abreast = (
            member(_TILING, name, Scalar.UINT16) for name in ("parts", "batch", "abreast")
        )
        start = asked(self._tiles, "FirstPart", Scalar.INT64, _UNIT)
        if self.totals:  # a scan takes only some of the parts
            start, total = _FIRST_PART, _PARTS
        merge = chosen(
            [(test("==", _PASS, number(at)), self._merged(each)) for at, each in enumerate(merges)]
        )
        is_last = test("==", first + parts, total)
        load = called(self._states, "Load", KEPT_BYTES, _WORDS, parts, part, is_last, _UNIT)
        batches = (
            Let(parts, smaller(batch, total - first)),
            step(Queueing.ALLOC),
            called(self._states, "CopyIn", KEPT_BYTES, _WORDS, start + first, parts, _UNIT),
            *map(step, (Queueing.ENQUEUE, Queueing.DEQUEUE)),
            For(part, parts, abreast, (load, self._merging(_WORDS, _UNIT, merge))),
            step(Queueing.FREE),
        )
        span = [_FIRST_PART, _PARTS] * bool(self.totals)
        parameters = *[_PASS] * bool(merges[1:]), _WORDS, *span, _UNIT
        return Function(
            "Collect", parameters, (called(self._states, "StartPass"), For(first, total, batch, batches))
        )

    def _collected_parts(self, at: int) -> list[Expr]:
        """The first, and their number. Without scans, they go unsaid."""
        if at in self.totals:
            first, count = "FirstBefore", asked(self._tiles, "PartsBefore", Scalar.UINT32, _UNIT)
        else:
            first, count = "FirstPart", member(_TILING, "parts", Scalar.UINT16)
        return [asked(self._tiles, first, Scalar.INT64, _UNIT), count] * bool(self.totals)

    # The loops

    def _state_words(self, at: int) -> Expr:
        outputs = self.routines[2 * at].results
        own = ("first", number(self.words[outputs[0].result])), ("count", number(len(outputs)))
        return Record(Class("opgen::rows::StateWords"), own)

    def _starting(self, *starts: Statement) -> list[Statement]:
        return [when(member(self.tile, "startsPass", Scalar.BOOL), *starts)] * bool(starts)

    def _pass(self, at: int, reduce: Function, merge: Function) -> Function:
        """One of its tiles."""
        words = Var(_WORDS.name, Class("opgen::rows::StateWords"))
        publishes = asked(self._tiles, "Publishes", Scalar.BOOL, number(at))
        body = (
            Let(words, self._state_words(at)),
            *self._starting(called(self._states, "StartPass"), *self._carry_starts(at)),
            invoke(reduce, self.tile),
            called(self._states, "EndTile", self.tile),
            self._merging(words, self.tile, self._merged(merge)),
            when(
                test("&&", member(self.tile, "endsPass", Scalar.BOOL), publishes),
                Call(Callee("Publish"), (words, _UNIT)),
            ),
        )
        return Function(f"Pass{at}", (self.tile, _UNIT), body)

    def _start_unit(self, collect: Function) -> Function:
        def collected(at: int) -> Statement:
            which = [number(at)] * (self.passes > 1)
            call = invoke(collect, *which, self._state_words(at), *self._collected_parts(at), _UNIT)
            return when(asked(self._tiles, "Collects", Scalar.BOOL, number(at)), call)

        taken = [when(releases("Row"), _TAKE_INPUTS)] * bool(self.copied_in)
        return Function("StartUnit", (_UNIT,), (*taken, *map(collected, range(self.passes))))

    def _start_fetching(self) -> Block:
        return Assign(_TILING, self.tiling_data[0].parameter), *super()._start_fetching()

    def _build(self) -> None:
        numbers, unit = range(self.passes), self._of_cursor("CurrentUnit", _UNIT.type)
        reduces = [self._tile_method(at, f"Reduce{at}") for at in numbers]
        merges = list(map(self._merge, numbers))
        collect = self._collect(merges)
        steps = {at: self._pass(at, reduces[at], merges[at]) for at in numbers}
        work = [method for pair in zip(reduces, merges, strict=True) for method in pair]
        for at, what in enumerate(("Tiles", "Reduced"), self.passes):
            if outputs := self.routines[self._routine_of(at)].results:
                own = self._tile_method(at, f"Compute{what}"), self._copies_out(outputs, f"CopyOut{what}")
                starts = self._starting(*self._carry_starts(at))
                body = *starts, *(invoke(method, self.tile) for method in own)
                steps[at] = Function(f"Store{what}", (self.tile, *[_UNIT] * len(starts)), body)
                work += own
        start, own_pass = self._start_unit(collect), member(self.tile, "pass", Scalar.INT32)
        arms = [
            (test("==", own_pass, number(at)), (invoke(step, *(self.tile, unit)[: len(step.parameters)]),))
            for at, step in steps.items()
        ]
        loop = self._in_periods(
            unit,
            when(self._of_cursor("StartsUnit", Scalar.BOOL), invoke(start, unit)),
            *chosen(arms),
            ends_unit=self._of_cursor("EndsUnit", Scalar.BOOL),
        )
        taking = [Function(_TAKE_INPUTS.callee.name, (), self._take_inputs())] * bool(self.copied_in)
        fetching = [*self._keeping(), *self._fetching(), *taking, *self._releasing()]
        self._finish(
            (loop,),
            [start, *steps.values(), *fetching, *work, self._publish(), collect],
            [self.memory.kept_queue],
            [KEPT_BYTES, self._states, _TILING],
            len(self.words),
            lambda: (called(self._states, "Init", self._buffer(STATES), _WORKSPACE, _TILING, UB),),
        )

"""A stage's kernel that sorts its rows: a routine for the key, the sort, and one for the columns kept."""

from collections.abc import Sequence

from opgen.ir.expressions import (
    ELEMENT_OF,
    Apply,
    Callee,
    Class,
    Expr,
    Struct,
    Tensor,
    Var,
    number,
)
from opgen.ir.kernel import Assign, Barrier, Block, Function, Let
from opgen.ir.program import Origin
from opgen.ir.routine import Buffer, Output, Space
from opgen.ir.stages import Stage
from opgen.memory.layout import Region
from opgen.schedule.general.code import GeneralRowCode
from opgen.schedule.general.kernel import RELEASE_INPUTS, called
from opgen.schedule.general.memory import SORTING
from opgen.schedule.general.operands import ROWS, Operand, asked
from opgen.schedule.general.rows import KEPT_BYTES, StageKernel
from opgen.schedule.kernel_class import invoke, shared_data
from opgen.schedule.model import Kernel, StageInstance
from opgen.schedule.names import OperatorNames
from opgen.schedule.scopes import Definitions
from opgen.schedule.sort_memory import SORTER_PLANES

SORT_TILING = shared_data("sorting", Struct(SORTING.type.name, size=12))  # type: ignore[union-attr]
_SORTER = Var("sorter_", Class("opgen::rows::Sorter", header="row_sorts"))
_SCRATCH, _SORTED = "sorter", "sorted"
_DIGITS = ("score", "minor", "leastMinor")


def _payload_stem(word: int) -> str:
    return "payload" + str(word) * (word > 1) if word else "positions"


class _KeyCode(GeneralRowCode):
    def result_stem(self, result: int) -> str:
        return _DIGITS[-1 - result] if result < 0 else _payload_stem(result)


class _KeptCode(GeneralRowCode):
    def input_stem(self, number: int) -> str:
        plane = self.routine.planes[number]
        return _payload_stem(plane.argument) if plane.origin is Origin.SORTED else super().input_stem(number)

    def _lanes(self, buffer: Buffer) -> Expr:
        plane = self.routine.planes[buffer.number] if buffer.space is Space.INPUT else None
        if plane is None or plane.origin is not Origin.SORTED:
            return super()._lanes(buffer)
        element = ELEMENT_OF[buffer.kind]
        return Apply(Callee("Sorted", "", (element,), _SORTER), (number(plane.argument),), Tensor(element))


class SortKernel(StageKernel):
    lends_lanes = False  # the two routines' tiles differ in size
    own_tiling = (SORT_TILING,)

    def __init__(
        self,
        kernel: Kernel,
        names: OperatorNames,
        stage: Stage,
        instance: StageInstance,
        name: str,
        definitions: Definitions,
    ) -> None:
        assert instance.before_sort
        super().__init__(kernel, names, stage, [instance.before_sort, instance.whole], name, definitions)
        words = 1 + max(0, *(output.result for output in instance.before_sort.outputs))
        self.memory.layout.take(_SCRATCH, Region.LOW, "batch", SORTER_PLANES)
        self.memory.layout.take(_SORTED, Region.LOW, "sorted", words + 1)
        self._build()

    def _results(self, at: int) -> Sequence[Output]:
        return self.routines[at].outputs if at else ()

    def _follows_sort(self, operand: Operand) -> bool:
        return not self._stage.inputs[operand.tensor.slot].precedes_sort

    def _kept_tile(self) -> Expr:
        return asked(_SORTER, "Kept", self.tile.type, self.tile)

    def _tile_of(self, operand: Operand) -> Expr:
        return self._kept_tile() if self._follows_sort(operand) else self.tile

    def _code(self, kind: type[GeneralRowCode], at: int) -> GeneralRowCode:
        routine = self.routines[at]
        return kind(
            routine, self._around(at), self._stage, self._repeatable_planes(routine), self._definitions
        )

    def _method(self, name: str, body: Block) -> Function:
        """Its temporaries lie over those of the other routine."""
        return Function(
            name, (self.tile,), (*[Barrier()] * self.kernel.arch.needs_barriers, *self._ordered(body))
        )

    def _compute_kept(self, releases: bool) -> Function:
        code = self._code(_KeptCode, 1)
        work = self._tile_work(1, code, code.statements(), self._with_results(code), takes=False)
        return self._method("ComputeKept", (*work, *[RELEASE_INPUTS] * releases))

    def _sort(self, releases: bool) -> Function:
        code = self._code(_KeyCode, 0)
        formula = code.statements()
        lanes = {output.result: code.words(at)[0] for at, output in enumerate(code.routine.outputs)}
        digits = [own for word, own in lanes.items() if word < 0]
        sort = (
            called(_SORTER, "Sort", self.tile, *digits, writes=digits),
            *(
                called(_SORTER, "Take", number(word), own, self.tile, reads=[own])
                for word, own in lanes.items()
                if word > 0
            ),
        )
        work = self._tile_work(0, code, formula, ((), sort, ()), releases)
        return self._method("Sort", (*self._take_inputs(), *work))

    def _start_fetching(self) -> Block:
        return Assign(SORTING, SORT_TILING.parameter), *super()._start_fetching()

    def _build(self) -> None:
        reads_late = any(map(self._follows_sort, self.copied_in))
        compute = self._compute_kept(releases=reads_late)
        sort = self._sort(releases=bool(self.copied_in) and not reads_late)
        copy_out = self._copies_out(self.routines[1].outputs)
        kept = Var("keptTile", ROWS.type("Tile"))
        work = (
            invoke(sort, self.tile),
            Let(kept, self._kept_tile()),
            invoke(compute, kept),
            invoke(copy_out, kept),
        )
        self._finish(
            (self._in_periods(self.tile, *work),),
            [*self._keeping(), *self._fetching(), sort, compute, *self._releasing(), copy_out],
            [self.memory.kept_queue] * bool(self.copied_in),
            [KEPT_BYTES, _SORTER, SORTING],
            more_init=lambda: (
                called(_SORTER, "Init", self._buffer(_SCRATCH), self._buffer(_SORTED), SORTING),
            ),
        )

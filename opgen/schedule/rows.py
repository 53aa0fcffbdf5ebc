"""The schedule of a stage on matrices: each core takes a block of rows, as many at a time as fit in UB."""

from dataclasses import replace

from opgen.ir.expressions import (
    ZERO,
    Apply,
    Callee,
    Const,
    Expr,
    Scalar,
    Var,
    number,
    sliced,
    smaller,
    test,
)
from opgen.ir.kernel import (
    Assign,
    Barrier,
    BypassL2,
    Compute,
    Copy,
    For,
    Function,
    Let,
    Queueing,
    SetGlobal,
    While,
    when,
)
from opgen.ir.program import Loaded
from opgen.ir.routine import Move
from opgen.memory.layout import Region
from opgen.memory.row_loops import RowLoopRoutine
from opgen.schedule.joints import joint_stages
from opgen.schedule.kernel_class import (
    BLOCK,
    BLOCK_INDEX,
    FIXED_PIPE,
    HIGH_END,
    PIPE,
    ClassBuilder,
    invoke,
    shared_data,
)
from opgen.schedule.model import Access, Kernel, RowSpecialisation
from opgen.schedule.names import OperatorNames
from opgen.schedule.queues import Operand, steps
from opgen.schedule.row_code import indices_slot
from opgen.schedule.rows_code import ROW, ROWS, WholeRowsCode
from opgen.schedule.rows_compute import RowsCompute
from opgen.schedule.rows_copies import FIRST_GROUP, FIRST_ROW, INDICES, RowCopies
from opgen.schedule.rows_loops import LoopsCompute, LoopsMemory
from opgen.schedule.rows_memory import (
    CUTS,
    GROUPS,
    ROW_CUTS,
    ROW_GROUPS,
    ROW_SUMS,
    ROW_TILING,
    SUM_COUNT,
    SUM_ROWS,
    SUMS,
    TILING,
    RowsMemory,
    groups,
    tiling,
)
from opgen.schedule.scalars import Between, Stride
from opgen.schedule.scopes import Definitions

INDEX_ADDRESS = Var("indicesAddr", Scalar.ADDRESS)
_BLOCK_ROWS = Var("blockRows_", Scalar.INT64)
_FETCHED = Var("fetchedRows_", Scalar.INT64, note="those whose copies have been started")
_TILE_ROWS, _SUM = tiling("tileRows"), Var("sum", Scalar.INT64)
_MEMBERS = {"tiling": TILING, "groups": GROUPS, "sums": SUMS, "cuts": CUTS}


def _rows_at(row: Var) -> Expr:
    return smaller(_TILE_ROWS, _BLOCK_ROWS - row)


class RowsKernel(ClassBuilder):
    def __init__(
        self,
        kernel: Kernel,
        names: OperatorNames,
        special: RowSpecialisation,
        name: str,
        definitions: Definitions,
    ) -> None:
        super().__init__(kernel, special.name, special.path, definitions)
        self.special, self._names = special, names
        self.memory = (LoopsMemory if isinstance(special.routine, RowLoopRoutine) else RowsMemory)(
            kernel, special
        )
        self.operands, self.template = self.memory.operands, self.memory.template
        self.pipe = FIXED_PIPE if self.memory.is_fixed else PIPE
        first_output = len(special.calls[0].stage.inputs)
        # Each operand's place among the stage's tensors.
        self.tensors = {
            operand: own.argument if isinstance(own, Loaded) else first_output + own.result
            for operand, own in zip(self.operands, special.routine.operands, strict=True)
        }
        self.addresses = {operand.address: at for operand, at in self.tensors.items()}
        self.tiling_data, self.variants = [shared_data("tiling", ROW_TILING)], self.template.variants
        if self.memory.looks_up:
            table = self.tensors[self.memory.picked[0]]
            self.addresses[INDEX_ADDRESS] = indices_slot(special.calls[0].stage, table)
        if special.in_groups:
            self.tiling_data.append(shared_data("groups", ROW_GROUPS))
        if self.memory.cuts_rows:
            self.tiling_data.append(shared_data("cuts", ROW_CUTS))
        if self.memory.summed:
            self.tiling_data.append(shared_data("sums", ROW_SUMS))
        self._copies = RowCopies(self.memory, self._stride)
        self.takes_block = any(
            calls.stage in joint for joint in joint_stages(kernel) for calls in special.calls
        )
        self._build(name)

    def _stride(self, operand: Operand, between: Between) -> Expr:
        return self.scalars.stride(Stride(self.tensors[operand], between), operand.tensor, self._member)

    def _prefetch(self, copy_in: Function) -> Function:
        """The scalar unit runs only a little ahead of the vector unit, and would ask for a tile late."""
        end = Var("endRow", Scalar.INT64)
        body = invoke(copy_in, _FETCHED, _rows_at(_FETCHED)), Assign(_FETCHED, _FETCHED + _TILE_ROWS)
        return Function("Prefetch", (end,), (While(test("<", _FETCHED, smaller(end, _BLOCK_ROWS)), body),))

    def _process(
        self,
        prefetch: Function,
        compute: Function,
        copy_out: Function,
        shared: Function | None,
        *sums: Function,
    ) -> Function:
        ahead = tiling("inBuffers")
        if self.kernel.buffers > 2 or self.kernel.is_tunable:
            ahead = smaller(ahead, number(2))
        body = (
            Let(ROWS, _rows_at(ROW)),
            invoke(prefetch, ROW + ahead * _TILE_ROWS),
            *([when(test("==", ROW, ZERO), invoke(shared))] if shared else []),
            invoke(compute, ROW, ROWS),
            invoke(copy_out, ROW, ROWS),
        )
        after = steps(self.memory.kept_queues, Queueing.FREE)
        loop = For(ROW, _BLOCK_ROWS, _TILE_ROWS, body)
        if sums:
            first, end = _SUM * SUM_ROWS, Var("endRow", Scalar.INT64)
            part = Let(end, smaller(first + SUM_ROWS, _BLOCK_ROWS)), replace(loop, start=first, end=end)
            loop = For(_SUM, SUM_COUNT, number(1), (invoke(sums[0]), *part, invoke(sums[1], _SUM)))
        return Function("Process", (), (loop, *after))

    def _sum_methods(self) -> tuple[Function, ...]:
        """A core stores a partial sum after so many rows, and the host has those added up."""
        queues, length = self.memory.sum_queues, tiling("rowLength")
        zero, summed = Const(0.0, Scalar.FLOAT), self.memory.summed
        start = (
            *steps(queues, Queueing.ALLOC),
            *(Compute(Move.FILL, operand.local, (zero,), length) for operand in summed),
            *[Barrier()] * self.kernel.arch.needs_barriers,
        )
        end = (
            *steps(queues, Queueing.ENQUEUE),
            *steps(queues, Queueing.DEQUEUE),
            *(Copy(sliced(operand.gm, _SUM * length), operand.local, length) for operand in summed),
            *steps(queues, Queueing.FREE),
        )
        return (Function("StartSums", (), start), Function("CopyOutSums", (_SUM,), end)) if queues else ()

    def _init(self) -> Function:
        grouped, extra = self.memory.in_groups, groups("groupRows")
        first = Var("firstGroup" if grouped else "firstRow", Scalar.INT64)

        def start(block: Expr) -> Expr:
            return Apply(Callee("opgen::FirstOfBlock", "row_copies"), (block, TILING), Scalar.INT64)

        share = start(BLOCK + 1) - first
        bypasses = [
            BypassL2(o.gm) for o in self.operands if o.is_input and self.memory.access[o] is Access.ROWS
        ]
        body = (
            *(Assign(_MEMBERS[data.role], data.parameter) for data in self.tiling_data),
            *[Let(BLOCK, BLOCK_INDEX)] * (not self.takes_block),
            Let(first, start(BLOCK)),
            Assign(_BLOCK_ROWS, share * extra if grouped else share),
            *[Assign(FIRST_ROW, first)] * self.memory.cuts_rows,
            Assign(_FETCHED, Const(0, Scalar.INT64)),
            *[Assign(INDICES, INDEX_ADDRESS)] * self.memory.looks_up,
            *[Assign(FIRST_GROUP, first)] * bool(self.memory.picked),
            *(
                SetGlobal(operand.gm, operand.address, self._copies.start(operand, first))
                for operand in self.operands
            ),
            *[when(tiling("bypassesL2"), *bypasses)] * bool(bypasses),
            *self.template.for_each(
                lambda typing: self.memory.layouts[typing].allocations(self.pipe, HIGH_END)
            ),
        )
        return self._initialiser(body, *[BLOCK] * self.takes_block)

    def _build(self, name: str) -> None:
        memory, inward = self.memory, (Queueing.ALLOC, Queueing.ENQUEUE)
        copy_in = Function("CopyIn", (ROW, ROWS), self._copies.through(memory.in_queues, *inward))
        shared = (
            Function("CopyInShared", (), self._copies.through(memory.kept_queues, *inward))
            if memory.kept
            else None
        )
        copy_out = Function(
            "CopyOut", (ROW, ROWS), self._copies.through(memory.out_queues, Queueing.DEQUEUE, Queueing.FREE)
        )
        prefetch = self._prefetch(copy_in)
        early = invoke(prefetch, ROW + 2 * _TILE_ROWS)
        self.compute: LoopsCompute | RowsCompute
        if isinstance(memory, LoopsMemory):
            self.compute = LoopsCompute(memory, self._scalar, self._definitions, early)
        else:
            code = WholeRowsCode(self._names, self.special, memory, self._scalar, self._definitions)
            self.compute = RowsCompute(code, memory, early)
        compute = Function("Compute", (ROW, ROWS), self._ordered(self.compute.body(), repeats=True))
        members = (
            *(queue.storage for queue in (*memory.in_queues, *memory.kept_queues, *memory.out_queues)),
            *(queue.storage for queue in memory.sum_queues),
            *map(next(iter(memory.layouts.values())).storage, Region),
            *(operand.gm for operand in self.operands),
            *(operand.local for operand in (*memory.kept, *memory.summed)),
            *(*_MEMBERS.values(), INDICES, FIRST_GROUP, FIRST_ROW, _BLOCK_ROWS, _FETCHED),
        )
        sums = self._sum_methods()
        public = self._init(), self._process(prefetch, compute, copy_out, shared, *sums)
        self._define(name, public, (prefetch, copy_in, shared, compute, copy_out, *sums), members)

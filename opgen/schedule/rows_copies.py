"""The copies of a kernel of whole rows. Where rows come in groups, a tile is whole groups."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from opgen.ir.expressions import ZERO, Apply, Callee, Expr, Scalar, Var, number, sliced, smaller, test
from opgen.ir.kernel import Assign, Block, Copy, For, If, Let, Queueing, Rows, Statement, While
from opgen.schedule.kernel_class import BLOCK
from opgen.schedule.model import Access
from opgen.schedule.queues import Operand, TileQueue, steps
from opgen.schedule.rows_code import ROW, ROWS
from opgen.schedule.rows_memory import ROW_PIECES, SUM_COUNT, WHOLE_COLS, RowsMemory, groups, tiling
from opgen.schedule.scalars import Between
from opgen.schedule.scopes import used_in

INDICES, FIRST_GROUP = Var("indices_", Scalar.ADDRESS), Var("firstGroup_", Scalar.INT64)
_AT, _GROUP, _TABLE_ROW = Var("at", Scalar.UINT32), Var("group", Scalar.INT64), Var("tableRow", Scalar.INT64)
_GROUPS = Var("groups", Scalar.UINT32)
FIRST_ROW = Var("firstRow_", Scalar.INT64)
_PIECE, _WHOLE_ROW, _COL = (Var(name, Scalar.INT64) for name in ("piece", "wholeRow", "col"))
_PIECE_LENGTH = Var("length", Scalar.UINT32)
_LENGTH, _PITCH, _GROUP_ROWS = tiling("rowLength"), tiling("pitch"), groups("groupRows")


class RowCopies:
    def __init__(self, memory: RowsMemory, stride: Callable[[Operand, Between], Expr]) -> None:
        self._memory, self._stride = memory, stride

    def start(self, operand: Operand, first: Expr) -> Expr:
        """In GM, of a core's first row or group."""
        access = self._memory.access[operand]
        if access is Access.SUMMED_ROW:  # the core's own partial sums
            return BLOCK * SUM_COUNT * _LENGTH
        if self._memory.in_groups and access is Access.ROWS:
            return first * self._stride(operand, "Group")
        row = first * _GROUP_ROWS if self._memory.in_groups else first
        return ZERO if self._memory.cuts_rows else self._offset(operand, row)

    def _offset(self, operand: Operand, row: Expr) -> Expr:
        access = self._memory.access[operand]
        if access is Access.ROWS:
            return row * self._stride(operand, "Row")
        return row if access is Access.PER_ROW else ZERO

    def _copy(
        self, operand: Operand, in_ub: Expr, in_gm: Expr, length: Expr, rows: Expr | None = None
    ) -> Copy:
        local, gm = sliced(operand.local, in_ub), sliced(operand.gm, in_gm)
        target, origin = (local, gm) if operand.is_input else (gm, local)
        return Copy(
            target, origin, length, Rows(rows, self._stride(operand, "Row"), _PITCH) if rows else None
        )

    def _whole(self, operand: Operand) -> Copy:
        access = self._memory.access[operand]
        length = ROWS if access is Access.PER_ROW else _LENGTH
        return self._copy(
            operand, ZERO, self._offset(operand, ROW), length, ROWS if access is Access.ROWS else None
        )

    def _place_of_piece(self) -> Block:
        row = Apply(Callee("opgen::RowOfPiece", "row_copies"), (_PIECE, ROW_PIECES), Scalar.INT64)
        return (
            Let(_PIECE, FIRST_ROW + ROW),
            Let(_WHOLE_ROW, row),
            Let(_COL, (_PIECE - _WHOLE_ROW * ROW_PIECES) * _LENGTH),
            Let(_PIECE_LENGTH, smaller(_LENGTH, WHOLE_COLS - _COL)),
        )

    def _pieces(self, queues: Sequence[TileQueue]) -> Iterator[Copy]:
        for operand in (operand for queue in queues for operand in queue.operands):
            if self._memory.access[operand] is Access.PER_ROW:
                yield self._copy(operand, ZERO, _WHOLE_ROW, ROWS)
            else:
                start = _WHOLE_ROW * self._stride(operand, "Row") + _COL
                yield self._copy(operand, ZERO, start, _PIECE_LENGTH, ROWS)

    def _in_runs(self, operands: Sequence[Operand]) -> Iterator[Statement]:
        """With a copy for the tile, for each group, or for each place within the groups."""
        if not operands:
            return
        run = groups("inRunRows" if operands[0].is_input else "outRunRows")
        taken, own = Var("taken", Scalar.UINT32), Var("own", Scalar.INT64)

        def across(operand: Operand) -> Copy:
            stride = self._stride(operand, "Group")
            copy = self._copy(
                operand, _AT * _PITCH, _GROUP * stride + _AT * self._stride(operand, "Row"), _LENGTH
            )
            return replace(copy, rows=Rows(_GROUPS, stride, _GROUP_ROWS * _PITCH))

        copies = (
            self._copy(o, _AT * _PITCH, own * self._stride(o, "Group"), _LENGTH, taken) for o in operands
        )
        along = (
            Let(taken, smaller(run, ROWS)),
            Let(own, _GROUP, is_mutable=True),
            For(_AT, ROWS, run, (*copies, Assign(own, own + 1))),
        )
        by_places = For(_AT, _GROUP_ROWS, number(1), tuple(map(across, operands)))
        yield If(((test("==", run, ZERO), (by_places,)), (None, along)))

    def _looked_up(self, operands: Sequence[Operand]) -> Iterator[Statement]:
        def copy(operand: Operand) -> Copy:
            rows = _AT * _GROUP_ROWS if self._memory.unit(operand) == "tile" else _AT
            return self._copy(operand, rows * _PITCH, _TABLE_ROW * self._stride(operand, "Table"), _LENGTH)

        if operands:
            first = Var("first", Scalar.INT64)
            place = (first + _AT) * groups("indexStride")
            arguments = INDICES, groups("hasLongIndices"), place, groups("tableRows"), groups("wraps")
            index = Let(
                _TABLE_ROW, Apply(Callee("opgen::rows::TableRow", "table_rows"), arguments, Scalar.INT64)
            )
            yield Let(first, FIRST_GROUP + _GROUP)
            yield For(_AT, _GROUPS, number(1), (index, *map(copy, operands)))

    def _in_turn(self, operands: Sequence[Operand]) -> Iterator[Statement]:
        """One copy takes the tile's rows of a tensor, or those up to its end."""
        taken, period = Var("taken", Scalar.UINT32), groups("tableRows")
        done = Var("done", Scalar.UINT32)

        def copy(operand: Operand) -> Copy:
            pitch = _GROUP_ROWS * _PITCH if self._memory.unit(operand) == "tile" else _PITCH
            stride = self._stride(operand, "Group")
            places = sliced(operand.local, done * pitch), sliced(operand.gm, _TABLE_ROW * stride)
            return Copy(*places, _LENGTH, Rows(taken, stride, pitch))

        if operands:
            arguments = FIRST_GROUP + _GROUP, period
            first = Apply(Callee("opgen::rows::RowInTurn", "table_rows"), arguments, Scalar.INT64)
            yield from (Let(done, ZERO, is_mutable=True), Let(_TABLE_ROW, first, is_mutable=True))
            rest = Assign(done, done + taken), Assign(_TABLE_ROW, ZERO)
            body = Let(taken, smaller(period - _TABLE_ROW, _GROUPS - done)), *map(copy, operands), *rest
            yield While(test("<", done, _GROUPS), body)

    def through(self, queues: Sequence[TileQueue], before: Queueing, after: Queueing) -> Block:
        if self._memory.cuts_rows:
            return (
                *self._place_of_piece(),
                *steps(queues, before),
                *self._pieces(queues),
                *steps(queues, after),
            )
        if not self._memory.in_groups:
            blocks = ((*q.step(before), *map(self._whole, q.operands), *q.step(after)) for q in queues)
            return tuple(statement for block in blocks for statement in block)

        def having(*accesses: Access) -> list[Operand]:
            return [o for queue in queues for o in queue.operands if self._memory.access[o] in accesses]

        body = (
            *steps(queues, before),
            *map(self._whole, having(Access.SHARED_ROW, Access.PER_ROW)),
            *self._in_runs(having(Access.ROWS)),
            *self._looked_up(having(Access.PICKED_ROW)),
            *self._in_turn(having(Access.GROUP_ROW)),
            *steps(queues, after),
        )
        lets = Let(_GROUP, ROW // _GROUP_ROWS), Let(_GROUPS, ROWS // _GROUP_ROWS)
        return *lets * (_GROUP in used_in(body)), *body

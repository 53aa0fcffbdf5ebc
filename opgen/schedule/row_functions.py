"""The loops of memory/row_loops.py as vector functions: over rows, and within each over registers."""

from collections.abc import Callable, Hashable, Iterator
from enum import Enum
from typing import NamedTuple

from opgen.ir.expressions import (
    ZERO,
    Apply,
    Callee,
    Const,
    Expr,
    Index,
    Scalar,
    Var,
    VectorRegister,
    number,
    smaller,
)
from opgen.ir.instructions import Kind, Op
from opgen.ir.kernel import Block, Call, For, Let, RegisterOp, Statement
from opgen.ir.loops import Access as Step
from opgen.ir.loops import RegisterStep
from opgen.ir.routine import Buffer
from opgen.ir.values import Value
from opgen.memory.loop_fusion import buffer_of
from opgen.memory.row_loops import Reduction, RowLoop, Span
from opgen.schedule.model import FOR_GROUPS, Access
from opgen.schedule.scopes import Definitions, used_in
from opgen.schedule.vector_functions import (
    ALL,
    COUNT,
    INDEX,
    LANES,
    MASK,
    REPEATS,
    LoopBuilder,
    LoopTensor,
    helper,
    mask_of,
)

_ROWS, _GROUPS, _PIECES, _ROW, _GROUP, _PIECE, _BLOCKS, _BLOCK, _COLUMNS = (
    Var(name, Scalar.UINT16)
    for name in ("rows", "groups", "pieces", "row", "group", "piece", "blocks", "block", "columns")
)
_COLS, _PITCH, _COL, _AT = (Var(name, Scalar.UINT32) for name in ("cols", "pitch", "col", "at"))
_SHARE, _LENGTH = Var("share", Scalar.FLOAT), Var("length", Scalar.FLOAT)
_STARTS, _PLACES = (Var(name, VectorRegister(Kind.INT)) for name in ("starts", "places"))
_SUM = Var("sum", VectorRegister(Kind.FLOAT))
_OWN_NAMES = (
    *(_ROWS, _GROUPS, _PIECES, _ROW, _GROUP, _PIECE, _BLOCKS, _BLOCK, _COLUMNS),
    *(_COLS, _PITCH, _COL, _AT, _SHARE, _LENGTH, _STARTS, _PLACES, _SUM),
)
_REDUCE_TYPES = {Op.ADD: "SUM", Op.MAX: "MAX", Op.MIN: "MIN"}


class Walk(Enum):
    """How a loop's registers lie over a tile."""

    FLAT = "over all its lanes as one run"
    ALONG_ROWS = "along one row after another"
    IN_PIECES = "the same, with a reduction of its own for each piece of a long row"
    BY_COLUMNS = "with a lane for each of 64 short rows, one column after another"


class TileShape(NamedTuple):
    """A long row has `pieces` times `repeats` registers."""

    rows: Expr
    cols: Expr
    pitch: Expr
    pieces: Expr
    repeats: Expr
    group_rows: Expr | None = None  # those that share a row of a table


def _call(name: str, *arguments: Expr, op: Op | None = None) -> Call:
    template = (f"Reg::ReduceType::{_REDUCE_TYPES[op]}",) if op else ()
    return Call(Callee(f"opgen::{name}", "row_registers", template), arguments)


def _as_float(count: Expr) -> Expr:
    return Apply(Callee("opgen::AsFloat", "row_registers"), (count,), Scalar.FLOAT)


def _loop(index: Var, end: Expr, *body: Statement) -> For:
    return For(index, end, number(1), body)


class RowLoopBuilder(LoopBuilder):
    """`access_of` gives None for a temporary tile, which lies in the order in which the loops walk."""

    def __init__(
        self,
        scalar: Callable[[Value], Expr],
        tensor_of: Callable[[Hashable, Kind], LoopTensor],
        access_of: Callable[[Buffer], Access | None],
        own: RowLoop,
        walk: Walk,
    ) -> None:
        super().__init__(scalar, tensor_of)
        self._access_of, self._own, self._walk = access_of, own, walk
        for var in _OWN_NAMES:
            self._namer.new(var.name)
        self._in_groups = any(access_of(buffer) in FOR_GROUPS for buffer in own.reads)
        self._row = _GROUP * _ROWS + _ROW if self._in_groups else _ROW
        self._totals = {each: self._register("total", each) for each in own.reductions}
        # The chip overlaps the pieces, where one chain would wait for each step. A sum also gains accuracy.
        self._partials = {
            each: self._register("partial", each) for each in self._totals if walk is Walk.IN_PIECES
        }

    def _register(self, name: str, reduction: Reduction) -> Var:
        return Var(self._namer.new(name), VectorRegister(reduction.target.kind))

    def _access(self, step: RegisterStep) -> Statement:
        buffer, is_load = buffer_of(step.detail), step.op is Step.LOAD
        access, by_columns = self._access_of(buffer), self._walk is Walk.BY_COLUMNS
        pointer = self._pointer(buffer, buffer.kind, writes=not is_load)
        register = self._operand(step.target or step.sources[0])
        if access is Access.SUMMED_ROW:
            return _call("AddTo", Index(pointer, _COL), _SUM, register, MASK)
        offsets: dict[Access | None, Expr] = {
            Access.PER_ROW: _BLOCK * LANES if by_columns else self._row,
            Access.SHARED_ROW: INDEX if by_columns else _COL,
            **dict.fromkeys(FOR_GROUPS, _GROUP * _PITCH + _COL),
        }
        if by_columns and access is Access.ROWS:
            address = Index(pointer, _AT)
            if is_load:
                return _call("Gather", register, address, _PLACES, MASK)
            return _call("Scatter", address, register, _PLACES, MASK)
        in_tile = _AT + INDEX * LANES if by_columns else _AT
        address = Index(pointer, offsets.get(access, in_tile))
        if access is (Access.SHARED_ROW if by_columns else Access.PER_ROW):
            return _call("LoadValue", register, address, ALL)
        if is_load:
            return RegisterOp(step.op, register, (address,))
        return RegisterOp(step.op, address, (register,))

    def _statement(self, step: RegisterStep) -> Statement:
        if step.op is Op.REDUCED_LANES and step.target:
            return RegisterOp(Step.FILL, self._operand(step.target), (_LENGTH,))
        if isinstance(step.detail, Reduction):
            total = self._partials.get(step.detail, self._totals[step.detail])
            return _call("Accumulate", total, self._operand(step.sources[0]), MASK, op=step.detail.op)
        if step.op in (Step.LOAD, Step.STORE) and self._walk is not Walk.FLAT:
            return self._access(step)
        return super()._statement(step)

    def _steps(self) -> tuple[Block, Block, Block]:
        """For the tile, for each row, and for each register."""
        loop = self._own.loop
        constants = tuple(self._statement(step) for step in loop.before if step.op is not Step.LOAD)
        values = tuple(self._statement(step) for step in loop.before if step.op is Step.LOAD)
        starts = (_call("StartReduction", total, op=each.op) for each, total in self._totals.items())
        return constants, (*values, *starts), tuple(map(self._statement, loop.body))

    def _ends(self) -> Iterator[Statement]:
        for each, total in self._totals.items():
            pointer = self._pointer(each.target, each.target.kind, writes=True)
            if self._own.span is Span.SAMPLES:
                yield Call(Callee("Reg::Muls"), (total, total, _SHARE, ALL))
            if self._walk is Walk.BY_COLUMNS:
                yield RegisterOp(Step.STORE, Index(pointer, _BLOCK * LANES), (total,))
            else:
                yield _call("StoreReduced", Index(pointer, self._row), total, ALL, op=each.op)

    def _along_rows(self, each_row: Block, body: Block) -> Statement:
        index = _PIECE * REPEATS + INDEX if self._partials else INDEX
        places = [Let(_AT, self._row * _PITCH + _COL)] * (_AT in used_in(body))
        places[:0] = [Let(_COL, index * LANES)] * (_COL in used_in((*places, *body)))
        along = _loop(INDEX, REPEATS, RegisterOp(Step.MASK, MASK, (COUNT,)), *places, *body)
        if self._partials:
            partials = self._partials.items()
            starts = (_call("StartReduction", partial, op=each.op) for each, partial in partials)
            sums = (_call("Accumulate", self._totals[each], own, ALL, op=each.op) for each, own in partials)
            along = _loop(_PIECE, _PIECES, *starts, along, *sums)
        rows = _loop(_ROW, _ROWS, *each_row, Let(COUNT, _COLS, is_mutable=True), along, *self._ends())
        return _loop(_GROUP, _GROUPS, rows) if self._in_groups else rows

    def _by_columns(self, each_row: Block, body: Block) -> Block:
        used = used_in(body)
        gathers = _PLACES in used
        places = Call(Callee("Reg::Adds"), (_PLACES, _STARTS, INDEX, ALL))
        block = (
            RegisterOp(Step.MASK, MASK, (COUNT,)),
            *[Let(_AT, _BLOCK * LANES * _COLUMNS)] * (_AT in used),
            *each_row,
            _loop(INDEX, _COLUMNS, *[places] * gathers, *body),
            *self._ends(),
        )
        starts = Let(_STARTS), Let(_PLACES), _call("RowStarts", _STARTS, _COLUMNS, ALL)
        return *starts * gathers, _loop(_BLOCK, _BLOCKS, *block)

    def _extents(self, shape: TileShape) -> dict[Var, Expr]:
        """What each of a function's own parameters is given, if it has that."""
        is_sample, is_tile = self._own.span is Span.SAMPLES, self._own.span is Span.ROWS
        count = shape.rows * shape.pitch if is_tile and self._walk is Walk.FLAT else shape.rows
        cols = smaller(shape.cols, LANES) if is_sample else shape.cols
        repeats = number(1) if is_sample else shape.repeats if self._partials else None
        if self._walk is Walk.FLAT:
            repeats = helper("Repeats", count, Scalar.UINT16)
        group_rows = shape.group_rows if self._in_groups else None
        return {
            **({COUNT: count} if self._walk in (Walk.FLAT, Walk.BY_COLUMNS) else {}),
            _GROUPS: shape.rows // group_rows if group_rows else ZERO,
            _ROWS: group_rows or shape.rows,
            _BLOCKS: helper("Repeats", count, Scalar.UINT16),
            _COLUMNS: cols,
            _COLS: cols,
            _PITCH: shape.pitch,
            _PIECES: shape.pieces,
            REPEATS: repeats or helper("Repeats", cols, Scalar.UINT16),
            _LENGTH: _as_float(shape.cols),
            _SHARE: Const(1.0, Scalar.FLOAT) // _as_float(cols),
        }

    def call(self, name: str, shape: TileShape, definitions: Definitions) -> Call:
        constants, each_row, body = self._steps()
        loops: Block
        if self._walk is Walk.FLAT:
            loops = (_loop(INDEX, REPEATS, RegisterOp(Step.MASK, MASK, (COUNT,)), *body),)
        elif self._walk is Walk.BY_COLUMNS:
            loops = self._by_columns(each_row, body)
        else:
            loops = (self._along_rows(each_row, body),)
        used = used_in(loops)
        statements = (
            *self._registers(self._own.loop),
            *map(Let, (*self._totals.values(), *self._partials.values(), *used & {_SUM}, MASK)),
            *[mask_of(ALL, "ALL")] * (ALL in used),
            *constants,
            *loops,
        )
        extents = {var: given for var, given in self._extents(shape).items() if var in used}
        return self._called(name, statements, extents, definitions)

"""Vector functions that follow a tile's lines. _common/kernel/line_loops.h has their shared parts."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import reduce

from opgen.ir.expressions import Apply, Callee, Expr, Index, Scalar, Var, aliases_of, number, test
from opgen.ir.instructions import Kind
from opgen.ir.kernel import Call, For, Function, Let, RegisterOp, Statement, Unit
from opgen.ir.loops import Access, Loop, RegisterStep
from opgen.ir.routine import Buffer
from opgen.ir.values import Value
from opgen.memory.loop_fusion import buffer_of
from opgen.schedule.general.operands import Operand, asked
from opgen.schedule.names import Namer
from opgen.schedule.scopes import Definitions
from opgen.schedule.vector_functions import COUNT, INDEX, MASK, REPEATS, LoopBuilder, LoopTensor

_DOWN = Var("kDown", Scalar.BOOL)
_PITCH, _ROW = Var("pitch", Scalar.UINT32), Var("row", Scalar.UINT32)
_LINES, _LINE_ROWS, _LINE, _PART = (
    Var(name, Scalar.UINT16) for name in ("lines", "lineRows", "line", "part")
)
_MASK_WORDS = Var("opgen::kMaskWords", Scalar.UINT16)


def _shared(name: str) -> Callee:
    return Callee(f"opgen::lines::{name}", "line_loops", (_DOWN.name,))


def _is_reduced_load(step: RegisterStep) -> bool:
    return step.op is Access.LOAD and isinstance(step.detail, Value) and step.detail.is_reduced


def _moves_mask(step: RegisterStep) -> bool:
    return step.op in (Access.LOAD, Access.STORE) and (step.target or step.sources[0]).kind is Kind.MASK


class LineLoopBuilder(LoopBuilder):
    """`stepped` gives the input behind a buffer, if that may hold one row or one value for many."""

    def __init__(
        self,
        scalar: Callable[[Value], Expr],
        tensor_of: Callable[[Hashable, Kind], LoopTensor],
        stepped: Callable[[Buffer], Operand | None],
        tile: Var,
    ) -> None:
        super().__init__(scalar, tensor_of)
        self._stepped, self._tile = stepped, tile
        own = COUNT, REPEATS, INDEX, MASK, _PITCH, _ROW, _LINES, _LINE_ROWS, _LINE, _PART
        self._namer = Namer(var.name for var in own)

    def _input_of(self, step: RegisterStep) -> Operand | None:
        return self._stepped(buffer_of(step.detail)) if step.op is Access.LOAD else None

    def _offset(self, step: RegisterStep) -> Expr:
        if _moves_mask(step):
            return (_ROW * REPEATS + INDEX) * _MASK_WORDS
        steps: tuple[Expr, ...] = (_PITCH,)
        if operand := self._input_of(step):
            steps = (
                self._parameter(
                    f"{operand.stem}RowStep", asked(operand.var, "RowStep", Scalar.UINT32, self._tile)
                ),
                self._parameter(f"{operand.stem}SlabStep", asked(operand.var, "SlabStep", Scalar.UINT32)),
            )
        return Apply(_shared("Offset"), (_ROW, INDEX, *steps), Scalar.UINT32)

    def _statement(self, step: RegisterStep) -> Statement:
        if step.op not in (Access.LOAD, Access.STORE):
            return super()._statement(step)
        register = step.target or step.sources[0]
        pointer = self._pointer(step.detail, register.kind, writes=step.op is Access.STORE)
        held = self._operand(register)
        if _is_reduced_load(step):
            return Call(_shared("LoadReduced"), (held, pointer, _LINE))
        address = Index(pointer, self._offset(step))
        return RegisterOp(step.op, held, (address,)) if step.target else RegisterOp(step.op, address, (held,))

    def _function(self, name: str, loop: Loop) -> tuple[Function, list[Expr]]:
        """With the arguments that come before the tile's extents."""
        fills = [self._statement(step) for step in loop.before if step.op is not Access.LOAD]
        loads = [self._statement(step) for step in loop.before if step.op is Access.LOAD]
        register = (Call(_shared("StartRegister"), (MASK, COUNT)), *map(self._statement, loop.body))
        row = (
            Let(_ROW, _LINE * _LINE_ROWS + _PART),
            Call(_shared("StartRow"), (MASK, COUNT, _PITCH)),
            For(INDEX, REPEATS, number(1), register),
        )
        body = (
            *self._registers(loop),
            Let(MASK),
            Let(COUNT, _PITCH, is_mutable=True),
            *fills,
            For(_LINE, _LINES, number(1), (*loads, For(_PART, _LINE_ROWS, number(1), row))),
        )
        arguments = self._arguments()
        parameters = *(self._parameters[each] for each in arguments), _PITCH, _LINES, _LINE_ROWS, REPEATS
        return Function(name, parameters, body, (_DOWN,), Unit.VECTOR), arguments

    def follow(self, name: str, loop: Loop, definitions: Definitions) -> Call:
        steps = *loop.before, *loop.body
        function, arguments = self._function(name, loop)
        name = definitions.add(function)
        follow = Callee("opgen::lines::Follow", "line_loops", (f"{name}<false>", f"{name}<true>"))
        first: tuple[Expr, ...] = (self._tile,)
        # Another loop reads a stored mask by the same nest.
        if not any(_is_reduced_load(step) or _moves_mask(step) for step in steps):
            inputs = dict.fromkeys(filter(None, map(self._input_of, steps)))
            repeats = [asked(operand.var, "Repeats", Scalar.BOOL) for operand in inputs]
            follow = replace(follow, name="opgen::lines::FollowIf")
            first = reduce(lambda a, b: test("||", a, b), repeats), self._tile
        return Call(follow, (*first, *arguments), aliases_of(*self._read), aliases_of(*self._written))


def follows_lines(loop: Loop, stepped: Callable[[Buffer], Operand | None]) -> bool:
    """Otherwise it takes the tile as one run of lanes."""
    return any(
        _is_reduced_load(step)
        or _moves_mask(step)
        or (step.op is Access.LOAD and stepped(buffer_of(step.detail)))
        for step in (*loop.before, *loop.body)
    )

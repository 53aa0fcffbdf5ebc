"""Hardware loops as vector functions of the kernel IR, and the statements that call them."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import NamedTuple

from opgen.ir.expressions import (
    ELEMENT_OF,
    Apply,
    Callee,
    ElementType,
    Expr,
    Field,
    Index,
    Pointer,
    Scalar,
    TypeParameter,
    Var,
    VectorRegister,
    View,
    aliases_of,
    element_of,
    negated,
    number,
    test,
    viewed,
)
from opgen.ir.instructions import Kind, Op
from opgen.ir.kernel import (
    Block,
    Call,
    Compute,
    For,
    Function,
    Let,
    RegisterOp,
    Statement,
    Trap,
    Unit,
    when,
)
from opgen.ir.loops import Access, Loop, Register, RegisterStep
from opgen.ir.routine import Buffer, Space
from opgen.ir.values import Value
from opgen.memory.loops import LoopRoutine, Path
from opgen.memory.order import in_lanes
from opgen.schedule.formula import FormulaCode
from opgen.schedule.names import Namer, pascal
from opgen.schedule.scopes import Definitions, chosen

COUNT, REPEATS, INDEX = Var("count", Scalar.UINT32), Var("repeats", Scalar.UINT16), Var("i", Scalar.UINT16)
MASK, ALL, _SEEN = (Var(name, VectorRegister(Kind.MASK)) for name in ("mask", "all", "seen"))
_PREFIXES = {Kind.FLOAT: "f", Kind.INT: "i", Kind.MASK: "m"}
LANES = Var("opgen::kVectorLanes", Scalar.UINT16)
_STEPS = {False: LANES, True: Var("opgen::kMaskWords", Scalar.UINT16)}
# What a loop needs to know of the dtype that it rounds or wraps to.
_NARROWING = {
    Kind.FLOAT: [("IsFloat16", Scalar.UINT16), ("IsBfloat16", Scalar.UINT16)],
    Kind.INT: [("UnusedBits", Scalar.INT16), ("KeptBits", Scalar.INT32)],
}


class LoopTensor(NamedTuple):
    """What a loop loads or stores."""

    name: str
    tensor: Expr
    is_generic: bool = False  # the function takes it in any dtype, and converts it itself


def helper(name: str, argument: Expr, result: Scalar | Pointer) -> Apply:
    return Apply(Callee(f"opgen::{name}", "loop_calls"), (argument,), result)


def mask_of(var: Var, pattern: str) -> Let:
    mask = Callee("Reg::CreateMask", "", (Scalar.FLOAT, f"Reg::MaskPattern::{pattern}"))
    return Let(var, Apply(mask, (), var.type), is_mutable=True)


class LoopBuilder:
    """`tensor_of` places a LOAD's value, a STORE's destination, and for a WATCH the mask that was seen."""

    def __init__(
        self, scalar: Callable[[Value], Expr], tensor_of: Callable[[Hashable, Kind], LoopTensor]
    ) -> None:
        self._scalar, self._tensor_of = scalar, tensor_of
        self._namer = Namer([var.name for var in (COUNT, REPEATS, INDEX, MASK, ALL, _SEEN)])
        self._parameters: dict[Expr, Var] = {}  # by argument
        self._types: dict[TypeParameter, ElementType] = {}
        self._read: list[Expr] = []
        self._written: list[Expr] = []

    def _parameter(self, name: str, argument: Expr) -> Var:
        if argument not in self._parameters:
            self._parameters[argument] = Var(self._namer.new(name), argument.type)
        return self._parameters[argument]

    def _pointer(self, what: Hashable, kind: Kind, writes: bool) -> Var:
        name, tensor, is_generic = self._tensor_of(what, kind)
        (self._written if writes else self._read).append(tensor)
        stem, element = name.removesuffix("Local"), element_of(tensor)
        if is_generic:
            self._types[element := TypeParameter(f"{pascal(stem)}Type")] = element_of(tensor)
        return self._parameter(f"{stem}Ub", helper("Address", tensor, Pointer(element)))

    def _derived(self, value: Value, function: str, result: Scalar) -> Var:
        scalar = self._scalar(value)
        return self._parameter(_name_of(scalar) + function, helper(function, scalar, result))

    def _operand(self, operand: Register | Value) -> Expr:
        if isinstance(operand, Register):
            declared = Var(f"{_PREFIXES[operand.declared]}{operand.number}", VectorRegister(operand.declared))
            return (
                declared if operand.kind is operand.declared else View(declared, VectorRegister(operand.kind))
            )
        if operand.kind is Kind.MASK:
            return self._derived(operand, "LanesIf", Scalar.UINT32)
        scalar = self._scalar(operand)
        return scalar if operand.op is Op.CONSTANT else self._parameter(_name_of(scalar), scalar)

    def _statement(self, step: RegisterStep) -> Statement:
        if step.op in (Access.LOAD, Access.STORE):
            register = step.target or step.sources[0]
            pointer = self._pointer(step.detail, register.kind, writes=step.op is Access.STORE)
            address, held = (
                Index(pointer, INDEX * _STEPS[register.kind is Kind.MASK]),
                self._operand(register),
            )
            return (
                RegisterOp(step.op, held, (address,))
                if step.target
                else RegisterOp(step.op, address, (held,))
            )
        if step.op is Access.WATCH:
            return RegisterOp(step.op, _SEEN, (self._operand(step.sources[0]), ALL))
        operands = tuple(map(self._operand, step.sources[:1] if step.op is Op.NARROW else step.sources))
        if step.op is Op.NARROW and step.target and isinstance(code := step.sources[1], Value):
            operands += tuple(self._derived(code, *fact) for fact in _NARROWING[step.target.kind])
        detail = step.detail
        assert detail is None or not isinstance(detail, Value | Buffer)
        return RegisterOp(
            step.op,
            self._operand(step.target) if step.target else None,
            operands,
            detail,  # type: ignore[arg-type]
            step.label.variable if step.label else "",
            source=step.label.source if step.label else None,
        )

    def _registers(self, loop: Loop) -> list[Let]:
        return [
            Let(Var(f"{_PREFIXES[kind]}{at}", VectorRegister(kind)))
            for kind in Kind
            for at in range(loop.registers[kind])
        ]

    def _arguments(self) -> list[Expr]:
        return sorted(self._parameters, key=lambda argument: not isinstance(argument.type, Pointer))

    def _called(self, name: str, body: Block, extents: Mapping[Var, Expr], definitions: Definitions) -> Call:
        """`extents` has the last parameters, with their arguments."""
        arguments = self._arguments()
        parameters = *(self._parameters[argument] for argument in arguments), *extents
        function = Function(name, parameters, body, tuple(self._types), Unit.VECTOR)
        return Call(
            Callee(definitions.add(function), "loop_calls", tuple(self._types.values())),
            (*arguments, *extents.values()),
            aliases_of(*self._read),
            aliases_of(*self._written),
            is_vector_function=True,
        )

    def build(self, name: str, loop: Loop, count: Expr, definitions: Definitions) -> Call:
        before: list[Statement] = [*self._registers(loop), Let(MASK), *map(self._statement, loop.before)]
        body = (RegisterOp(Access.MASK, MASK, (COUNT,)), *map(self._statement, loop.body))
        after = []
        if loop.watches:
            before += [mask_of(ALL, "ALL"), mask_of(_SEEN, "ALLF")]
            after.append(RegisterOp(Access.STORE, self._pointer(Access.WATCH, Kind.MASK, True), (_SEEN,)))
        extents = {COUNT: count, REPEATS: helper("Repeats", count, Scalar.UINT16)}
        return self._called(
            name, (*before, For(INDEX, REPEATS, number(1), body), *after), extents, definitions
        )


def _name_of(scalar: Expr) -> str:
    named = scalar.member if isinstance(scalar, Field) else scalar
    return named.name if isinstance(named, Var) else "constant"


def any_lane_set(mask: Expr) -> Expr:
    return helper("AnyLaneSet", viewed(mask, Scalar.UINT32), Scalar.BOOL)


class LoopsCode:
    """A pointwise routine of hardware loops: a call for each, under the conditions of its path."""

    def __init__(self, code: FormulaCode, name: str, definitions: Definitions) -> None:
        assert isinstance(code.routine, LoopRoutine)
        self._code, self._routine, self._name, self._definitions = code, code.routine, name, definitions

    def _tensor(self, path: Path, what: Hashable, kind: Kind) -> LoopTensor:
        routine, is_generic = self._routine, False
        if what is Access.WATCH:
            buffer = Buffer(Space.MASK, 0, Kind.MASK)
        elif isinstance(what, Value) and what.op is Op.LOAD:
            buffer = Buffer(Space.INPUT, routine.planes.index(what.detail), kind)
            is_generic = routine.converts(what.detail.form)
        else:
            register = path.homes[what] if isinstance(what, Value) else what
            assert isinstance(register, int)
            buffer = Buffer(Space.REGISTER, register, Kind.INT if kind is Kind.MASK else kind)
            is_generic = any(routine.converts(o.form) and register in o.registers for o in routine.outputs)
        tensor = self._code.tensor(buffer)
        is_generic = is_generic and (kind is Kind.FLOAT or element_of(tensor) is not Scalar.INT32)
        if not is_generic:
            tensor = viewed(tensor, Scalar.UINT32 if kind is Kind.MASK else ELEMENT_OF[kind])
        name = self._code.room_name(buffer)
        return LoopTensor(name + kind.name.title() * name.startswith("tmp"), tensor, is_generic)

    def _calls(self, path: Path, title: str) -> Block:
        code, calls = self._code, list[Statement]()
        for at, stage in enumerate(path.stages):
            if isinstance(stage, Loop):
                builder = LoopBuilder(code.scalar, partial(self._tensor, path))
                name = f"{self._name}{title}{f'Part{at}' * (len(path.stages) > 1)}"
                calls.append(builder.build(name, stage, code.count(), self._definitions))
            else:
                target, *words = (
                    self._tensor(path, in_lanes(v), Kind.INT).tensor for v in (stage, *stage.operands)
                )
                calls.append(Compute(stage.op, target, tuple(words), code.count(), stage.detail))
        return tuple(calls)

    def _if_seen(self, *body: Statement) -> Statement:
        return when(any_lane_set(self._code.tensor(Buffer(Space.MASK, 0, Kind.MASK))), *body)

    def checks(self) -> Block:
        messages = tuple(check.message for check in self._routine.program.kernel_checks)
        return (self._if_seen(Trap(messages)),) if messages else ()

    def statements(self) -> Block:
        routine, arms = self._routine, []
        for at, path in enumerate(routine.paths):
            condition = None
            for value, holds in path.conditions:
                own = self._code.scalar(value) if holds else negated(self._code.scalar(value))
                condition = test("&&", condition, own) if condition else own
            arms.append((condition, self._calls(path, f"Loop{at if routine.paths[1:] else ''}")))
        rest: Block = ()
        if routine.redo:
            rest = (self._if_seen(*self._calls(routine.redo, "RareLoop"), *self.checks()),)
        elif not routine.checks_after_copy:
            rest = self.checks()
        if not rest or all(path.watches for path in routine.paths):
            return (*chosen(arms), *rest)
        # Only a path that watches has a mask to test.
        paths = zip(arms, routine.paths, strict=True)
        return chosen([(condition, calls + rest * path.watches) for (condition, calls), path in paths])

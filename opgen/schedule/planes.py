"""The schedule of a counted loop whose state stays in UB. _common/tiling/plane_layout.h has its layout."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from opgen.dtypes import FLOATS, Dtype
from opgen.ir import graph
from opgen.ir.composite import Carried
from opgen.ir.expressions import (
    ELEMENT_OF,
    Apply,
    Array,
    Callee,
    Class,
    Expr,
    Index,
    Scalar,
    Struct,
    Tensor,
    Var,
    number,
    viewed,
)
from opgen.ir.graph import Node, Role
from opgen.ir.instructions import Kind
from opgen.ir.kernel import Assign, Block, Call, Compute, For, Function, Let, Statement, While
from opgen.ir.operator import Branch, Operator
from opgen.ir.routine import Buffer, Move, Routine, Space
from opgen.ir.values import Guard, Value
from opgen.memory.loops import LoopRoutine
from opgen.memory.segments import Phase, Segment, Segments, Transfer, segments_of
from opgen.passes.lowering.cuts import cut_program, graph_nodes
from opgen.schedule.formula import FormulaCode, Room
from opgen.schedule.kernel_class import ClassBuilder, invoke
from opgen.schedule.list_kernel import operation_name
from opgen.schedule.model import Kernel, Typing
from opgen.schedule.names import Namer, OperatorNames
from opgen.schedule.planner import routine_for
from opgen.schedule.scopes import Definitions, Locals
from opgen.schedule.specialisations import cut_specialisations
from opgen.schedule.templating import Template
from opgen.schedule.tile_code import COUNT
from opgen.schedule.vector_functions import LoopsCode
from opgen.styles import REG

TILING = Var("tiling", Struct("opgen::planes::Tiling"))
_TILES = Var("tiles_", Class("opgen::planes::Tiles", header="planes"))
_LINES = Struct("opgen::planes::Lines")
_METHODS = {Phase.BEFORE: "BeforeLoop", Phase.TURN: "InTurn", Phase.AFTER: "AfterLoop"}


def _ask(method: str, result: Scalar | Tensor, *numbers: int) -> Expr:
    return Apply(Callee(method, receiver=_TILES), tuple(map(number, numbers)), result)


def _buffer(at: int) -> Expr:
    return _ask("Buffer", Tensor(Scalar.FLOAT), at)


def _temporaries(routine: Routine) -> list[tuple[Space, int]]:
    stored = {output.registers[0] for output in routine.outputs}
    registers = [(Space.REGISTER, at) for at in range(len(routine.shared_planes)) if at not in stored]
    return [*registers, *((Space.MASK, at) for at in range(routine.masks))]


class _SegmentCode(FormulaCode):
    def __init__(
        self, names: OperatorNames, routine: Routine, first_free: int, scalar: Callable[[Value], Expr]
    ) -> None:
        super().__init__(names, routine, Locals([COUNT.name]))
        self._scalar = scalar
        self._numbers = {key: first_free + at for at, key in enumerate(_temporaries(routine))}
        self._numbers |= {(Space.INPUT, at): plane.argument for at, plane in enumerate(routine.planes)}
        self._numbers |= {(Space.REGISTER, output.registers[0]): output.result for output in routine.outputs}

    def room_name(self, buffer: Buffer) -> str:
        kind = "mask" if buffer.space is Space.MASK else "buffer"
        return f"{kind}{self._numbers[buffer.space, buffer.number]}"

    def room(self, buffer: Buffer) -> Room:
        at, kind = (
            self._numbers[buffer.space, buffer.number],
            Kind.MASK if buffer.space is Space.MASK else Kind.FLOAT,
        )
        return Room(
            self.locals.named(at, self.room_name(buffer), viewed(_buffer(at), ELEMENT_OF[kind]), [at]), kind
        )

    def host_scalar(self, value: Value) -> Expr:
        return self._scalar(value)

    def count(self, is_reduced: bool = False) -> Expr:
        return COUNT


class PlanesKernel(ClassBuilder):
    def __init__(
        self,
        kernel: Kernel,
        name: str,
        segments: Segments,
        typings: Sequence[Typing],
        definitions: Definitions,
    ) -> None:
        super().__init__(kernel, name, "", definitions)
        self.segments, self.names = segments, OperatorNames(kernel.operator)
        precision = kernel.operator.spec.precision
        self.routines = {
            step: routine_for(step.program, kernel.arch, kernel.style, precision)
            for step in segments.steps
            if isinstance(step, Segment)
        }
        self.buffers = segments.buffers + max(
            [1, *(len(_temporaries(each)) for each in self.routines.values())]
        )
        folds = (step.fold for step in segments.steps if isinstance(step, Transfer))
        self.reduced = list(dict.fromkeys(fold.slot for fold in folds if fold))
        self.tensors = [
            *map(self.names.input, segments.inputs),
            *map(self.names.result, range(len(segments.results))),
        ]
        self.template = Template(self.tensors, typings)
        self.variants, self.tiling_data = self.template.variants, []
        self.addresses = {Var(f"{tensor}Addr", Scalar.ADDRESS): at for at, tensor in enumerate(self.tensors)}
        self._lines = Var("lines_", Class(f"const {_LINES.name}*"))
        self._build(f"Kernel{self.names.class_stem}Loop{name}")

    def _barrier(self) -> Block:
        return (Call(Callee("opgen::VectorBarrier")),) * self.kernel.arch.needs_barriers

    def _method(self, name: str, routine: Routine) -> Function:
        code = _SegmentCode(self.names, routine, self.segments.buffers, self._scalar)
        is_in_loops = isinstance(routine, LoopRoutine)
        body = (
            LoopsCode(code, self.name + name, self._definitions).statements()
            if is_in_loops
            else code.statements()
        )
        count = Let(COUNT, _ask("Count", Scalar.UINT32))
        return Function(name, (), (count, *self._ordered(code.locals.declared(body)), *self._barrier()))

    def _transfer(self, step: Transfer) -> Block:
        target, source = _buffer(step.target), _buffer(step.source)
        if not step.fold:
            return Compute(Move.COPY, target, (source,), _ask("Count", Scalar.UINT32)), *self._barrier()
        name, header = (
            ("ReduceInRegisters", "plane_registers")
            if self.kernel.style is REG
            else ("Reduce", "plane_reductions")
        )
        lines = Index(Var(self._lines.name, Array(_LINES, 0)), number(self.reduced.index(step.fold.slot)))
        callee = Callee(f"opgen::planes::{name}", header, (operation_name(step.fold.op),))
        return (Call(callee, (target, source, lines, _ask("Lanes", Scalar.UINT32))),)

    def _build(self, name: str) -> None:
        namer, methods, work = Namer(), [], list[Statement]()
        for phase, steps in groupby(self.segments.steps, lambda step: step.phase):
            block: list[Statement] = []
            for step in steps:
                if isinstance(step, Segment):
                    methods.append(self._method(namer.new(_METHODS[phase]), self.routines[step]))
                block += [invoke(methods[-1])] if isinstance(step, Segment) else self._transfer(step)
            turns = For(Var("turn", Scalar.INT64), _ask("Turns", Scalar.INT64), number(1), tuple(block))
            work += [turns] if phase is Phase.TURN else block
        members = [Var(f"{address.name}_", Scalar.ADDRESS) for address in self.addresses]
        inputs = len(self.segments.inputs)
        buffers = map(number, (*self.segments.inputs.values(), *self.segments.results))
        copies = [
            Call(
                Callee("Load" if at < inputs else "Store", "", (element,), _TILES),
                (buffer, address) if at < inputs else (address, buffer),
            )
            for at, (address, buffer, element) in enumerate(
                zip(members, buffers, self.template.elements, strict=True)
            )
        ]
        process = Function(
            "Process", (), (While(_ask("Next", Scalar.BOOL), (*copies[:inputs], *work, *copies[inputs:])),)
        )
        lines = Var("lines", Array(Class(_LINES.name, is_const=True), len(self.reduced)))
        body = (
            *map(Assign, members, self.addresses),
            *[Assign(self._lines, lines)] * bool(self.reduced),
            Call(Callee("Init", receiver=_TILES), (self.pipe, TILING, number(self.buffers))),
        )
        init = self._initialiser(body, TILING, *[lines] * bool(self.reduced))
        self._define(name, (init, process), methods, (_TILES, *members, self._lines))


@dataclass(frozen=True)
class PlanesCase:
    conditions: tuple[tuple[Node, bool], ...]
    guard: Guard
    results: tuple[int, ...]  # their shapes, before any last reshape
    alike: tuple[tuple[int, int], ...]  # shapes that must broadcast in the same way
    kernel: PlanesKernel


def _viewed_shape(operator: Operator, node: Node) -> int:
    """Before the reshapes that lead to it."""
    while node.role is Role.VIEW and node.operands[0].role is Role.VIEW:
        node = node.operands[0]
    return (
        operator.slots[node.detail].parent if node.role is Role.VIEW else operator.slots.shape(node.tensors)
    )


def _cases(kernel: Kernel, branch: Branch, definitions: Definitions, namer: Namer) -> Iterator[PlanesCase]:
    operator, count = kernel.operator, len(kernel.operator.spec.schema.returns)
    if not (cut := cut_program(operator, branch)):
        return
    nodes, shape = graph_nodes(branch), operator.slots.shape
    marks = {node.detail: node for node in nodes if isinstance(node.detail, Carried)}
    ends = [(marks.get(Carried(each.number, False)), node) for each, node in marks.items() if each.ends_turn]
    states = [(start, end) for start, end in ends if start]
    views = (
        view for node in nodes if node.role is not Role.VIEW for view in node.inputs if view.role is Role.VIEW
    )
    alike = [(view.detail, _viewed_shape(operator, view)) for view in views]
    alike += [(shape(start.tensors), shape(end.tensors)) for start, end in states]
    kept = (graph.same_dtype(start.dtype, end.dtype) for start, end in states)
    conditions = (
        *branch.conditions,
        *cut.program.conditions,
        *((test, True) for test in kept if not test.constant),
    )
    results = tuple(_viewed_shape(operator, result) for result in branch.results[:count])
    for special, calls in cut_specialisations(operator, branch, cut, count).items():
        if not (segments := segments_of(cut._replace(program=special.program), count)):
            continue
        typings = {
            tuple(map(Dtype, (*map(signature.inputs.__getitem__, segments.inputs), *outputs))): None
            for signature, outputs in calls
        }
        if floats := [typing for typing in typings if FLOATS.issuperset(typing)]:
            built = PlanesKernel(
                kernel, namer.new("Path").removeprefix("Path"), segments, floats, definitions
            )
            pairs = tuple(pair for pair in dict.fromkeys(alike) if pair[0] != pair[1])
            yield PlanesCase(conditions, special.conditions, results, pairs, built)


def planes_cases(kernel: Kernel, definitions: Definitions) -> list[PlanesCase]:
    """For the kernel of a formula with one turn of its loop."""
    namer = Namer()
    return [
        case for branch in kernel.operator.branches for case in _cases(kernel, branch, definitions, namer)
    ]

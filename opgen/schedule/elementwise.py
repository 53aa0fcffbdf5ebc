"""The schedule of a pointwise formula on contiguous tensors: each core takes one block, a tile at a time."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

from opgen.dtypes import Dtype
from opgen.ir.expressions import (
    Apply,
    Callee,
    Const,
    Expr,
    Field,
    Scalar,
    SizeOf,
    Struct,
    Var,
    aliases_of,
    aligned_up,
    number,
    sliced,
    smaller,
    test,
    viewed,
)
from opgen.ir.kernel import (
    Assign,
    Block,
    BypassL2,
    Call,
    Comment,
    Copy,
    For,
    Function,
    Let,
    Queueing,
    SetGlobal,
    Statement,
    While,
    when,
)
from opgen.ir.routine import Space
from opgen.memory.layout import Region
from opgen.memory.loops import LoopRoutine
from opgen.schedule.conversions import loaded, stored_as
from opgen.schedule.custom import CustomRoutine
from opgen.schedule.custom_body import body_call
from opgen.schedule.elementwise_memory import TILE_LENGTH, ElementwiseMemory, length_in_floats
from opgen.schedule.formula import COMPARE_LANES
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
from opgen.schedule.model import Kernel, Specialisation, Typing
from opgen.schedule.names import OperatorNames
from opgen.schedule.queues import Operand, steps
from opgen.schedule.scopes import Definitions, used_in
from opgen.schedule.tile_code import COUNT, FunctionCode, TileCode
from opgen.schedule.vector_functions import LoopsCode

_OFFSET, _BLOCK_LENGTH = Var("offset", Scalar.INT64), Var("blockLength_", Scalar.INT64)
_FIELDS = {
    var.name: var
    for var in (
        Var("totalLength", Scalar.INT64, note="the elements of each tensor"),
        Var("blockLength", Scalar.INT64, note="those that the first core takes, roughly"),
        Var("tileLength", Scalar.UINT32, note="those that UB holds at once"),
        Var("taper", Scalar.UINT16, note="each core starts after the last, and takes twice this many fewer"),
        Var("lineBits", Scalar.UINT8, note="a block starts at a multiple of two to this power"),
        Var("bypassesL2", Scalar.BOOL, note="the inputs would only push the results out of the cache"),
        Var("bufferNum", Scalar.UINT8),
    )
}
_TILING = Var("tiling", Struct("TilingData"))
# A longer formula is a function of its own, which is compiled once for all dtypes.
_MOST_INLINE = 4


def _tiling_struct(kernel: Kernel) -> Struct:
    return Struct(
        "TilingData", tuple(var for var in _FIELDS.values() if kernel.is_tunable or var.name != "bufferNum")
    )


def _tiling(name: str) -> Expr:
    return Field(_TILING, _FIELDS[name])


class ElementwiseKernel(ClassBuilder):
    memory_type = ElementwiseMemory

    def __init__(
        self,
        kernel: Kernel,
        names: OperatorNames,
        special: Specialisation,
        name: str,
        definitions: Definitions,
    ) -> None:
        by_number = "ByNumber" * bool(special.routine.program.assumption.numbers)
        path = special.instance.path + by_number + "Direct" * special.is_one_instruction
        super().__init__(kernel, special.name, path, definitions)
        self.special, self.memory = special, self.memory_type(kernel, special)
        self._names, self._routine = names, special.routine
        self.pipe = FIXED_PIPE if self.memory.is_fixed else PIPE
        self.operands, self.template = self.memory.operands, self.memory.template
        self.tiling_data, self.variants = (
            [shared_data(_TILING.name, _tiling_struct(kernel))],
            self.template.variants,
        )
        self.addresses = {operand.address: names.tensors.index(operand.tensor) for operand in self.operands}
        self._build(name)

    def _code(self, typing: Typing) -> TileCode:
        converted = self.memory.converted(typing)
        in_queue = {operand: operand not in converted for operand in self.operands}
        return TileCode(self._names, self._routine, self.memory.layout(typing), in_queue, self._scalar)

    # Compute

    def _statements(self, code: TileCode) -> Block:
        if isinstance(self._routine, CustomRoutine):
            return body_call(code)
        if isinstance(self._routine, LoopRoutine):
            return LoopsCode(code, self.special.name, self._definitions).statements()
        return code.statements()

    @cached_property
    def _formula(self) -> Callable[[TileCode], Block]:
        """What a tile in lanes goes through."""
        is_short = len(self._routine.steps) <= _MOST_INLINE and not isinstance(self._routine, CustomRoutine)
        if is_short or not self.template.parameters:
            return self._statements
        length, scalars = Var("tileLength", Scalar.UINT32), Var("scalars", self._member.type)
        layout = replace(
            self.memory.layout(self.special.typings[0]), length_of=partial(length_in_floats, tile=length)
        )
        code = FunctionCode(self._names, self._routine, layout, self.operands, self.scalars, scalars)
        body = self._ordered(code.locals.declared(self._statements(code)))
        tensors = sorted(code.tensors, key=lambda buffer: (buffer.space is Space.INPUT, buffer.number))
        regions = [region for region in Region if region in code.regions]
        others = {length: self.memory.length, scalars: self._member, COUNT: COUNT}
        others = {parameter: argument for parameter, argument in others.items() if parameter in used_in(body)}
        parameters = (
            *map(code.tensors.__getitem__, tensors),
            *map(code.regions.__getitem__, regions),
            *(self.scalar_data.parameter if var == scalars and self.scalar_data else var for var in others),
        )
        name = self._definitions.add(Function(f"Compute{self.special.name}", parameters, body))

        def call(caller: TileCode) -> Block:
            arguments = (*map(caller.tensor, tensors), *map(caller.region, regions), *others.values())
            return (Call(Callee(name), arguments, writes=aliases_of(*arguments) | {*regions}),)

        return call

    def _store(self, code: TileCode, operand: Operand, dtype: Dtype, halves: Callable[[], Expr]) -> Block:
        words = code.words(operand)
        if dtype is not Dtype.INT64:
            return stored_as(operand.form, dtype, operand.local, words[0], halves, COUNT)
        staged, table = (
            code.place("words", "words", Scalar.INT32),
            code.place("joinTable", "joinTable", Scalar.UINT32),
        )
        target = viewed(operand.local, Scalar.INT32)
        arguments = target, *words, staged, table, self.memory.length, COUNT
        return (
            Call(
                Callee("opgen::JoinWords", "words"), arguments, aliases_of(*words), aliases_of(target, staged)
            ),
        )

    def _on_arrival(self) -> Block:
        """What a tile's inputs go through in their queues, before the formula."""
        return ()

    def _before_leaving(self) -> Block:
        return ()

    def _compute_in(self, typing: Typing) -> Block:
        code, memory = self._code(typing), self.memory
        halves = partial(code.place, "halves", "halves", Scalar.HALF, alias="words")
        converted = memory.converted(typing).items()
        body: list[Statement] = []
        for operand, dtype in (item for item in converted if item[0].is_input):
            body += loaded(operand.form, dtype, operand.local, code.words(operand), halves, COUNT)
        body += self._formula(code)
        for operand, dtype in (item for item in converted if not item[0].is_input):
            body += self._store(code, operand, dtype, halves)
        block = (
            *steps(memory.in_queues, Queueing.DEQUEUE),
            *steps(memory.out_queues, Queueing.ALLOC),
            *self._on_arrival(),
            *code.locals.declared(body),
            *self._before_leaving(),
            *steps(memory.out_queues, Queueing.ENQUEUE),
            *steps(memory.in_queues, Queueing.FREE),
        )
        return self._ordered(block, repeats=True)

    def _check(self) -> Function | None:
        """No result depends on it, so the copy out need not wait for the scalar unit."""
        if not isinstance(self._routine, LoopRoutine) or not self._routine.checks_after_copy:
            return None

        def checks(typing: Typing) -> Block:
            code = self._code(typing)
            return code.locals.declared(LoopsCode(code, "", self._definitions).checks())

        return Function("Check", (), self.template.for_each(checks))

    # Copies

    def _copy_in(self) -> Function | None:
        body: list[Statement] = []
        for queue in self.memory.in_queues:
            copies = (Copy(operand.local, sliced(operand.gm, _OFFSET), COUNT) for operand in queue.operands)
            body += [*queue.step(Queueing.ALLOC), *copies, *queue.step(Queueing.ENQUEUE)]
        return Function("CopyIn", (_OFFSET, COUNT), tuple(body)) if body else None

    def _copy_out(self) -> Function:
        body: list[Statement] = []
        for queue in self.memory.out_queues:
            copies = (Copy(sliced(operand.gm, _OFFSET), operand.local, COUNT) for operand in queue.operands)
            body += [*queue.step(Queueing.DEQUEUE), *copies, *queue.step(Queueing.FREE)]
        return Function("CopyOut", (_OFFSET, COUNT), tuple(body))

    # The loop

    def _process(self, copy_in: Function | None, compute: Function, *after: Call) -> Function:
        def count_at(offset: Var) -> Expr:
            return smaller(TILE_LENGTH, _BLOCK_LENGTH - offset)

        before: Block = ()
        fetch: Block = (invoke(copy_in, _OFFSET, COUNT),) if copy_in else ()
        if copy_in and self.memory.prefetches:
            fetched = Var("fetched", Scalar.INT64)
            ahead = smaller(self.memory.buffers, number(2)) if self.kernel.is_tunable else number(2)
            before = (Let(fetched, Const(0, Scalar.INT64), is_mutable=True),)
            fetch = (
                Comment("The next tile's copy starts first, since the computing holds up the scalar unit."),
                While(
                    test("<", fetched, smaller(_OFFSET + ahead * TILE_LENGTH, _BLOCK_LENGTH)),
                    (invoke(copy_in, fetched, count_at(fetched)), Assign(fetched, fetched + TILE_LENGTH)),
                ),
            )
        body = Let(COUNT, count_at(_OFFSET)), *fetch, invoke(compute, COUNT), *after
        return Function("Process", (), (*before, For(_OFFSET, _BLOCK_LENGTH, TILE_LENGTH, body)))

    def _buffers_in(self, typing: Typing) -> Block:
        code = self._code(typing)
        allocations = code.layout.allocations(self.pipe, HIGH_END)
        if not self.memory.joins_words(typing):
            return allocations
        table, scratch = (
            code.place("joinTable", "joinTable", Scalar.INT32),
            code.place("words", "words", Scalar.FLOAT),
        )
        arguments = table, self.memory.length * SizeOf(Scalar.INT32), scratch, 2 * self.memory.length
        return *allocations, *code.locals.declared(
            [Call(Callee("opgen::BuildJoinTable", "words"), arguments)]
        )

    def _init(self) -> Function:
        memory, first = self.memory, Var("first", Scalar.INT64)
        bypasses = [BypassL2(operand.gm) for operand in self.operands if operand.is_input]

        def start(block: Expr) -> Expr:
            shape = map(_tiling, ("blockLength", "taper", "lineBits"))
            return Apply(Callee("opgen::BlockStart", "basics"), (block, *shape), Scalar.INT64)

        body = (
            Let(BLOCK, BLOCK_INDEX),
            Let(first, start(BLOCK)),
            Assign(_BLOCK_LENGTH, smaller(start(BLOCK + 1), _tiling("totalLength")) - first),
            Assign(TILE_LENGTH, _tiling("tileLength")),
            *[Assign(memory.length, aligned_up(TILE_LENGTH, COMPARE_LANES))] * memory.is_padded,
            *[Assign(memory.buffers, _tiling("bufferNum"))] * self.kernel.is_tunable,
            *(SetGlobal(operand.gm, operand.address, first) for operand in self.operands),
            *[when(_tiling("bypassesL2"), *bypasses)] * bool(bypasses),
            *self.template.for_each(self._buffers_in),
        )
        return self._initialiser(body)

    def _build(self, name: str) -> None:
        copy_in, copy_out = self._copy_in(), self._copy_out()
        compute, check = (
            Function("Compute", (COUNT,), self.template.for_each(self._compute_in)),
            self._check(),
        )
        after = [invoke(copy_out, _OFFSET, COUNT), *([invoke(check)] if check else [])]
        public = self._init(), self._process(copy_in, compute, *after)
        self._define(name, public, (copy_in, compute, copy_out, check), self._members())

    def _members(self) -> tuple[Var, ...]:
        memory = self.memory
        return (
            *(queue.storage for queue in (*memory.in_queues, *memory.out_queues)),
            *map(memory.layout(self.special.typings[0]).storage, Region),
            *(operand.gm for operand in self.operands),
            *(_BLOCK_LENGTH, TILE_LENGTH, memory.length),
            *[memory.buffers] * self.kernel.is_tunable,
        )

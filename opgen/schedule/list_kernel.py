"""The kernels of a loop over lists: an elementwise kernel whose tiles come from a table of tensors.

A reduction takes two. The first leaves a partial result for each tile, and the second merges an item's.
"""

from collections.abc import Mapping, Sequence

from opgen.chips import DAV_2201
from opgen.ir.expressions import (
    ZERO,
    Apply,
    Callee,
    Class,
    Expr,
    Field,
    Scalar,
    Struct,
    Var,
    aliases_of,
    negated,
    number,
    test,
)
from opgen.ir.instructions import Op
from opgen.ir.kernel import (
    Assign,
    Block,
    BypassL2,
    Call,
    Comment,
    Copy,
    Function,
    Let,
    Queueing,
    SetGlobal,
    Statement,
    While,
    when,
)
from opgen.schedule.elementwise import ElementwiseKernel
from opgen.schedule.elementwise_memory import TILE_LENGTH, ElementwiseMemory
from opgen.schedule.kernel_class import Data, invoke
from opgen.schedule.model import Kernel, Specialisation
from opgen.schedule.names import OperatorNames
from opgen.schedule.queues import Operand
from opgen.schedule.scopes import Definitions
from opgen.schedule.tile_code import COUNT

_TILE_TYPE = Struct("opgen::lists::Tile")
_TILE, _NEXT = Var("tile", _TILE_TYPE), Var("next", _TILE_TYPE)


def operation_name(op: Op) -> str:
    return f"opgen::rows::k{op.name.title()}"


def _count(tile: Var) -> Expr:
    return Field(tile, COUNT)


def _has_elements(tile: Var) -> Expr:
    return test(">", _count(tile), ZERO)


class ListMemory(ElementwiseMemory):
    def _needs_no_tpipe(self) -> bool:
        """A fill and a reduction are calls on tensors."""
        return self.kernel.arch is DAV_2201 and super()._needs_no_tpipe()


class ListKernel(ElementwiseKernel):
    """`columns` has the column of each tensor in the table, and `partials` the number and the operation of
    each that holds a reduction's partial results. Both go by the tensors' names."""

    memory_type = ListMemory

    def __init__(
        self,
        kernel: Kernel,
        special: Specialisation,
        name: str,
        definitions: Definitions,
        columns: Mapping[str, int],
        partials: Mapping[str, tuple[int, Op]],
    ) -> None:
        self.columns, self._partials = columns, partials
        super().__init__(kernel, OperatorNames(kernel.operator), special, name, definitions)

    @property
    def _merges(self) -> bool:
        return any(operand.is_input and operand.tensor in self._partials for operand in self.operands)

    @property
    def scalar_data(self) -> Data | None:
        """A reduction's two kernels may have one struct, but not its values."""
        data = super().scalar_data
        return data._replace(member=f"{data.member}ForTotals") if data and self._merges else data

    @property
    def walk_type(self) -> Class:
        return Class(f"opgen::lists::{'Totals' if self._merges else 'Element'}Walk", header="list_tiles")

    @property
    def _walk(self) -> Var:
        return Var("walk_", self.walk_type)

    def _ask(self, method: str, result: Scalar | Struct, *numbers: int) -> Expr:
        return Apply(Callee(method, receiver=self._walk), tuple(map(number, numbers)), result)

    def _setting(self, name: str, scalar: Scalar) -> Expr:
        return Field(Field(self._walk, Var("tiling", Struct("opgen::lists::Tiling"))), Var(name, scalar))

    def _address(self, operand: Operand) -> Expr:
        return Apply(
            Callee("Address", receiver=_TILE), (number(self.columns[operand.tensor]),), Scalar.ADDRESS
        )

    def _is_single(self, operand: Operand) -> Expr | None:
        """None for a tensor that always has the item's elements."""
        results = {self.columns.get(other.tensor) for other in self.operands if not other.is_input}
        if (
            operand.tensor not in self.columns
            or self.columns[operand.tensor] in results
            or len({*self.columns.values()} - results) + len(results - {None}) == 1
        ):
            return None
        return self._ask("IsSingle", Scalar.BOOL, self.columns[operand.tensor])

    def _located(self, operands: Sequence[Operand]) -> list[Statement]:
        def located(operand: Operand) -> SetGlobal:
            if operand.tensor in self._partials:
                start = self._ask("Partials", Scalar.ADDRESS, self._partials[operand.tensor][0])
                return SetGlobal(operand.gm, start, Field(_TILE, Var("partial", Scalar.UINT32)))
            return SetGlobal(operand.gm, self._address(operand), Field(_TILE, Var("offset", Scalar.INT64)))

        return [*map(located, operands)]

    def _reduced(self, is_input: bool) -> Block:
        return tuple(
            Call(
                Callee(
                    "opgen::lists::Reduce",
                    "list_totals",
                    (operation_name(self._partials[operand.tensor][1]),),
                ),
                (operand.local, _count(_TILE)),
                writes=aliases_of(operand.local),
            )
            for operand in self.operands
            if operand.is_input == is_input and operand.tensor in self._partials
        )

    def _on_arrival(self) -> Block:
        fills = (
            when(
                is_single,
                Call(
                    Callee("opgen::lists::Fill", "list_tiles"), (operand.local, self._address(operand), COUNT)
                ),
            )
            for operand in self.operands
            if operand.is_input and (is_single := self._is_single(operand))
        )
        return *fills, *self._reduced(is_input=True), *[Call(Callee("opgen::VectorBarrier"))] * self._merges

    def _before_leaving(self) -> Block:
        reduced = self._reduced(is_input=False)
        return *[Call(Callee("opgen::VectorBarrier"))] * bool(reduced), *reduced

    def _copy_in(self) -> Function:
        inputs = [operand for operand in self.operands if operand.is_input]
        body = self._located(inputs)
        if not self._merges:
            body.append(
                when(self._setting("bypassesL2", Scalar.BOOL), *(BypassL2(each.gm) for each in inputs))
            )
        for queue in self.memory.in_queues:
            body += queue.step(Queueing.ALLOC)
            for operand in queue.operands:
                copy, is_single = Copy(operand.local, operand.gm, _count(_TILE)), self._is_single(operand)
                body.append(when(negated(is_single), copy) if is_single else copy)
            body += queue.step(Queueing.ENQUEUE)
        return Function("CopyIn", (_TILE,), tuple(body))

    def _copy_out(self) -> Function:
        body = self._located([operand for operand in self.operands if not operand.is_input])
        count = number(1) if self._partials else _count(_TILE)
        for queue in self.memory.out_queues:
            copies = (Copy(operand.gm, operand.local, count) for operand in queue.operands)
            body += [*queue.step(Queueing.DEQUEUE), *copies, *queue.step(Queueing.FREE)]
        return Function("CopyOut", (_TILE,), tuple(body))

    def _loop(self, copy_in: Function, *after: Call) -> Function:
        first, following = Let(_TILE, self._ask("First", _TILE_TYPE), True), self._ask("Next", _TILE_TYPE)
        if not self.memory.prefetches:
            body: Block = (invoke(copy_in, _TILE), *after, Assign(_TILE, following))
            return Function("Process", (), (first, While(_has_elements(_TILE), body)))
        body = (
            Comment("The next tile's copy starts first, since the computing holds up the scalar unit."),
            Let(_NEXT, following),
            when(_has_elements(_NEXT), invoke(copy_in, _NEXT)),
            *after,
            Assign(_TILE, _NEXT),
        )
        start = when(_has_elements(_TILE), invoke(copy_in, _TILE))
        return Function("Process", (), (first, start, While(_has_elements(_TILE), body)))

    def _build(self, name: str) -> None:
        self.addresses, self.tiling_data = {}, []
        copy_in, copy_out, check = self._copy_in(), self._copy_out(), self._check()
        count = Let(COUNT, number(1) if self._merges else _count(_TILE))
        compute = Function("Compute", (_TILE,), (count, *self.template.for_each(self._compute_in)))
        after = [invoke(compute, _TILE), invoke(copy_out, _TILE), *([invoke(check)] if check else [])]
        walk = Var("walk", Class(self.walk_type.name, is_const=True))
        body = (
            Assign(self._walk, walk),
            Assign(TILE_LENGTH, self._setting("tileLength", Scalar.UINT32)),
            *self.template.for_each(self._buffers_in),
        )
        public = self._initialiser(body, walk), self._loop(copy_in, *after)
        self._define(name, public, (copy_in, compute, copy_out, check), (*self._members(), self._walk))

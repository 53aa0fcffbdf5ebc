"""A branch as pointwise instructions, cut wherever it reduces floats or stores the state of a loop.

Each cut is one more result of the program, and one more tensor that it loads. A schedule joins the two.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from opgen.graphs import in_dependency_order
from opgen.ir.composite import Carried
from opgen.ir.graph import FIRST_SLOT, Node, Role
from opgen.ir.instructions import REDUCING, Kind, Op
from opgen.ir.operator import Branch, Operator
from opgen.ir.program import Assumption, Form, Loaded, Program, Stored
from opgen.ir.slots import RESHAPES
from opgen.ir.values import Value, instruction, load
from opgen.passes.lowering.lanes import Converter, Lanes
from opgen.passes.lowering.lower import lower_as
from opgen.passes.lowering.nodes import lanes_of

_POINTWISE = (Role.PRIMITIVE, Role.DEFINED, Role.WHERE, Role.PROMOTE, Role.COPY, Role.CAST)


class Fold(NamedTuple):
    op: Op  # ADD, MAX or MIN
    slot: int  # of the reduced shape


Cut = Fold | Carried


class CutProgram(NamedTuple):
    """Cut k is the result after `results + k` others, and is loaded as the argument `arguments + k`."""

    program: Program
    cuts: tuple[Cut, ...]
    arguments: int
    results: int

    def cut_of(self, value: Value) -> int | None:
        is_cut = value.op is Op.LOAD and value.detail.argument >= self.arguments
        return value.detail.argument - self.arguments if is_cut else None

    def value_of(self, result: int) -> Value:
        return next(store.planes[0] for store in self.program.stores if store.result == result)

    def before(self, cut: int) -> Value:
        return self.value_of(self.results + cut)


class _Unsupported(Exception):
    pass


def loads_in(roots: Iterable[Value]) -> list[Value]:
    return [
        value for value in in_dependency_order(roots, lambda value: value.operands) if value.op is Op.LOAD
    ]


def with_values(roots: Iterable[Value], stand_in: Callable[[Value], Value | None]) -> Mapping[Value, Value]:
    """`stand_in` sees each value after its operands have changed."""
    new: dict[Value, Value] = {}
    for value in in_dependency_order(roots, lambda value: () if value.uniform else value.operands):
        operands = tuple(new.get(operand, operand) for operand in value.operands)
        own = (
            value
            if operands == value.operands
            else instruction(value.op, value.kind, *operands, detail=value.detail)
        )
        found = stand_in(own)
        new[value] = own if found is None else found
    return new


@dataclass
class _Cutter:
    arguments: int
    cuts: dict[tuple[Cut, Value], Value] = field(default_factory=dict)

    def _loaded(self, cut: Cut, value: Value) -> Value:
        return self.cuts.setdefault(
            (cut, value), load(Loaded(self.arguments + len(self.cuts), Form.FLOAT), Kind.FLOAT)
        )

    def lanes(self, to: Converter, node: Node) -> Lanes:
        lanes = lanes_of(to, node)
        if node.role is not Role.REDUCE and not isinstance(node.detail, Carried):
            return lanes
        if lanes.real is None or lanes.integer is not None:
            raise _Unsupported
        if isinstance(node.detail, Carried):
            return Lanes(self._loaded(node.detail, lanes.real))

        def stand_in(value: Value) -> Value | None:
            if (
                value.op is Op.REDUCE
                and value.kind is Kind.FLOAT
                and value.detail in (Op.ADD, Op.MAX, Op.MIN)
            ):
                return self._loaded(Fold(value.detail, node.detail.slot), value.operands[0])
            if value.op in REDUCING:
                raise _Unsupported
            return value.operands[0] if value.op is Op.BROADCAST else None

        return Lanes(with_values([lanes.real], stand_in)[lanes.real])


def graph_nodes(branch: Branch) -> list[Node]:
    nodes = in_dependency_order(branch.results, lambda node: () if node.on_host else node.inputs)
    return [node for node in nodes if not node.on_host]


def cut_program(operator: Operator, branch: Branch) -> CutProgram | None:
    """For tensors of floats. None unless all but sums, extremes and reshapes is pointwise."""

    def is_supported(node: Node) -> bool:
        if node.role is Role.VIEW:
            return operator.slots.op(node.detail) in RESHAPES
        if node.role is Role.TENSOR:
            return bool(node.detail < FIRST_SLOT)
        return node.role in _POINTWISE or (node.role is Role.REDUCE and not node.is_scan)

    if branch.refusal or branch.unchecked or not all(map(is_supported, graph_nodes(branch))):
        return None
    cutter, count = _Cutter(len(operator.arguments)), len(branch.results)
    assumption = Assumption(True, False, float_tensors=operator.float_tensors)
    try:
        program, _ = lower_as(branch, assumption, operator.spec.precision, lower_node=cutter.lanes)
    except _Unsupported:
        return None
    if program.checks or [store.result for store in program.stores] != [*range(count)]:
        return None
    stores = (Stored(count + at, Form.FLOAT, (value,)) for at, (_, value) in enumerate(cutter.cuts))
    program = replace(program, stores=(*program.stores, *stores))
    return CutProgram(program, tuple(cut for cut, _ in cutter.cuts), cutter.arguments, count)

"""C++ for the shapes and views that the host derives at each call. Sizes stay symbolic in it."""

from collections.abc import Callable, Iterable

from opgen.emit import literals, spellings
from opgen.emit.host_code import HostCode, is_predicate, unbracketed
from opgen.ir.dtype_rules import DtypeRule
from opgen.ir.graph import FIRST_SLOT, Node, Role
from opgen.ir.operator import Operator
from opgen.ir.slots import Indexing, Operand, ShapeOp, Windowing

_SYMBOLIC_FUNCTIONS = "add sub mul neg floor_divide remainder maximum minimum select".split()
_SYMBOLIC_QUERIES = {
    "number": "call.SymOf({argument})",
    "numel": "call.SymNumel({argument})",
    "size": "call.SymSize({argument}, {operand})",
    "size_at": "call.SymSize({argument}, {0})",
    "reduced_count": "call.SymReducedCount({argument})",
    "same_shape": "call.HaveSameSizes({argument}, {other})",
}
# Between truths these are logic, which unlike arithmetic on bits fixes no size in a compiled graph.
_ON_TRUTHS = {"bitwise_and": "&&", "bitwise_or": "||"}
# The first operands of these are single, and the rest go in braces.
_BRACED_FROM = {ShapeOp.LIST: 0, ShapeOp.BROADCAST: 0, ShapeOp.CONCATENATION: 1}


def _joins_truths(node: Node) -> bool:
    is_joint = node.role is Role.HOST and node.detail in _ON_TRUTHS
    return is_joint and all(is_predicate(operand) or _joins_truths(operand) for operand in node.operands)


def _is_symbolic(node: Node) -> bool:
    if node.role is Role.QUERY:
        return node.detail.what in _SYMBOLIC_QUERIES
    is_comparison = node.detail in spellings.HOST_PREDICATES and len(node.operands) == 2
    is_logic = node.detail in spellings.HOST_LOGIC or _joins_truths(node)
    return node.role is Role.HOST and (is_comparison or is_logic or node.detail in _SYMBOLIC_FUNCTIONS)


class SlotCode(HostCode):
    """It defines each slot before its first use."""

    def __init__(self, operator: Operator) -> None:
        super().__init__(operator)
        self._slots = operator.slots
        self.is_symbolic = False  # so it needs the code that derives shapes

    def slot(self, slot: int) -> str:
        name = super().slot(slot)
        if slot >= FIRST_SLOT and name not in self._known:
            value, self.is_symbolic = self._slots[slot], True
            # In a list, a bare integer would name a shape.
            number = self.size if value.op is ShapeOp.LIST else self._bare
            operands = [unbracketed(self._operand(operand, number)) for operand in value.operands]
            if (braced := _BRACED_FROM.get(value.op)) is not None:
                operands[braced:] = [literals.braced(operands[braced:])]
            self.add(f"call.{value.op.value}({', '.join([name, *operands])});")
            self._known[name] = name
        return name

    def define(self, slots: Iterable[int]) -> None:
        for slot in slots:
            self.slot(slot)

    def _operand(self, operand: Operand, number: Callable[[Node], str]) -> str:
        if isinstance(operand, int):
            return self.slot(operand)
        if isinstance(operand, Indexing | Windowing):
            return f"opgen::{type(operand).__name__}::{operand.value}"
        return self.dtype(operand) if isinstance(operand, DtypeRule) else number(operand)

    def size(self, node: Node) -> str:
        spelt, self.is_symbolic = self._symbolic(node), True
        return f"opgen::Sym({spelt})" if is_predicate(node) or _joins_truths(node) else spelt

    def _bare(self, node: Node) -> str:
        """Where a Sym is expected."""
        spelt = self.size(node)
        return str(node.constant) if type(node.constant) is int and abs(node.constant) < 2**31 else spelt

    def symbolic_truth(self, node: Node) -> str:
        spelt = self._symbolic(node)
        return spelt if is_predicate(node) or _joins_truths(node) else f"bool({spelt})"

    def truth(self, node: Node) -> str:
        return self.symbolic_truth(node) if self._operator.is_staged else super().truth(node)

    def _symbolic(self, root: Node) -> str:
        def operands(key: tuple[Node]) -> list[tuple[Node]]:
            return [(operand,) for operand in key[0].operands if _is_symbolic(key[0])]

        return self._expression((root,), operands, lambda key: self._spell_symbolic(key[0]))

    def _spell_symbolic(self, node: Node) -> str:
        self.is_symbolic |= not is_predicate(node) or (node.role is Role.QUERY and _is_symbolic(node))
        if not _is_symbolic(node):
            if is_predicate(node):
                return super().truth(node)
            if isinstance(node.constant, bool):
                return f"opgen::Sym({str(node.constant).lower()})"
            number = self.number(node)
            is_wrapped = node.role is Role.CONSTANT or (node.role is Role.QUERY and node.detail.what == "dim")
            return "opgen::Sym" + (number.removeprefix("opgen::Number") if is_wrapped else f"({number})")
        if node.role is Role.QUERY:
            query = node.detail
            other = self.slot(query.operand) if query.what == "same_shape" else ""
            return _SYMBOLIC_QUERIES[query.what].format(
                *map(self._bare, node.operands),
                argument=self.slot(query.position),
                operand=query.operand,
                other=other,
            )
        if node.detail in spellings.HOST_LOGIC:
            return spellings.HOST_LOGIC[node.detail].format(*map(self.symbolic_truth, node.operands))
        if _joins_truths(node):
            return f"({f' {_ON_TRUTHS[node.detail]} '.join(map(self.symbolic_truth, node.operands))})"
        operand = self._bare if len(node.operands) == 2 else self.size  # of two, one is no constant
        return self._spell_function(node, operand, "opgen::Sym", "size")

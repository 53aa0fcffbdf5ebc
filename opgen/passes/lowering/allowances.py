"""How far off each step of a formula may be under `precision: fast`, for its results to stay in tolerance.

A sum can cancel, so it allows its terms no relative error. A factor can be huge, so a product allows no
absolute one. Most other functions allow neither.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from opgen.dtypes import Category
from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node, Role
from opgen.mathlib.floats.rough import RoughForm

# CANN's tolerance for float32, less a share for the other steps' roundings.
_OF_A_RESULT = 0.75 * 2.0**-13


@dataclass(frozen=True)
class Allowance:
    """An error of up to absolute + relative * abs(value)."""

    relative: float = 0
    absolute: float = 0

    def __and__(self, other: "Allowance") -> "Allowance":
        return Allowance(min(self.relative, other.relative), min(self.absolute, other.absolute))

    def admits(self, form: RoughForm) -> bool:
        return (
            form.relative <= self.relative
            or form.absolute <= self.absolute
            or form.mixed <= min(self.relative, self.absolute)
        )


def _passed_on(node: Node, own: Allowance, is_read: bool) -> Allowance:
    """To each of its computed operands."""
    if node.dtype.highest is not Category.FLOAT:
        return Allowance()
    if node.role in (Role.DEFINED, Role.WHERE, Role.PROMOTE, Role.COPY):
        return own
    if node.role is Role.CAST:  # what reads it would see it round the other way
        is_float = node.dtype.lowest is Category.FLOAT
        return own if is_float and not is_read else Allowance()
    name = node.detail.name.lstrip("_") if node.role is Role.PRIMITIVE else ""
    shares = max(sum(not o.on_host and o.role is not Role.TENSOR for o in node.operands), 1)
    factors = [abs(o.constant) for o in node.operands if o.constant]
    match name:
        case "neg" | "abs":
            return own
        case "add" | "sub":
            return Allowance(0, own.absolute / shares)
        case "mul" if factors:
            return Allowance(own.relative, own.absolute / factors[0])
        case "mul" | "true_divide":
            return Allowance(own.relative / shares, 0)
    return Allowance()


def _for_operands(node: Node, own: Allowance, is_read: bool) -> Iterator[tuple[Node, Allowance]]:
    passed = _passed_on(node, own, is_read)
    for position, operand in enumerate(node.inputs):
        yield operand, Allowance() if node.role is Role.WHERE and position == 0 else passed


def allowances(results: Sequence[Node]) -> dict[Node, Allowance]:
    found = dict.fromkeys(results, Allowance(_OF_A_RESULT, _OF_A_RESULT))
    read: set[Node] = set()
    for node in reversed(in_dependency_order(results, lambda node: node.inputs)):
        for operand, allowance in _for_operands(node, found[node], node in read):
            found[operand] = found.get(operand, allowance) & allowance
            read.add(operand)
    return found

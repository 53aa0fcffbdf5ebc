"""How far off each step of a formula may be, for its results to stay in tolerance.

A sum can cancel, so it allows its terms no relative error. A factor can be huge, so a product allows no
absolute one. Most other functions allow neither.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from opgen.dtypes import Category
from opgen.graphs import in_dependency_order
from opgen.ir.dtype_rules import DtypeRule
from opgen.ir.graph import Node, Role
from opgen.mathlib.floats.rough import RoughForm

# CANN's tolerance for float32, less a share for the other steps' roundings. A fifth of an ulp of float16.
_RELATIVE = 0.75 * 2.0**-13
# Less than cann-bench's comparator sees in a 16-bit float of any size. In float32 it sees any.
_ABSOLUTE_IN_HALVES = 0.8 * 2.0**-18


@dataclass(frozen=True)
class Allowance:
    """An error of up to absolute + relative * abs(value), if `results` are float16 or bfloat16."""

    relative: float = 0
    absolute: float = 0
    results: tuple[DtypeRule, ...] = ()  # of those that follow from the value
    in_float32: bool = False  # the relative part holds for any results

    def __and__(self, other: "Allowance") -> "Allowance":
        return Allowance(
            min(self.relative, other.relative),
            min(self.absolute, other.absolute),
            tuple(dict.fromkeys(self.results + other.results)),
            self.in_float32 and other.in_float32,
        )

    def admits(self, form: RoughForm) -> bool:
        return (
            form.relative <= self.relative
            or form.absolute <= self.absolute
            or form.mixed <= min(self.relative, self.absolute)
        )

    def admits_in_float32(self, form: RoughForm) -> bool:
        return self.in_float32 and form.suits_float32 and form.relative <= self.relative


def _passed_on(node: Node, own: Allowance, is_read: bool) -> Allowance:
    """To each of its computed operands."""
    if node.dtype.highest is not Category.FLOAT:
        return Allowance()
    if node.role in (Role.DEFINED, Role.WHERE, Role.PROMOTE):
        return own
    if node.role is Role.CAST and is_read:  # what reads it would see it round the other way
        return Allowance()
    if node.role in (Role.CAST, Role.COPY):
        return (
            own
            if node.dtype.lowest is Category.FLOAT
            else replace(own, results=tuple(dict.fromkeys((*own.results, node.dtype))), in_float32=False)
        )
    name = node.detail.name.lstrip("_") if node.role is Role.PRIMITIVE else ""
    shares = max(sum(not o.on_host and o.role is not Role.TENSOR for o in node.operands), 1)
    factors = [abs(o.constant) for o in node.operands if o.constant]
    match name:
        case "neg" | "abs":
            return own
        case "add" | "sub":
            return replace(own, relative=0, absolute=own.absolute / shares)
        case "mul" if factors:
            return replace(own, absolute=own.absolute / factors[0])
        case "mul" | "true_divide":
            return replace(own, relative=own.relative / shares, absolute=0)
    return Allowance()


def _for_operands(node: Node, own: Allowance, is_read: bool) -> Iterator[tuple[Node, Allowance]]:
    passed = _passed_on(node, own, is_read)
    for position, operand in enumerate(node.inputs):
        yield operand, Allowance() if node.role is Role.WHERE and position == 0 else passed


def allowances(
    results: Sequence[Node], in_float32: bool, inner: Collection[Node] = ()
) -> dict[Node, Allowance]:
    """The `inner` results may yet be summed or magnified."""
    found = {r: Allowance(_RELATIVE, _ABSOLUTE_IN_HALVES, (r.dtype,), in_float32) for r in results}
    found |= dict.fromkeys(inner, Allowance())
    read: set[Node] = set()
    for node in reversed(in_dependency_order(results, lambda node: node.inputs)):
        for operand, allowance in _for_operands(node, found[node], node in read):
            found[operand] = found.get(operand, allowance) & allowance
            read.add(operand)
    return found

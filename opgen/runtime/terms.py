"""Terms: what a tensor is computed from, in one spelling. Equal terms are one object."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch

LEAF = "leaf"
CAST = "cast"  # among FLOATS
FLOATS = (torch.float32, torch.float16, torch.bfloat16)
COMMUTATIVE = frozenset(
    "add mul maximum minimum eq ne logical_and logical_or logical_xor "
    "bitwise_and bitwise_or bitwise_xor".split()
)
# These change where elements lie or how they are stored. A pattern is first looked for without them.
TRANSPARENT = frozenset([CAST, "reshape", "permute", "expand", "detach"])
INPUT = ...  # among a term's literals, the place of its next input


@dataclass(frozen=True)
class VaryingFloat:
    """A number that torch.compile passes at each call."""

    name: str
    value: torch.SymFloat = field(compare=False)


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    op: str  # ATen's name, without the overload
    inputs: tuple[Term, ...]
    literals: tuple[Any, ...]  # the call's arguments, flattened
    dtype: torch.dtype
    shape: tuple[Any, ...]  # integers, or sympy's expressions
    requires_grad: bool

    @property
    def core(self) -> Term:
        return self.inputs[0].core if self.op in TRANSPARENT else self

    @property
    def viewed(self) -> Term:
        """The nearest term that takes work, other than a cast."""
        return self.inputs[0].viewed if self.op in TRANSPARENT or self.op == "slice" else self

    def input_orders(self) -> list[tuple[Term, ...]]:
        swaps = self.op in COMMUTATIVE and len(set(self.inputs)) == 2
        return [self.inputs, self.inputs[::-1]] if swaps else [self.inputs]


def literal(value: Any) -> Any:
    """In a form that can be compared without making torch.compile guard on it."""
    if isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool)):
        expression = value.node.expr
        if isinstance(value, torch.SymFloat):
            return float(expression) if expression.is_number else VaryingFloat(str(expression), value)
        return int(expression) if expression.is_Integer else expression
    return value


def sizes(values: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(map(literal, values))


def reachable(roots: Iterable[Term], ends: Iterable[Term] = ()) -> list[Term]:
    """The roots and all that they are computed from, but for `ends` and what lies behind those."""
    seen, found, pending = set(ends), [], list(roots)
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            found.append(term)
            pending += term.inputs
    return found


class Terms:
    """Makes terms, and leaves out the steps that do nothing."""

    def __init__(self) -> None:
        self._made: dict[Any, Term] = {}

    @staticmethod
    def leaf(value: torch.Tensor, requires_grad: bool) -> Term:
        return Term(LEAF, (), (), value.dtype, sizes(value.shape), requires_grad)

    def make(
        self, op: str, inputs: tuple[Term, ...], literals: tuple[Any, ...], dtype: Any, shape: tuple[Any, ...]
    ) -> Term:
        if op in ("reshape", "permute", "expand") and inputs[0].op == op:
            if op == "permute":
                literals = tuple(inputs[0].literals[at] for at in literals)
            inputs = inputs[0].inputs
        if op in COMMUTATIVE and len(inputs) == 1:
            literals = tuple(sorted(literals, key=lambda each: each is not INPUT))
        if inputs and (inputs[0].dtype, inputs[0].shape) == (dtype, shape) and _is_idle(op, inputs, literals):
            return inputs[0]
        # repr tells 1 from 1.0 and 0.0 from -0.0.
        spelt = tuple(repr(each) if isinstance(each, (int, float)) else each for each in literals)
        key = (op, inputs, spelt, dtype, shape)
        if key not in self._made:
            is_recorded = op != "detach" and dtype.is_floating_point
            requires_grad = is_recorded and any(each.requires_grad for each in inputs)
            self._made[key] = Term(op, inputs, literals, dtype, shape, requires_grad)
        return self._made[key]


def _is_idle(op: str, inputs: tuple[Term, ...], literals: tuple[Any, ...]) -> bool:
    """Of a step that keeps the dtype and the shape."""
    if op == "permute":
        return list(literals) == sorted(literals)
    if op == "mul":
        return literals == (INPUT, 1)
    if op == "add":  # a float's -0.0 would lose its sign
        return literals == (INPUT, 0) and not inputs[0].dtype.is_floating_point
    return op in (CAST, "convert", "reshape", "expand", "slice")

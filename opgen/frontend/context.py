"""What one reading of a formula knows and gathers: one path through its host-decided branches."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from opgen.dtypes import Dtype
from opgen.errors import FormulaFault
from opgen.frontend.known_sizes import KnownSizes
from opgen.frontend.library import KINDS
from opgen.ir import graph
from opgen.ir.dtype_rules import (
    BOOL,
    PYTHON_INT,
    DtypeRule,
    Promoter,
    Typed,
    float8_fault,
    floating,
    restricted,
)
from opgen.ir.function import Function
from opgen.ir.graph import Node, Reduction, Role
from opgen.ir.operator import Check, Requirement
from opgen.ir.slots import Slots
from opgen.ir.sources import Source
from opgen.spec.source import Span

# Each pass over a long row works out again what the earlier ones did, so code grows with their square.
MAX_REDUCTIONS = 128


class Undecided(Exception):
    """The formula goes two ways here, so it must be read once for each."""

    def __init__(self, condition: Node) -> None:
        self.condition = condition


class Refusal(Exception):
    """The formula raises on this path, so the operator does."""

    span: Span | None = None


@dataclass(eq=False)
class Context:
    promoter: Promoter
    decisions: Mapping[Node, bool]
    requirements: dict[Requirement, Span | None] = field(default_factory=dict)
    checks: dict[Check, None] = field(default_factory=dict)
    slots: Slots = field(default_factory=Slots)
    frame: Callable[[], int] | None = None  # gives the slot of the shape that index() counts in
    uses_frame: bool = False
    reductions: set[Node] = field(default_factory=set)
    first_reduction: Span | None = None
    maybe_copied: set[Node] = field(default_factory=set)  # so their strides in PyTorch are not known
    # For a join that pads or rolls a tensor in memory, what gives the same in one launch if it is stored.
    unjoined: dict[Node, Callable[[], Node]] = field(default_factory=dict)
    refused_at: Span | None = None
    given_as_numbers: frozenset[int] = frozenset()  # the tensors that the scalar variant takes a number for
    list_arguments: frozenset[int] = frozenset()  # whose items, unlike sizes, can be negative
    computed: dict[Node, None] = field(default_factory=dict)  # every primitive, where and lookup, used or not
    sources: dict[Node, Source] = field(default_factory=dict)
    decided: dict[Node, bool] = field(default_factory=dict)  # those of the decisions that it has met so far
    has_counted: bool = False  # this path serves one length of a sequence, of several
    writes: int = 0  # how many it has made, to tensors and to lists
    written: dict[int, str] = field(default_factory=dict)  # the arguments' names, by position
    has_gradients: bool = False  # the operator may be differentiated
    is_differentiated: bool = False  # this reading is for the backward operator
    is_recording: bool = True  # it is not within torch.no_grad()
    draws: list[Typed] = field(default_factory=list)  # see Branch
    first_bits: int = 0  # the position after the spec's arguments
    _skipped: Node = field(default_factory=lambda: graph.constant(False))

    @cached_property
    def known(self) -> KnownSizes:
        return KnownSizes(self.slots)

    @property
    def may_be_skipped(self) -> bool:
        return self._skipped.constant is not False

    def to_store(self, value: Node) -> Node:
        return self.unjoined[value]() if value in self.unjoined else value

    def failure(self, message: str, hint: str = "") -> Exception:
        """For an error of Python's that a sequence's length brings about, and so may spare other paths."""
        return Refusal(message) if self.has_counted else FormulaFault(message, hint)

    def check(
        self, condition: Node, message: str, is_about_shapes: bool = False, is_about_values: bool = False
    ) -> None:
        condition = graph.either(self._skipped, condition)
        if condition.constant is None:
            self.checks.setdefault(Check(condition, message, is_about_shapes, is_about_values))
        elif not condition.constant:
            raise Refusal(message)

    @contextmanager
    def unless(self, condition: Node) -> Iterator[None]:
        """For an operand that Python skips under the condition, and its errors with it."""
        outer, self._skipped = self._skipped, graph.either(self._skipped, condition)
        try:
            yield
        finally:
            self._skipped = outer

    @contextmanager
    def without_recording(self) -> Iterator[None]:
        outer, self.is_recording = self.is_recording, False
        try:
            yield
        finally:
            self.is_recording = outer

    def decide(self, condition: Node) -> bool:
        if (known := self.known.settled(condition).constant) is not None:
            return bool(known)
        if condition.role is Role.HOST and condition.detail == "logical_not":
            return not self.decide(condition.operands[0])
        if condition not in self.decisions:
            raise Undecided(condition)
        return self.decided.setdefault(condition, self.decisions[condition])

    def promoted(self, *operands: Node) -> Typed:
        return Typed(self.promoter.promote(operand.typed for operand in operands), graph.tensors_of(operands))

    def require(self, value: Typed, allowed: frozenset[Dtype], message: str, hint: str = "") -> DtypeRule:
        if value.dtype.is_float8 and not value.dtype.possible & allowed:
            raise float8_fault(value.dtype)
        if not value.dtype.possible & allowed:
            raise FormulaFault(message, hint or "convert it first, with .to(...)")
        if not value.dtype.possible <= allowed:
            self.requirements.setdefault(Requirement(value.dtype, allowed, message, hint))
        return restricted(value, allowed)

    def primitive(self, function: Function, operands: list[Node]) -> Node:
        name = function.name.lstrip("_")
        common = self.promoted(*operands)
        if not common.tensors:
            raise FormulaFault(f"{name} needs a tensor, and these are plain numbers", "pass it a tensor")
        refused = " or ".join(kind for kind, dtypes in KINDS.items() if not dtypes <= function.takes)
        hint = "a power is written **" if name == "bitwise_xor" else ""
        # An argument with a default is an option, which makes no float of an integer tensor.
        taken = (
            self.promoted(*operands[: len(operands) - len(function.defaults)])
            if function.defaults
            else common
        )
        dtype = self.require(taken, function.takes, f"{name} takes no {refused} tensors", hint)
        if function.floating:
            dtype = floating(common)
        node = graph.node(Role.PRIMITIVE, function, operands, BOOL if function.predicate else dtype, dtype)
        self.computed[node] = None
        return node

    def reduction(self, function: Function, slot: int, operands: list[Node]) -> Node:
        common = floating(operands[0].typed) if function.floating else operands[0].dtype
        shape = frozenset([slot, self.slots[slot].parent] if function.scan else [slot])
        typed = Typed(PYTHON_INT if function.positional else common, shape)
        reduced = graph.shaped(Role.REDUCE, Reduction(function, slot), operands, typed, common)
        self.count_reduction(reduced)
        return reduced

    def count_reduction(self, node: Node) -> None:
        sources = (part.operands[0] if part.role is Role.SORT_DIGIT else part for part in node.operands)
        if stored := next((source for source in sources if source.dtype.is_float8), None):
            raise float8_fault(stored.dtype)
        self.reductions.add(node)
        if len(self.reductions) > MAX_REDUCTIONS:
            message = f"the formula has more than the limit of {MAX_REDUCTIONS} reductions"
            raise FormulaFault(message, "split the operator")

    def where(self, condition: Node, if_true: Node, if_false: Node) -> Node:
        dtype = self.promoted(if_true, if_false).dtype
        if not graph.tensors_of([condition, if_true, if_false]):
            return if_true if self.decide(condition) else if_false
        node = graph.node(Role.WHERE, None, (condition, if_true, if_false), dtype)
        self.computed[node] = None
        return node

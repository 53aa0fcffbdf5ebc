"""The dtype of a value, as a rule that the host evaluates at each call.

Promotion depends on the arguments' dtypes and ranks, so it cannot be settled when code is generated.
Each rule knows which dtypes it can give, and lowering writes code for those alone.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, NamedTuple

from opgen.dtypes import COMPUTED, FLOAT8S, FLOATS, HALVES, Category, Dtype
from opgen.errors import FormulaFault

RuleOp = Literal["fixed", "argument", "promote", "floating", "restricted", "listed"]


class Typed(NamedTuple):
    """A dtype, and the tensor arguments that decide its rank. With none it is a Python number."""

    dtype: DtypeRule
    tensors: frozenset[int]


@dataclass(frozen=True, eq=False, repr=False)
class DtypeRule:
    op: RuleOp
    possible: frozenset[Dtype]
    items: tuple[Typed, ...]
    argument: int | None
    arguments: frozenset[int]  # those whose category it is at least
    absorbs: frozenset[Typed]  # what changes nothing when promoted with it

    @property
    def base(self) -> DtypeRule:
        """The rule that gives the value; a restriction adds only knowledge."""
        return self.items[0].dtype if self.op == "restricted" else self

    @cached_property
    def is_float8(self) -> bool:
        """A float8 has a path of its own, so such a rule is always fixed."""
        return self.possible <= FLOAT8S

    @cached_property
    def lowest(self) -> Category:
        return min(dtype.category for dtype in self.possible)

    @cached_property
    def highest(self) -> Category:
        return max(dtype.category for dtype in self.possible)


@cache
def _rule(
    op: RuleOp,
    possible: frozenset[Dtype],
    items: tuple[Typed, ...] = (),
    position: int | None = None,
) -> DtypeRule:
    if len(possible) == 1 and op != "fixed":
        return _settled(op, possible, items)
    if op == "listed":
        return DtypeRule(op, possible, items, None, frozenset(), frozenset())
    arguments = frozenset([] if position is None else [position]).union(*(i.dtype.arguments for i in items))
    absorbs = frozenset(_plain(item) for item in items).union(*(item.dtype.absorbs for item in items))
    return DtypeRule(op, possible, items, position, arguments, absorbs)


def _settled(op: RuleOp, possible: frozenset[Dtype], items: tuple[Typed, ...]) -> DtypeRule:
    """A rule with one outcome. Promotion to a 16-bit float keeps its operands, since it may round them."""
    if op == "restricted":
        return _settled(items[0].dtype.op, possible, items[0].dtype.items)
    if op != "promote" or not possible <= HALVES or all(item.dtype.possible == possible for item in items):
        return _rule("fixed", possible)
    return _rule("fixed", possible, items)


def _plain(item: Typed) -> Typed:
    return Typed(item.dtype.base, item.tensors)


def float8_fault(rule: DtypeRule) -> FormulaFault:
    (dtype,) = rule.possible
    return FormulaFault(
        f"{dtype.value} is only for storage, and takes no part in arithmetic", "use .float() first"
    )


def fixed(dtype: Dtype) -> DtypeRule:
    return _rule("fixed", frozenset([dtype]))


def of_argument(position: int, possible: Iterable[Dtype]) -> DtypeRule:
    return _rule("argument", frozenset(possible), (), position)


def floating(value: Typed) -> DtypeRule:
    """The dtype itself if it is a float, and otherwise PyTorch's default one."""
    return value.dtype if value.dtype.lowest is Category.FLOAT else _rule("floating", FLOATS, (value,))


def restricted(value: Typed, allowed: frozenset[Dtype]) -> DtypeRule:
    """The same dtype, after a check that it is allowed."""
    if value.dtype.possible <= allowed:
        return value.dtype
    return _rule("restricted", value.dtype.possible & allowed, (_plain(value),))


BOOL = fixed(Dtype.BOOL)
PYTHON_INT = fixed(Dtype.INT64)
PYTHON_FLOAT = floating(Typed(PYTHON_INT, frozenset()))


def listed_or_default(rule: DtypeRule, listed: Sequence[Dtype]) -> DtypeRule:
    """The dtype if it is listed, or else the default float if that is, or else the first of the list."""
    if rule.possible <= frozenset(listed):
        return rule
    choices = tuple(Typed(choice, frozenset()) for choice in (rule, PYTHON_FLOAT, fixed(listed[0])))
    return _rule("listed", (rule.possible | FLOATS).intersection(listed) | {listed[0]}, choices)


@dataclass(frozen=True)
class Promoter:
    """Promotion, sharpened by the spec's promise on the promoted dtype of its main tensors."""

    listed: frozenset[Dtype]
    main_tensors: frozenset[int]

    def of_main_tensor(self, position: int) -> DtypeRule:
        if len(self.main_tensors) == 1:
            return of_argument(position, self.listed)
        highest = max(dtype.category for dtype in self.listed)
        return of_argument(position, (dtype for dtype in COMPUTED if dtype.category <= highest))

    def promote(self, values: Iterable[Typed]) -> DtypeRule:
        items = list(dict.fromkeys(values))
        if stored := next((item.dtype for item in items if item.dtype.is_float8), None):
            if any(item.tensors and item.dtype is not stored for item in items):
                raise float8_fault(stored)
            return stored
        everything = frozenset().union(*(item.tensors for item in items))
        for item in list(items):
            if any(other is not item and _absorbs(other, item) for other in items):
                items.remove(item)
        if len({item.dtype for item in items}) == 1:
            return items[0].dtype
        possible = frozenset().union(*(item.dtype.possible for item in items))
        if {Dtype.INT8, Dtype.UINT8} <= possible:
            possible |= {Dtype.INT16}
        if {Dtype.FLOAT16, Dtype.BFLOAT16} <= possible:
            possible |= {Dtype.FLOAT32}
        lowest = max(item.dtype.lowest for item in items)
        if self.main_tensors and self.main_tensors <= frozenset().union(*(i.dtype.arguments for i in items)):
            lowest = max(lowest, min(dtype.category for dtype in self.listed))
            if everything == self.main_tensors and all(_is_tensor_argument(item) for item in items):
                possible = self.listed
        return _rule("promote", frozenset(d for d in possible if d.category >= lowest), tuple(items))


def _is_tensor_argument(item: Typed) -> bool:
    return item.dtype.op == "argument" and item.tensors == {item.dtype.argument}


def _absorbs(winner: Typed, loser: Typed) -> bool:
    if not loser.tensors <= winner.tensors and loser.dtype is not BOOL:
        return False
    if winner.tensors and not loser.tensors and loser.dtype.highest <= winner.dtype.lowest:
        return True
    if loser.dtype is BOOL:
        return loser.tensors <= winner.tensors
    return loser.dtype.base is winner.dtype.base or _plain(loser) in winner.dtype.absorbs


def category_when(rule: DtypeRule, categories: Mapping[int, Category]) -> Category:
    """The lowest category that the rule gives when these arguments have these."""
    return max([rule.lowest, *(categories[at] for at in rule.arguments if at in categories)])

"""The dtypes of whole calls, listed ahead of time. PyTorch promotes at each call."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from opgen.dtypes import FLOATS, HALVES, AnyDtype, Category, Dtype, WideDtype
from opgen.errors import Unexportable
from opgen.graphs import in_dependency_order
from opgen.ir.dtype_rules import DtypeRule, Typed
from opgen.ir.graph import Node, Role
from opgen.ir.operator import Branch, Operator
from opgen.spec.schema import ArgumentType

# Each with the dtype of its parts.
COMPLEX: dict[AnyDtype, AnyDtype] = {
    WideDtype.COMPLEX64: Dtype.FLOAT32,
    WideDtype.COMPLEX128: WideDtype.FLOAT64,
}
_ORDER: list[AnyDtype] = [*Dtype, *WideDtype]
_SHORT = HALVES | {Dtype.UINT8, Dtype.INT8, Dtype.INT16}
_COMPLEX_CATEGORY = Category.FLOAT + 1
_MOST_TENSORS_PROMOTED_BY_RANK = 8


def category(dtype: AnyDtype) -> int:
    if isinstance(dtype, Dtype):
        return dtype.category
    return _COMPLEX_CATEGORY if dtype in COMPLEX else Category.FLOAT


def _common(a: AnyDtype, b: AnyDtype) -> AnyDtype:
    exceptions: dict[frozenset[AnyDtype], AnyDtype] = {
        frozenset([Dtype.UINT8, Dtype.INT8]): Dtype.INT16,
        frozenset([Dtype.FLOAT16, Dtype.BFLOAT16]): Dtype.FLOAT32,
        frozenset([WideDtype.FLOAT64, WideDtype.COMPLEX64]): WideDtype.COMPLEX128,
    }
    return exceptions.get(frozenset([a, b]), max(a, b, key=_ORDER.index))


@dataclass
class Signature:
    """The dtypes of a call's tensors, and what follows from them."""

    operator: Operator
    main: AnyDtype  # of the tensors that the spec's `dtypes` speak of
    inputs: Mapping[int, AnyDtype]  # by position in the schema
    zero_dims: frozenset[int] = frozenset()
    named: Mapping[int, AnyDtype] = field(default_factory=dict)  # by ScalarType arguments
    unstored: frozenset[int] = frozenset()  # the results that a launch leaves out
    ranks_matter: bool = False  # noted as rules are worked out
    _known: dict[DtypeRule, AnyDtype] = field(default_factory=dict)
    _values: dict[Node, AnyDtype] = field(default_factory=dict)

    def dtype(self, rule: DtypeRule) -> AnyDtype:
        if rule not in self._known:
            self._known[rule] = self._worked_out(rule)
        return self._known[rule]

    def _worked_out(self, rule: DtypeRule) -> AnyDtype:
        if rule.argument is not None:
            if self.operator.arguments[rule.argument].type is not ArgumentType.SCALAR:
                return {**self.inputs, **self.named}[rule.argument]
            return Dtype.FLOAT32 if category(self.main) >= Category.FLOAT else Dtype.INT64
        match rule.op:
            case "fixed":
                return next(iter(rule.possible))
            case "restricted":
                return self.dtype(rule.base)
            case "listed":
                choices = [self.dtype(item.dtype) for item in rule.items]
                return next((choice for choice in choices if choice in rule.possible), choices[-1])
            case "floating":
                dtype = self.dtype(rule.items[0].dtype)
                return dtype if category(dtype) >= Category.FLOAT else Dtype.FLOAT32
        return self._promoted(rule.items)

    def _promoted(self, items: Sequence[Typed]) -> AnyDtype:
        """Within the highest category, tensors with dimensions decide, then 0-dim ones, then numbers."""
        highest = max(category(self.dtype(item.dtype)) for item in items)
        rivals = [item for item in items if category(self.dtype(item.dtype)) == highest]
        self.ranks_matter |= len({self.dtype(item.dtype) for item in rivals if item.tensors}) > 1

        def rank(item: Typed) -> int:
            return bool(item.tensors) + bool(item.tensors - self.zero_dims)

        top = max(map(rank, rivals))
        return reduce(_common, (self.dtype(item.dtype) for item in rivals if rank(item) == top))

    def value_dtype(self, node: Node) -> AnyDtype:
        """A node's dtype. Its rule knows no complex numbers, and so not that their abs is real."""
        if node not in self._values and self.main in COMPLEX:
            for step in in_dependency_order([node], lambda n: () if n in self._values else n.inputs):
                if step not in self._values:
                    self._values[step] = self._complex_or_real(step)
        return self._values.get(node) or self.dtype(node.dtype)

    def _complex_or_real(self, node: Node) -> AnyDtype:
        dtype = self.dtype(node.dtype)
        if node.role is Role.PRIMITIVE and node.detail.name == "abs":
            return COMPLEX.get(dtype, dtype)
        follows_operands = node.role in (Role.PRIMITIVE, Role.WHERE, Role.DEFINED, Role.PROMOTE)
        if node.role is Role.COPY and node.inputs[0].on_host:
            # A number that the library sets beside a tensor. Only zeros_like and its kin leave one by itself.
            follows_operands = "_like" not in self.operator.spec.compute.value
        if follows_operands and not any(self._values[operand] in COMPLEX for operand in node.inputs):
            return COMPLEX.get(dtype, dtype)
        return dtype

    def outputs(self, branch: Branch) -> tuple[AnyDtype, ...]:
        """A written argument keeps its dtype."""
        written = [self.inputs[at] for at, argument in enumerate(self.operator.arguments) if argument.alias]
        return (*map(self.value_dtype, branch.results[: len(branch.results) - len(written)]), *written)

    def outputs_at_any_ranks(self, branch: Branch) -> list[tuple[AnyDtype, ...]]:
        usual = self.outputs(branch)
        return [usual, *(other.outputs(branch) for other in self.with_zero_dims())]

    def _narrows(self, dtypes: Sequence[AnyDtype]) -> bool:
        first, to = dtypes[0], dtypes[-1]
        is_widened = len(dtypes) == 2 and (first in FLOATS) == (to in FLOATS) and _common(first, to) is to
        return to in _SHORT and not is_widened

    def outcome(self, condition: Node) -> bool | None:
        """None if only the call can tell. Every input is loaded."""
        if condition.role is Role.HOST and condition.detail in ("logical_not", "logical_and", "logical_or"):
            outcomes = [self.outcome(operand) for operand in condition.operands]
            if condition.detail == "logical_not":
                return None if outcomes[0] is None else not outcomes[0]
            decisive = condition.detail == "logical_or"
            return decisive if decisive in outcomes else None if None in outcomes else not decisive
        if condition.role is not Role.QUERY:
            return None if condition.constant is None else bool(condition.constant)
        dtypes = [self.dtype(rule) for rule in condition.detail.dtypes]
        match condition.detail.what:
            case "is_floating":
                return category(dtypes[0]) >= Category.FLOAT
            case "same_dtype":
                return dtypes[0] is dtypes[1]
            case "promotion_rounds":
                return dtypes[1] in HALVES and dtypes[0] not in (
                    dtypes[1],
                    Dtype.BOOL,
                    Dtype.UINT8,
                    Dtype.INT8,
                )
            case "narrows":
                return self._narrows(dtypes)
            case "loads":
                return True
            case "stores":
                return condition.detail.operand not in self.unstored
        return None

    def can_take(self, branch: Branch) -> bool:
        def is_allowed(dtype: AnyDtype, allowed: frozenset[Dtype]) -> bool:
            return dtype in allowed if isinstance(dtype, Dtype) else allowed >= FLOATS

        return (
            not branch.refusal
            and all(self.outcome(condition) in (None, holds) for condition, holds in branch.conditions)
            and all(is_allowed(self.dtype(need.dtype), need.allowed) for need in branch.requirements)
            and all(
                (self.inputs[at] is Dtype.INT16) == (self.dtype(like.dtype) in HALVES)
                for at, like in zip(self.operator.spec.bits_arguments, branch.draws, strict=False)
            )
        )

    def with_zero_dims(self) -> Iterator["Signature"]:
        """The same dtypes with other ranks, if a rule that was worked out depends on them."""
        if not self.ranks_matter:
            return
        if len(self.inputs) > _MOST_TENSORS_PROMOTED_BY_RANK:
            raise Unexportable(f"over {_MOST_TENSORS_PROMOTED_BY_RANK} tensors meet in differing dtypes")
        for count in range(1, len(self.inputs) + 1):
            for positions in itertools.combinations(self.inputs, count):
                yield Signature(self.operator, self.main, self.inputs, frozenset(positions), self.named)


def signatures(operator: Operator, dtypes: Sequence[AnyDtype]) -> Iterator[Signature]:
    """The main tensors share each of these dtypes in turn, and the other arguments take each of their own."""
    arguments, own = list(enumerate(operator.arguments)), operator.spec.arg_dtypes
    tensors = {at: argument.name for at, argument in arguments if argument.is_tensor}
    names = {at: argument.name for at, argument in arguments if argument.type is ArgumentType.DTYPE}
    for main in dtypes:
        for inputs in itertools.product(*(own.get(name, (main,)) for name in tensors.values())):
            for named in itertools.product(*(own.get(name, operator.spec.dtypes) for name in names.values())):
                yield Signature(
                    operator,
                    main,
                    dict(zip(tensors, inputs, strict=True)),
                    named=dict(zip(names, named, strict=True)),
                )

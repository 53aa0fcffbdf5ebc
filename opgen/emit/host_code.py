"""C++ for what the host works out at each call: dtypes, Python's numbers, and the kernel's scalars."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, count
from typing import Protocol, TypeVar

from opgen.dtypes import in_order
from opgen.emit import literals, spellings
from opgen.emit.shape_names import ShapeNames
from opgen.graphs import in_dependency_order
from opgen.ir.dtype_rules import PYTHON_FLOAT, DtypeRule, Typed
from opgen.ir.expressions import SCALAR_OF
from opgen.ir.graph import FIRST_SLOT, Node, Role
from opgen.ir.instructions import Kind, Op
from opgen.ir.operator import Operator
from opgen.ir.values import Value
from opgen.schedule.scalars import literal


class _Conditional(Protocol):
    @property
    def conditions(self) -> tuple[tuple[Node, bool], ...]: ...


Case = TypeVar("Case", bound=_Conditional)
Subject = TypeVar("Subject", bound=Hashable)

SCALAR_TYPES = {kind: str(scalar.value) for kind, scalar in SCALAR_OF.items()}
_LONGEST_INLINE = 70


def unbracketed(expression: str) -> str:
    """For a place where it stands alone."""
    depths = list(accumulate({"(": 1, ")": -1}.get(character, 0) for character in expression))
    is_bracketed = '"' not in expression and expression[0] == "(" and 0 not in depths[:-1]
    return expression[1:-1] if is_bracketed else expression


def is_predicate(node: Node) -> bool:
    if node.role is Role.QUERY:
        return node.detail.what in spellings.QUERY_PREDICATES
    return node.role is Role.HOST and (
        node.detail in spellings.HOST_PREDICATES or node.detail in spellings.HOST_LOGIC
    )


class HostCode:
    """Statements over `call`. Each method gives an expression, after adding what that needs."""

    def __init__(self, operator: Operator) -> None:
        self.lines: list[str] = []
        self.works_on_lanes = False  # so it needs _common/tiling/lane.h
        self.shapes = set[int]()  # those that it names
        self._operator, self._names = operator, ShapeNames(operator)
        self._known: dict[Hashable, str] = {}
        self._numbers = count()
        self._indent = ""

    def add(self, *statements: str) -> None:
        self.lines += [self._indent + statement for statement in statements]

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        """What is added meanwhile runs under the condition, if there is one."""
        if not condition:
            yield
            return
        outside, indent = dict(self._known), self._indent
        self.add(f"if ({unbracketed(condition)}) {{")
        self._indent += "    "
        yield
        self._known, self._indent = outside, indent
        self.add("}")

    def in_turn(self, cases: Sequence[Case]) -> Iterator[Case]:
        """What is added for each runs under its conditions, and must return. The last needs no test."""
        for case in cases:
            with self.when("" if case is cases[-1] else self.all_of(case.conditions)):
                yield case

    def slot(self, slot: int) -> str:
        if slot >= FIRST_SLOT:
            self.shapes.add(slot)
        return self._names[slot]

    def arguments(self, positions: Iterable[int]) -> str:
        return literals.braced(map(self.slot, sorted(positions)))

    def _named(self, cpp_type: str, prefix: str, expression: str) -> str:
        name = f"{prefix}{next(self._numbers)}"
        self.add(f"const {cpp_type} {name} = {unbracketed(expression)};")
        return name

    def _expression(
        self, root: Subject, operands: Callable[[Subject], Iterable[Subject]], spell: Callable[[Subject], str]
    ) -> str:
        for subject in in_dependency_order([root], lambda s: () if s in self._known else operands(s)):
            if subject not in self._known:
                self._known[subject] = spell(subject)
        return self._known[root]

    # Dtypes

    def dtype(self, rule: DtypeRule) -> str:
        def needed(rule: DtypeRule) -> list[DtypeRule]:
            return [] if rule.op == "fixed" else [item.dtype for item in rule.items]

        return self._expression(rule, needed, self._spell_dtype)

    def _typed(self, item: Typed) -> str:
        rule = item.dtype.base
        if rule.argument is not None and item.tensors <= {rule.argument}:
            return f"call.TypeOf({self.slot(rule.argument)})"
        return f"call.Typed({self._known[item.dtype]}, {self.arguments(item.tensors)})"

    def _spell_dtype(self, rule: DtypeRule) -> str:
        if rule is PYTHON_FLOAT:
            return "call.DefaultFloat()"
        if rule.argument is not None:
            return f"call.DtypeOf({self.slot(rule.argument)})"
        match rule.op:
            case "fixed":
                return literals.dtype(*rule.possible)
            case "restricted":
                return self._known[rule.base]
            case "listed":
                choices = literals.braced(self._known[item.dtype] for item in rule.items)
                listed = literals.braced(map(literals.dtype, in_order(rule.possible)))
                spelt = f"opgen::FirstListed({choices}, {listed})"
            case "floating":
                spelt = f"call.Floating({self._known[rule.items[0].dtype]})"
            case _:
                spelt = f"opgen::Promote({literals.braced(map(self._typed, rule.items))})"
        return self._named("opgen::Dtype", "dtype", spelt)

    # Python's numbers

    def number(self, node: Node) -> str:
        spelt = self._expression(node, lambda node: node.operands, self._spell_number)
        return f"opgen::Number({spelt})" if is_predicate(node) else spelt

    def truth(self, node: Node) -> str:
        spelt = self._expression(node, lambda node: node.operands, self._spell_number)
        return spelt if is_predicate(node) else f"bool({spelt})"

    def all_of(self, conditions: Iterable[tuple[Node, bool]]) -> str:
        return " && ".join(("" if holds else "!") + self.truth(node) for node, holds in conditions)

    def _spell_number(self, node: Node) -> str:
        if node.role is Role.CONSTANT:
            number = node.detail
            literal = literals.float64(number) if isinstance(number, float) else literals.int64(int(number))
            return f"opgen::Number({literal})"
        if node.role is Role.QUERY:
            return self._spell_query(node)
        if node.detail in spellings.HOST_LOGIC:
            return spellings.HOST_LOGIC[node.detail].format(*map(self.truth, node.operands))
        return self._spell_function(node, self.number, "opgen::Number", "number")

    def _spell_function(self, node: Node, operand: Callable[[Node], str], cpp_type: str, prefix: str) -> str:
        spelling = (spellings.HOST_FUNCTIONS | spellings.HOST_PREDICATES)[node.detail]
        spelt = spelling.format(*map(operand, node.operands))
        is_short = len(spelt) <= _LONGEST_INLINE or is_predicate(node)
        return spelt if is_short else self._named(cpp_type, prefix, spelt)

    def _spell_query(self, node: Node) -> str:
        query = node.detail
        dtypes = [self.dtype(rule) for rule in query.dtypes]
        operand = literals.string(query.operand) if isinstance(query.operand, str) else query.operand
        if query.what in ("same_shape", "overlap"):
            operand = self.slot(query.operand)
        return (spellings.QUERIES | spellings.QUERY_PREDICATES)[query.what].format(
            *map(self.number, node.operands),
            argument="" if query.position is None else self.slot(query.position),
            operand=operand,
            dtypes=", ".join(dtypes),
            equal_dtypes=" == ".join(dtypes),
        )

    # The kernel's scalars

    def scalar(self, value: Value) -> str:
        return self._expression(value, lambda value: value.operands, self._spell_scalar)

    def _spell_scalar(self, value: Value) -> str:
        if value.op is Op.CONSTANT:
            is_float = value.kind is Kind.FLOAT
            return (
                literals.float32(value.detail, "INFINITY", "NAN")
                if is_float
                else literals.constant(literal(value))
            )
        if value.op is Op.PARAMETER:
            if value.kind is Kind.MASK:
                return self.truth(value.detail.node)
            part = "Float" if value.kind is Kind.FLOAT else ("Low", "High")[value.detail.plane]
            return f"{self.number(value.detail.node)}.{part}()"
        self.works_on_lanes = True
        by_kind = {Kind.FLOAT: spellings.LANE_FLOATS, Kind.MASK: spellings.LANE_MASKS}.get(value.kind, {})
        cpp_type = SCALAR_TYPES[value.kind]
        spelt = by_kind.get(value.op, spellings.LANE.get(value.op, "")).format(
            *(self._known[operand] for operand in value.operands),
            detail=spellings.ROUNDINGS.get(value.detail, value.detail),
            type=cpp_type,
        )
        return self._named(cpp_type, "scalar", spelt)

"""A spec's `shapes` and `shape`: the sizes that arguments must have, and those of the output."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce

from opgen.errors import FormulaFault
from opgen.frontend import views
from opgen.frontend.interpreter import Interpreter
from opgen.frontend.intrinsics import MODULES
from opgen.frontend.objects import BROKEN, IntegerList, Scope
from opgen.frontend.sequences import frozen
from opgen.frontend.syntax import Formula, parse_formula
from opgen.ir import graph
from opgen.ir.graph import Node
from opgen.ir.slots import Operand, ShapeOp
from opgen.spec.model import Spec
from opgen.spec.source import Problem, SpecError, Text

_add = partial(graph.on_host, "add")
_sub = partial(graph.on_host, "sub")


@dataclass(frozen=True)
class Size:
    formula: Formula
    expression: ast.expr

    @property
    def is_ellipsis(self) -> bool:
        return isinstance(self.expression, ast.Constant) and self.expression.value is ...

    @property
    def names(self) -> set[str]:
        nodes = list(ast.walk(self.expression))
        called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
        return {n.id for n in nodes if isinstance(n, ast.Name) and id(n) not in called} - set(MODULES)


def _size(text: Text) -> Size:
    unstarred = Text(re.sub(r"^\s*\*", " ", text.value), text.span)
    match (formula := parse_formula(unstarred)).body:
        case [ast.Expr(expression)]:
            return Size(formula, expression)
    raise SpecError(Problem(text.span, "a size is one expression", "such as 2*H"))


def parse_sizes(texts: tuple[Text, ...]) -> list[Size]:
    sizes = [_size(text) for text in texts]
    if extra := [size for size in sizes if size.is_ellipsis][1:]:
        raise SpecError(Problem(extra[0].formula.text.span, "a shape has one '...' at most", "remove it"))
    return sizes


def fitting_arguments(spec: Spec) -> dict[int, frozenset[int]]:
    """For each tensor, those whose declared shapes end in the whole of its own."""
    positions = {argument.name: at for at, argument in enumerate(spec.schema.arguments)}
    spelt = {
        positions[name]: [text.value.replace(" ", "").lstrip("*") for text in texts]
        for name, texts in spec.shapes.items()
    }
    return {
        at: frozenset(other for other, theirs in spelt.items() if theirs[len(theirs) - len(own) :] == own)
        for at, own in spelt.items()
        if "..." not in own
    }


@dataclass(frozen=True)
class _Claim:
    """That an argument's sizes, from `place` on, are what `size` says."""

    reader: Interpreter
    size: Size
    position: int
    place: Node
    message: str

    def value(self, scope: Scope) -> object:
        return frozen(self.reader.evaluate(self.size.expression, scope))

    def solve(self, name: str, scope: Scope) -> None:
        """The check that follows refuses a size for which there is no whole solution."""
        actual = views.size(self.position, self.place)
        if isinstance(self.size.expression, ast.Name):
            scope[name] = actual
            return
        at_zero, at_one, at_two = (self.value({**scope, name: graph.constant(n)}) for n in range(3))
        if BROKEN in (at_zero, at_one):
            scope[name] = BROKEN
            return
        as_integer = partial(views.as_integer, self.reader.context)
        offset = as_integer(at_zero)
        slope = _sub(as_integer(at_one), offset)
        next_slope = _sub(as_integer(at_two), as_integer(at_one))
        if slope.constant == 0 or (slope.constant is not None and slope.constant != next_slope.constant):
            raise FormulaFault(f"'{name}' cannot be worked out from this", f"write it as a * {name} + b")
        scope[name] = graph.on_host("floor_divide", _sub(actual, offset), slope)
        self.reader.context.check(
            graph.on_host("ge", as_integer(scope[name]), graph.constant(0)), self.message, True
        )
        self.check(scope)

    def check(self, scope: Scope) -> None:
        context = self.reader.context
        if (value := self.value(scope)) is BROKEN:
            return
        if isinstance(value, IntegerList):
            end = _add(self.place, _length(value))
            ends = graph.on_host("select", graph.on_host("bool", end), end, graph.constant(2**62))
            actual = context.slots.add(ShapeOp.SUBLIST, self.position, self.place, ends)
            holds = graph.on_host(
                "logical_or",
                graph.on_host("logical_not", _length(value)),
                graph.same_shape(actual, value.slot),
            )
        else:
            holds = graph.on_host(
                "eq", views.size(self.position, self.place), views.as_integer(context, value)
            )
        context.check(holds, self.message, is_about_shapes=True)


def _length(value: object) -> Node:
    return graph.rank(value.slot) if isinstance(value, IntegerList) else graph.constant(1)


def _claims(
    reader: Interpreter, name: str, position: int, sizes: list[Size], scope: Scope
) -> Iterator[_Claim]:
    message = f"expected '{name}' to have shape [{', '.join(s.formula.text.value.strip() for s in sizes)}]"
    cut = next((at for at, size in enumerate(sizes) if size.is_ellipsis), len(sizes))
    lengths = [
        graph.constant(0) if size.is_ellipsis else _length(scope.get(ast.unparse(size.expression)))
        for size in sizes
    ]
    total = partial(reduce, _add)
    rank = graph.rank(position)
    zero = graph.constant(0)
    reader.context.check(
        graph.on_host("ge" if cut < len(sizes) else "eq", rank, total(lengths, zero)), message, True
    )
    for at, size in enumerate(sizes):
        if at != cut:
            place = total(lengths[:at], zero) if at < cut else graph.on_host("neg", total(lengths[at:], zero))
            yield _Claim(reader.reading(size.formula), size, position, place, message)


def _declare(
    reader: Interpreter, spec: Spec, patterns: Mapping[str, list[Size]], claims: list[_Claim], scope: Scope
) -> None:
    """The shapes whose rank is fixed."""
    declared = {}
    for position, argument in enumerate(spec.schema.arguments):
        values = [claim.value(scope) for claim in claims if claim.position == position]
        sizes = tuple(value for value in values if isinstance(value, Node))
        if argument.name in patterns and len(sizes) == len(patterns[argument.name]):
            declared[position] = sizes
    reader.context.known.declare(declared)


def read_shapes(reader: Interpreter, spec: Spec, patterns: Mapping[str, list[Size]], scope: Scope) -> None:
    """Checks the arguments, and adds the named dimensions to the scope."""
    claims = [
        claim
        for position, argument in enumerate(spec.schema.arguments)
        if argument.name in patterns
        and (not argument.optional or reader.context.decide(graph.presence(position)))
        for claim in _claims(reader, argument.name, position, patterns[argument.name], scope)
    ]
    every_claim = list(claims)

    def difficulty(claim: _Claim) -> tuple[int, bool]:
        return len(claim.size.names - set(scope)), not isinstance(claim.size.expression, ast.Name)

    while claims:
        claims.remove(claim := min(claims, key=difficulty))
        unknown = sorted(claim.size.names - set(scope))
        try:
            if len(unknown) > 1:
                raise FormulaFault(
                    f"this does not say what {' and '.join(unknown)} each are", "name the whole size"
                )
            if unknown:
                claim.solve(unknown[0], scope)
            else:
                claim.check(scope)
        except FormulaFault as fault:
            scope.update(dict.fromkeys(unknown, claim.reader.note(claim.size.expression, fault)))
    if not reader.problems:
        _declare(reader, spec, patterns, every_claim, scope)


def read_shape(reader: Interpreter, sizes: list[Size], scope: Scope) -> int:
    """The slot of the output's shape."""
    items: list[Operand] = []
    for size in sizes:
        own = reader.reading(size.formula)
        try:
            if size.is_ellipsis:
                raise FormulaFault(
                    "the output's shape cannot have '...'", "splice one in, such as x.shape[:-1]"
                )
            if (value := own.evaluate(size.expression, scope)) is not BROKEN:
                items += views.list_items(reader.context, frozen(value))
        except FormulaFault as fault:
            own.note(size.expression, fault)
    return reader.context.slots.add(ShapeOp.SHAPE, reader.context.slots.add(ShapeOp.LIST, *items))

"""Reading a formula's syntax tree into a graph. Nothing in it is executed."""

import ast
import inspect
from collections import ChainMap
from collections.abc import Iterable, Iterator, MutableMapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count, islice
from types import EllipsisType

from opgen.dtypes import FLOATS
from opgen.errors import did_you_mean
from opgen.formula import graph, intrinsics, pieces, views
from opgen.formula.calls import bind_arguments
from opgen.formula.context import Context, Refusal
from opgen.formula.dtype_rules import DtypeRule, Typed
from opgen.formula.graph import Node, Role
from opgen.formula.host_functions import HOST_FUNCTIONS
from opgen.formula.library import ALIASES, UNSCHEDULABLE, Function, library, public_names
from opgen.formula.objects import (
    BROKEN,
    Builtin,
    Dims,
    IntegerList,
    ListLiteral,
    Module,
    OptionalArgument,
    Pieces,
    WrittenTensor,
    as_node,
    as_number,
    as_tensor,
    describe,
    is_tensor,
)
from opgen.formula.syntax import COMPARISONS, OPERATORS, Formula, FormulaFault
from opgen.spec.source import Problem, SpecError

MAX_STEPS = 50_000
MAX_ITEMS = 1000
_MOST_FAULTS = 100

Scope = MutableMapping[str, object]
_literal = lru_cache(maxsize=None, typed=True)(graph.constant)  # no literal is -0.0, which would pass for 0.0


def _call_builtin(builtin: Builtin, values: list[object], named: dict[str, object]) -> object:
    try:
        return builtin.call(*values, **named)
    except TypeError:
        try:  # only now, since it is slow
            inspect.signature(builtin.call).bind(*values, **named)
        except TypeError as error:
            raise FormulaFault(f"wrong arguments: {error}", "call it as in PyTorch") from error
        raise


def _unschedulable(name: str) -> FormulaFault:
    reason, nearest = UNSCHEDULABLE[name]
    return FormulaFault(f"no tiling policy can schedule '{name}': {reason}", nearest)


def _within_limit(items: Iterable[object]) -> tuple[object, ...]:
    """A list that is joined to itself, or holds itself twice, doubles in one step."""
    listed = tuple(islice(items, MAX_ITEMS + 1))
    flattened = list(listed)
    for item in flattened:
        flattened += item if isinstance(item, tuple) else ()
        if len(flattened) > MAX_ITEMS:
            raise FormulaFault(f"this list has more than the limit of {MAX_ITEMS} items", "shorten it")
    return listed


@dataclass
class Returned:
    value: object
    statement: ast.stmt


@dataclass
class Interpreter:
    formula: Formula
    context: Context
    problems: list[Problem]
    steps: Iterator[int] = field(default_factory=count)  # shared by the paths of one formula
    _library_depth: int = 0
    _running: list[Function] = field(default_factory=list)

    def reading(self, formula: Formula) -> "Interpreter":
        return Interpreter(formula, self.context, self.problems, self.steps)

    def note(self, where: ast.expr | ast.stmt, fault: FormulaFault) -> object:
        """Faults inside the library are the fault of the call that the user wrote."""
        if self._library_depth:
            raise fault
        self.problems.append(Problem(self.formula.span(where), fault.message, fault.hint))
        if len(set(self.problems)) >= _MOST_FAULTS:
            raise SpecError(*self.problems)
        return BROKEN

    # Statements

    def run(self, body: list[ast.stmt], scope: Scope) -> Returned | None:
        """A last expression is the result, as if it had `return` before it."""
        last = self.formula.body[-1] if self.formula.body else None
        for statement in body:
            try:
                if returned := self._statement(statement, scope, statement is last):
                    return returned
            except FormulaFault as fault:
                self.note(statement, fault)
                names = [n.id for n in ast.walk(statement) if isinstance(n, ast.Name)]
                scope.update({name: BROKEN for name in names if name not in scope})
        return None

    def _statement(self, statement: ast.stmt, scope: Scope, is_last: bool) -> Returned | None:
        match statement:
            case ast.Return(value):
                return Returned(self.evaluate(value, scope) if value else None, statement)
            case ast.Expr(value):
                result = self.evaluate(value, scope)
                if is_last:
                    return Returned(result, statement)
                if not self._library_depth and isinstance(result, Node) and result.constant is None:
                    raise FormulaFault("this value is never used", "assign it to a name, or return it")
            case ast.Assign(targets, value):
                result = self.evaluate(value, scope)
                for target in targets:
                    self._assign(target, result, scope)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self.evaluate(value, scope), scope)
            case ast.AugAssign(ast.Name(name) as target, op, value) if type(op) in OPERATORS:
                current = self._lookup(name, scope)
                if is_tensor(current) and not isinstance(current, WrittenTensor):
                    spelt = ast.unparse(ast.BinOp(target, op, ast.Name("...")))
                    raise FormulaFault(f"this would change '{name}' in place", f"write {name} = {spelt}")
                function = OPERATORS[type(op)] + "_" * isinstance(current, WrittenTensor)
                scope[name] = self._call_named(function, [current, self.evaluate(value, scope)], {})
            case ast.If(test, body, otherwise):
                if (condition := self.evaluate(test, scope)) is BROKEN:
                    return Returned(BROKEN, statement)
                return self.run(body if self._is_true(condition) else otherwise, scope)
            case ast.FunctionDef(name, arguments, _, []) if not (
                arguments.vararg or arguments.kwarg or arguments.posonlyargs
            ):
                scope[name] = Function(statement, scope)
            case ast.Raise(ast.Call(_, [ast.Constant(str(message))])):
                raise Refusal(message)
            case ast.Pass():
                pass
            case _:
                hint = "a formula holds assignments, 'if' on plain arguments, simple 'def's and a 'return'"
                raise FormulaFault("this statement is not supported", hint)
        return None

    def _assign(self, target: ast.expr, value: object, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope[name] = value
            case ast.Starred(inner):
                self._assign(inner, value, scope)
            case ast.Tuple(targets):
                star = next((at for at, part in enumerate(targets) if isinstance(part, ast.Starred)), None)
                values: tuple[object, ...] = (BROKEN,) * len(targets)
                if value is not BROKEN:
                    values = pieces.unpacked(self.context, value, len(targets), star)
                for part, item in zip(targets, values, strict=True):
                    self._assign(part, item, scope)
            case _:
                raise FormulaFault(
                    "only names can be assigned", "write all of an argument, with name.copy_(...)"
                )

    # Expressions

    def evaluate(self, expression: ast.expr, scope: Scope) -> object:
        if next(self.steps) > MAX_STEPS:
            message = f"the formula takes more than the limit of {MAX_STEPS} steps to read"
            raise SpecError(Problem(self.formula.text.part(0, 1), message, "split the operator"))
        if self._library_depth:  # its faults and its places are those of the user's call
            return self._expression(expression, scope)
        required = len(self.context.requirements)
        try:
            value = self._expression(expression, scope)
        except FormulaFault as fault:
            return self.note(expression, fault)
        if len(self.context.requirements) > required:
            for requirement, span in self.context.requirements.items():
                self.context.requirements[requirement] = span or self.formula.span(expression)
        if self.context.reductions and not self.context.first_reduction:
            self.context.first_reduction = self.formula.span(expression)
        return value

    def _expression(self, expression: ast.expr, scope: Scope) -> object:
        match expression:
            case ast.Name(name):
                return self._lookup(name, scope)
            case ast.Call(callee, arguments, keywords):
                return self._call_expression(callee, arguments, keywords, scope)
            case ast.Constant(bool() | int() | float() as number):
                return _literal(number)
            case ast.Constant(str() | None | EllipsisType() as plain):
                return plain
            case ast.Tuple(items) | ast.List(items):
                values = _within_limit(self._items(items, scope))
                if BROKEN in values:
                    return BROKEN
                return ListLiteral(values) if isinstance(expression, ast.List) else values
            case ast.Attribute(owner, name):
                return self._attribute(self.evaluate(owner, scope), name)
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                operands = [self.evaluate(left, scope), self.evaluate(right, scope)]
                return self._call_named(OPERATORS[type(op)], operands, {})
            case ast.UnaryOp(ast.Not(), operand):
                value = self.evaluate(operand, scope)
                return value if value is BROKEN else graph.on_host("logical_not", as_number(value))
            case ast.UnaryOp(op, operand):
                return self._call_named(OPERATORS[type(op)], [self.evaluate(operand, scope)], {})
            case ast.Compare(left, ops, rights):
                return self._compare(ops, [self.evaluate(item, scope) for item in (left, *rights)])
            case ast.BoolOp(op, items):
                for item in items[:-1]:
                    value = self.evaluate(item, scope)
                    if value is BROKEN or self._is_true(value) == isinstance(op, ast.Or):
                        return value
                return self.evaluate(items[-1], scope)
            case ast.IfExp(test, if_true, if_false):
                if (condition := self.evaluate(test, scope)) is BROKEN:
                    return BROKEN
                return self.evaluate(if_true if self._is_true(condition) else if_false, scope)
            case ast.Slice(start, stop, step):
                bounds = [bound and self.evaluate(bound, scope) for bound in (start, stop, step)]
                return BROKEN if BROKEN in bounds else slice(*bounds)
            case ast.Subscript(owner, index):
                both = self.evaluate(owner, scope), self.evaluate(index, scope)
                return BROKEN if BROKEN in both else views.subscript(self.context, *both)
            case ast.BinOp(_, ast.MatMult(), _):
                raise _unschedulable("matmul")
        raise FormulaFault("this expression is not supported", "use PyTorch's functions and operators")

    def _items(self, items: list[ast.expr], scope: Scope) -> Iterator[object]:
        """A starred list stays whole, and is spliced in when the host makes a list of these."""
        for item in items:
            value = self.evaluate(item.value if isinstance(item, ast.Starred) else item, scope)
            yield from value if isinstance(item, ast.Starred) and isinstance(value, tuple) else [value]

    def _is_true(self, value: object) -> bool:
        if isinstance(value, IntegerList):
            value = self.call(self._global("len", "function", []), [value], {})
        return value is not None and (isinstance(value, DtypeRule) or self.context.decide(as_number(value)))

    def _lookup(self, name: str, scope: Scope) -> object:
        if name not in scope:
            return self._global(name, "name", scope)
        if isinstance(value := scope[name], OptionalArgument):
            present = self.context.decide(graph.presence(value.position))
            return value.value if present else None
        return value

    def _global(self, name: str, what: str, neighbours: Iterable[str]) -> object:
        if self._library_depth or not name.startswith("_"):
            if function := library().get(ALIASES.get(name, name)):
                return function
            if builtin := intrinsics.builtin(name, self.context):
                return builtin
        if name in UNSCHEDULABLE and what == "function":
            raise _unschedulable(name)
        if name in ("pi", "e", "inf", "nan") and what == "name":
            raise FormulaFault(f"unknown name '{name}'", f"did you mean 'math.{name}'?")
        if what == "name":
            hint = did_you_mean(name, neighbours) or f"the names here are {', '.join(neighbours)}"
        else:
            hint = (
                did_you_mean(name, [*neighbours, *public_names()]) or "'opgen list --functions' has them all"
            )
        raise FormulaFault(f"unknown {what} '{name}'", hint)

    def _attribute(self, owner: object, name: str) -> object:
        if owner is BROKEN:
            return BROKEN
        if (found := intrinsics.attribute(self.context, owner, name)) is not None:
            return found
        if isinstance(owner, Module):
            return self._global(name, "function", [])
        if name.endswith("_") and not isinstance(owner, WrittenTensor):
            hint = f"use {name[:-1]}(), or mark the argument as Tensor(a!) in the schema"
            if isinstance(owner, Node) and owner.role is Role.VIEW:
                hint = "a view cannot be written: join the pieces with cat, and write the whole argument"
            raise FormulaFault(f"'{name}' writes a tensor that the operator may not write", hint)
        if name != "copy_" and not isinstance(self._global(name.removesuffix("_"), "function", []), Function):
            raise FormulaFault(f"a tensor has no attribute '{name}'", "remove it")
        at = int(name == "where")  # x.where(c, y) is where(c, x, y)
        return Builtin(lambda *rest, **named: self._call_named(name, [*rest[:at], owner, *rest[at:]], named))

    def _compare(self, ops: list[ast.cmpop], values: list[object]) -> object:
        if BROKEN in values:
            return BROKEN
        results = [self._comparison(*pair) for pair in zip(ops, values, values[1:], strict=False)]
        for later in results[1:]:
            results[0] = graph.on_host("logical_and", as_number(results[0]), as_number(later))
        return results[0]

    def _comparison(self, op: ast.cmpop, left: object, right: object) -> object:
        holds: Node | None = None
        if isinstance(op, ast.Is | ast.IsNot):
            if left is not None and right is not None:
                raise FormulaFault("'is' compares with None only", "use ==")
            holds = intrinsics.is_absent(right if left is None else left)
        elif isinstance(op, ast.In | ast.NotIn):
            if not isinstance(right, tuple):
                raise FormulaFault("'in' takes a tuple of values", "such as mode in ('a', 'b')")
            holds = graph.constant(False)
            for item in right:
                holds = graph.on_host("logical_or", holds, as_number(self._comparison(ast.Eq(), left, item)))
        elif isinstance(op, ast.Eq | ast.NotEq):
            holds = intrinsics.are_equal(self.context, left, right)
        if holds is None:
            return self._call_named(COMPARISONS[type(op)], [left, right], {})
        return (
            graph.on_host("logical_not", holds)
            if isinstance(op, ast.IsNot | ast.NotIn | ast.NotEq)
            else holds
        )

    # Calls

    def callee(self, expression: ast.expr, scope: Scope) -> object:
        if not isinstance(expression, ast.Name) or isinstance(scope.get(expression.id), Function | Builtin):
            return self.evaluate(expression, scope)
        try:  # an argument named min does not stop min() from being called
            helpers = (name for name, value in scope.items() if isinstance(value, Function))
            return self._global(expression.id, "function", helpers)
        except FormulaFault as fault:
            return BROKEN if scope.get(expression.id) is BROKEN else self.note(expression, fault)

    def _call_expression(
        self, callee: ast.expr, arguments: list[ast.expr], keywords: list[ast.keyword], scope: Scope
    ) -> object:
        function = self.callee(callee, scope)
        if ast.Starred in map(type, arguments):
            values = list(_within_limit(self._items(arguments, scope)))
        else:
            values = [self.evaluate(argument, scope) for argument in arguments]
        named = {keyword.arg or "**": self.evaluate(keyword.value, scope) for keyword in keywords}
        return self.call(function, values, named)

    def _call_named(self, name: str, values: list[object], named: dict[str, object]) -> object:
        if name == "add" and len(values) == 2 and all(isinstance(v, tuple | IntegerList) for v in values):
            joined = _within_limit(item for v in values for item in (v if isinstance(v, tuple) else [v]))
            return ListLiteral(joined) if isinstance(values[0], ListLiteral) else joined
        if not name.endswith("_"):
            return self.call(library()[ALIASES.get(name, name)], values, named)
        target, *rest = values
        assert isinstance(target, WrittenTensor)
        if name == "copy_" and (len(rest) != 1 or named):
            raise FormulaFault("copy_ takes one argument", "write name.copy_(value)")
        if (result := rest[0] if name == "copy_" else self._call_named(name[:-1], values, named)) is BROKEN:
            return BROKEN
        value = as_node(result)
        if name != "copy_" and not value.dtype.possible.isdisjoint(FLOATS):
            fits = graph.on_host("le", *(intrinsics.is_floating(n.dtype) for n in (value, target.value)))
            self.context.check(fits, f"{name} cannot write a float into an integer tensor")
        target.value = graph.converted(
            Role.COPY, value, Typed(target.value.dtype, frozenset([target.position]))
        )
        return target

    def call(self, function: object, values: list[object], named: dict[str, object]) -> object:
        if function is BROKEN or BROKEN in values or BROKEN in named.values():
            return BROKEN
        if isinstance(function, Builtin):
            return _call_builtin(function, values, named)
        if not isinstance(function, Function):
            raise FormulaFault(f"{describe(function)} cannot be called", "is a '*' missing?")
        if function.scope is not None:
            return self._call_helper(function, values, named)
        if all(isinstance(value, Node) and value.on_host for value in values) and not named:
            numbers = [as_node(value) for value in values]
            if function.name == "positive" and len(numbers) == 1:
                return numbers[0]
            if function.name in HOST_FUNCTIONS and HOST_FUNCTIONS[function.name].arity == len(numbers):
                return graph.on_host(function.name, *numbers)
        self._library_depth += 1
        try:
            return self._call_library(function, values, named)
        finally:
            self._library_depth -= 1

    def _call_library(self, function: Function, values: list[object], named: dict[str, object]) -> object:
        bound = bind_arguments(function, values, named, lambda default: self.evaluate(default, {}))
        if function.reduction:
            reduced, dims, *rest = bound.values()
            assert isinstance(dims, Dims)
            return self.context.reduction(function, dims.slot, [as_tensor(reduced), *map(as_node, rest)])
        if function.is_primitive:
            return self.context.primitive(function, [as_node(value) for value in bound.values()])
        returned = self.run(function.definition.body, dict(bound))
        assert returned
        if isinstance(returned.value, tuple | Dims | Pieces):
            return returned.value
        result = as_node(returned.value)
        if function.gradients is None or result.on_host:
            return result
        return graph.node(Role.DEFINED, function, [*map(as_node, bound.values()), result], result.dtype)

    def _call_helper(self, helper: Function, values: list[object], named: dict[str, object]) -> object:
        if helper in self._running:
            raise FormulaFault(f"'{helper.name}' calls itself", "a helper cannot be recursive")
        assert isinstance(helper.scope, MutableMapping)
        outer = helper.scope
        bound = bind_arguments(helper, values, named, lambda default: self.evaluate(default, outer))
        self._running.append(helper)
        try:
            returned = self.run(helper.definition.body, ChainMap(bound, outer))
        finally:
            self._running.pop()
        return returned.value if returned else None

    def evaluate_library_rule(self, rule: ast.expr, names: dict[str, object]) -> Node:
        self._library_depth += 1
        try:
            return as_node(self.evaluate(rule, names))
        finally:
            self._library_depth -= 1

"""Reading a formula's syntax tree into a graph. Nothing in it is executed."""

import ast
import builtins
import inspect
from collections import ChainMap
from collections.abc import Iterable, Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from types import EllipsisType

from opgen.errors import FormulaFault, did_you_mean
from opgen.frontend import (
    aliases,
    intrinsics,
    overloads,
    pieces,
    plain_numbers,
    ranges,
    sequences,
    unsupported,
    views,
    writes,
)
from opgen.frontend.attributes import attribute
from opgen.frontend.calls import bind_arguments
from opgen.frontend.comparisons import compare
from opgen.frontend.context import Context, Refusal
from opgen.frontend.library import ALIASES, library
from opgen.frontend.objects import (
    BROKEN,
    Alias,
    Builtin,
    Dims,
    IntegerList,
    ListLiteral,
    OptionalArgument,
    Overloaded,
    as_node,
    as_number,
    as_tensor,
    describe,
    has_starred,
    is_tensor,
)
from opgen.frontend.syntax import OPERATORS, Formula, local_names
from opgen.ir import graph
from opgen.ir.dtype_rules import DtypeRule
from opgen.ir.function import Function
from opgen.ir.graph import Node, Role
from opgen.ir.host_functions import HOST_FUNCTIONS
from opgen.ir.sources import Source
from opgen.spec.source import Problem, SpecError

MAX_STEPS = 50_000
_MOST_FAULTS = 100
_CALLABLE = Function | Builtin | Overloaded
_UNBOUND = object()  # a helper's local name, before it is assigned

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


def _is_exception(name: str) -> bool:
    found = getattr(builtins, name, None)
    return isinstance(found, type) and issubclass(found, Exception)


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
                is_unused = isinstance(result, Alias) or (
                    isinstance(result, Node) and result.constant is None
                )
                if is_unused and not self._library_depth and not writes.is_writable(result):
                    raise FormulaFault("this value is never used", "assign it to a name, or return it")
            case ast.Assign(targets, value):
                result = self.evaluate(value, scope)
                for target in targets:
                    self._assign(target, result, scope)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self.evaluate(value, scope), scope)
            case ast.AugAssign(ast.Name(name) as target, op, value) if type(op) in OPERATORS:
                current, function = self._lookup(name, scope), OPERATORS[type(op)]
                if writes.is_writable(current):
                    self.call(
                        Overloaded("Tensor", f"{function}_", current), [self.evaluate(value, scope)], {}
                    )
                elif is_tensor(current) or isinstance(current, ListLiteral):
                    spelt = ast.unparse(ast.BinOp(target, op, ast.Name("...")))
                    raise FormulaFault(f"this would change '{name}' in place", f"write {name} = {spelt}")
                else:
                    scope[name] = self._operator(function, current, self.evaluate(value, scope))
            case ast.If(test, body, otherwise):
                if (condition := self.evaluate(test, scope)) is BROKEN:
                    return Returned(BROKEN, statement)
                return self.run(body if self._is_true(condition) else otherwise, scope)
            case ast.FunctionDef(name, arguments, _, []) if not (
                arguments.vararg or arguments.kwarg or arguments.posonlyargs
            ):
                defaults = filter(None, (*arguments.defaults, *arguments.kw_defaults))
                scope[name] = Function(statement, scope, {d: self.evaluate(d, scope) for d in defaults})
            case ast.Raise(ast.Call(ast.Name(name), [ast.Constant(str(message))], []), None) if (
                _is_exception(name) and name not in scope
            ):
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
                if isinstance(value, Node) and (value.operands or value.is_view) and not self._library_depth:
                    source = self.context.sources.setdefault(value, Source(target, self.formula.span))
                    source.variable = source.variable or name
            case ast.Starred(inner):
                self._assign(inner, value, scope)
            case ast.Tuple(targets) | ast.List(targets):
                star = next((at for at, part in enumerate(targets) if isinstance(part, ast.Starred)), None)
                values: tuple[object, ...] = (BROKEN,) * len(targets)
                if value is not BROKEN:
                    values = pieces.unpacked(self.context, value, len(targets), star)
                for part, item in zip(targets, values, strict=True):
                    self._assign(part, item, scope)
            case _:
                raise FormulaFault(
                    "assignment to anything but a name is not supported",
                    "write all of an argument, with name.copy_(...)",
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
        except Refusal as refusal:
            refusal.span = refusal.span or self.formula.span(expression)
            raise
        if len(self.context.requirements) > required:
            for requirement, span in self.context.requirements.items():
                self.context.requirements[requirement] = span or self.formula.span(expression)
        if self.context.reductions and not self.context.first_reduction:
            self.context.first_reduction = self.formula.span(expression)
        if isinstance(value, Node) and value.operands and value not in self.context.sources:
            self.context.sources[value] = Source(expression, self.formula.span)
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
                values = sequences.within_limit(self._items(items, scope))
                if BROKEN in values:
                    return BROKEN
                return ListLiteral(values) if isinstance(expression, ast.List) else values
            case ast.Attribute(owner, name):
                value = self.evaluate(owner, scope)
                return value if value is BROKEN else attribute(self.context, value, name)
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                operands = [self.evaluate(left, scope), self.evaluate(right, scope)]
                return self._operator(OPERATORS[type(op)], *operands)
            case ast.UnaryOp(ast.Not(), operand):
                value = self.evaluate(operand, scope)
                return value if value is BROKEN else graph.on_host("logical_not", as_number(value))
            case ast.UnaryOp(op, operand):
                return self._operator(OPERATORS[type(op)], self.evaluate(operand, scope))
            case ast.Compare(left, ops, rights):
                return self._compare(left, ops, rights, scope)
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
                raise unsupported.unschedulable("matmul")
        raise FormulaFault("this expression is not supported", "use PyTorch's functions and operators")

    def _items(self, items: list[ast.expr], scope: Scope) -> Iterator[object]:
        for item in items:
            if isinstance(item, ast.Starred):
                yield from sequences.starred(self.evaluate(item.value, scope))
            else:
                yield self.evaluate(item, scope)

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
        if value is _UNBOUND:
            raise FormulaFault(f"this helper reads '{name}' before it assigns it", "use another name")
        return value

    def _global(self, name: str, what: str, neighbours: Iterable[str]) -> object:
        if self._library_depth or not name.startswith("_"):
            if function := library().get(ALIASES.get(name, name)):
                return function
            if builtin := intrinsics.builtin(name, self.context, bool(self._library_depth)):
                return builtin
        if what == "function":
            raise unsupported.unknown_function(name, neighbours)
        if name in ("pi", "e", "inf", "nan"):
            raise FormulaFault(f"unknown name '{name}'", f"did you mean 'math.{name}'?")
        hint = did_you_mean(name, neighbours) or f"the names here are {', '.join(neighbours)}"
        raise FormulaFault(f"unknown name '{name}'", hint)

    def _compare(self, first: ast.expr, ops: list[ast.cmpop], others: list[ast.expr], scope: Scope) -> object:
        left, right = self.evaluate(first, scope), self.evaluate(others[0], scope)
        if BROKEN in (left, right):
            return BROKEN
        holds = compare(self.context, ops[0], left, right, self._operator)
        for op, other in zip(ops[1:], others[1:], strict=True):
            with self.context.unless(graph.on_host("logical_not", as_number(holds))):
                left, right = right, self.evaluate(other, scope)
            if right is BROKEN:
                return BROKEN
            also = compare(self.context, op, left, right, self._operator)
            holds = graph.on_host("logical_and", as_number(holds), as_number(also))
        return holds

    # Calls

    def callee(self, expression: ast.expr, scope: Scope) -> object:
        if not isinstance(expression, ast.Name) or isinstance(scope.get(expression.id), _CALLABLE):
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
            values = list(sequences.within_limit(self._items(arguments, scope)))
        else:
            values = [self.evaluate(argument, scope) for argument in arguments]
        named = {keyword.arg or "**": self.evaluate(keyword.value, scope) for keyword in keywords}
        return self.call(function, values, named)

    def _operator(self, name: str, *operands: object) -> object:
        if name == "add" and all(isinstance(operand, tuple | IntegerList) for operand in operands):
            return sequences.joined(*operands)
        if BROKEN in operands:
            return BROKEN
        on_host = self._on_numbers(name, operands, is_bare=False)
        return on_host or self._call_library(library()[name], [*operands], {})

    def _on_numbers(self, name: str, values: Iterable[object], is_bare: bool) -> Node | None:
        """None unless the values are plain numbers, and Python has such a function."""
        numbers = [value if isinstance(value, Node) and value.on_host else None for value in values]
        if not numbers or None in numbers:
            return None
        given = [number for number in numbers if number]
        if not self._library_depth:
            as_python = plain_numbers.by_bare_name if is_bare else plain_numbers.by_operator
            return as_python(self.context, name, given)
        is_known = name in HOST_FUNCTIONS and HOST_FUNCTIONS[name].arity == len(given)
        return graph.on_host(name, *given) if is_known else None

    def call(self, function: object, values: list[object], named: dict[str, object]) -> object:
        if function is BROKEN or BROKEN in values or BROKEN in named.values():
            return BROKEN
        if isinstance(function, Overloaded):
            return self._call_overloaded(function, values, named)
        if has_starred(values) and not (isinstance(function, Function) and function.definition.args.vararg):
            raise FormulaFault(
                "the length of this list is known only at the call", "pass its items one by one"
            )
        if isinstance(function, Builtin):
            return _call_builtin(function, values, named)
        if not isinstance(function, Function):
            raise FormulaFault(f"{describe(function)} cannot be called", "is a '*' missing?")
        if function.scope is not None:
            return self._call_helper(function, values, named)
        on_host = None if named else self._on_numbers(function.name, values, is_bare=True)
        return on_host or self._call_library(function, values, named)

    def _call_overloaded(self, callee: Overloaded, values: list[object], named: dict[str, object]) -> object:
        values = values if callee.tensor is None else [callee.tensor, *values]
        found = overloads.match(self.context, (callee.namespace, callee.name), values, named, self._default)
        name = callee.name.removesuffix("_")
        function = library().get(ALIASES.get(name, name))
        if found.function.is_primitive:
            assert function
            result = self._call_library(function, *found.as_call())
        else:
            result = self._run_in_library(found.function, {"function": function, **found.arguments})
        if callee.name.endswith("_"):
            return writes.write(self.context, callee, list(found.arguments.values())[1:], as_node(result))
        return result

    def _default(self, default: ast.expr) -> object:
        return self.evaluate(default, {})

    @contextmanager
    def _in_library(self) -> Iterator[None]:
        self._library_depth += 1
        try:
            yield
        finally:
            self._library_depth -= 1

    def _run_in_library(self, function: Function, arguments: dict[str, object]) -> object:
        with self._in_library():
            returned = self.run(function.definition.body, arguments)
        return returned and returned.value

    def _call_library(self, function: Function, values: list[object], named: dict[str, object]) -> object:
        bound = bind_arguments(function, values, named, self._default)
        if function.checked_by:
            self._run_in_library(library()[function.checked_by], dict(bound))
        if function.reduction:
            reduced, dims, *rest = bound.values()
            assert isinstance(dims, Dims)
            return self.context.reduction(function, dims.slot, [as_tensor(reduced), *map(as_node, rest)])
        if function.is_primitive:
            for name in function.defaults:
                ranges.option(self.context, bound[name], name)
            return self.context.primitive(function, [as_node(value) for value in bound.values()])
        value = self._run_in_library(function, dict(bound))
        if function.gradients is None or (isinstance(value, Node) and value.on_host):
            return value
        if len(bound) == 1 and value in bound.values():  # detach, which shares its input's memory
            return aliases.derived(
                value, lambda node: graph.node(Role.DEFINED, function, [node, node], node.dtype)
            )
        result = as_node(value)
        return graph.node(Role.DEFINED, function, [*map(as_node, bound.values()), result], result.dtype)

    def _call_helper(self, helper: Function, values: list[object], named: dict[str, object]) -> object:
        if helper in self._running:
            raise FormulaFault(f"'{helper.name}' calls itself", "a helper cannot be recursive")
        assert isinstance(helper.scope, MutableMapping)
        bound = dict.fromkeys(local_names(helper.definition), _UNBOUND)
        bound |= bind_arguments(helper, values, named, helper.default_values.__getitem__)
        self._running.append(helper)
        try:
            returned = self.run(helper.definition.body, ChainMap(bound, helper.scope))
        finally:
            self._running.pop()
        return returned.value if returned else None

    def evaluate_library_rule(self, rule: ast.expr, names: dict[str, object]) -> Node:
        with self._in_library():
            return as_node(self.evaluate(rule, names))

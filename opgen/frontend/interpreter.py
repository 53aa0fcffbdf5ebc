"""Reading a formula's expressions into a graph. Nothing in it is executed."""

import ast
import inspect
from collections import ChainMap
from collections.abc import Iterable, Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import count
from types import EllipsisType

from opgen.errors import FormulaFault, did_you_mean
from opgen.frontend import (
    aliases,
    intrinsics,
    iteration,
    overloads,
    plain_numbers,
    python_builtins,
    ranges,
    selections,
    sequences,
    statements,
    subscripts,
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
    UNBOUND,
    Alias,
    Builtin,
    Chunks,
    Dims,
    IntegerList,
    ListLiteral,
    MutableList,
    OptionalArgument,
    Overloaded,
    Pieces,
    Scope,
    Selection,
    as_node,
    as_number,
    as_tensor,
    describe,
    has_starred,
    is_tensor,
)
from opgen.frontend.row_wise import RowWise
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


def _value_of(value: object) -> object:
    """For a function that shares no memory with what it is given."""
    if isinstance(value, Alias):
        return value.read()
    if isinstance(value, tuple) and type(value) in (tuple, ListLiteral):
        return type(value)(map(_value_of, value))
    return value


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

    def locate(self, refusal: Refusal, where: ast.expr | ast.stmt) -> None:
        if not self._library_depth:
            refusal.span = refusal.span or self.formula.span(where)

    def run(self, body: list[ast.stmt], scope: Scope) -> statements.Returned | None:
        return statements.run_function(self, body, scope)

    def count_step(self) -> None:
        if next(self.steps) > MAX_STEPS:
            message = f"the formula takes more than the limit of {MAX_STEPS} steps to read"
            raise SpecError(Problem(self.formula.text.part(0, 1), message, "split the operator"))

    @property
    def is_in_library(self) -> bool:
        return bool(self._library_depth)

    @cached_property
    def _python(self) -> python_builtins.PythonBuiltins:
        return python_builtins.PythonBuiltins(self.context, self.operator, self.call)

    # Values and names

    def held(self, value: object) -> object:
        """The library writes nothing, so it has no need of tensors that can be written."""
        if self._library_depth:
            return MutableList(list(value)) if isinstance(value, ListLiteral) else value
        return aliases.held(self.context, value)

    def _computed(self, value: object) -> Node | None:
        if self._library_depth or isinstance(value, aliases.ArgumentTensor):
            return None
        return value.node if isinstance(value, Alias) else value if isinstance(value, Node) else None

    def name_source(self, target: ast.Name, value: object) -> None:
        if (node := self._computed(value)) and (node.operands or node.is_view):
            source = self.context.sources.setdefault(node, Source(target, self.formula.span))
            source.variable = source.variable or target.id

    @staticmethod
    def inner_scope(scope: Scope) -> Scope:
        return ChainMap({}, scope)

    def helper(self, definition: ast.FunctionDef, scope: Scope) -> Function:
        arguments = definition.args
        if arguments.kwarg or arguments.posonlyargs:
            raise FormulaFault("a helper takes no ** and no /", "name its parameters")
        defaults = filter(None, (*arguments.defaults, *arguments.kw_defaults))
        return Function(definition, scope, {default: self.evaluate(default, scope) for default in defaults})

    # Expressions

    def evaluate(self, expression: ast.expr, scope: Scope) -> object:
        self.count_step()
        if self._library_depth:  # its faults and its places are those of the user's call
            return self._expression(expression, scope)
        required = len(self.context.requirements)
        try:
            value = self._expression(expression, scope)
        except FormulaFault as fault:
            return self.note(expression, fault)
        except Refusal as refusal:
            self.locate(refusal, expression)
            raise
        if len(self.context.requirements) > required:
            for requirement, span in self.context.requirements.items():
                self.context.requirements[requirement] = span or self.formula.span(expression)
        if self.context.reductions and not self.context.first_reduction:
            self.context.first_reduction = self.formula.span(expression)
        if (node := self._computed(value)) and node.operands and node not in self.context.sources:
            self.context.sources[node] = Source(expression, self.formula.span)
        return value

    def _expression(self, expression: ast.expr, scope: Scope) -> object:
        match expression:
            case ast.Name(name):
                return self.lookup(name, scope)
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
                return MutableList(list(values)) if isinstance(expression, ast.List) else values
            case ast.GeneratorExp():
                return statements.comprehended(self, expression, scope)
            case ast.ListComp():
                values = iteration.all_items(self.context, statements.comprehended(self, expression, scope))
                return BROKEN if BROKEN in values else MutableList(list(values))
            case ast.Lambda(arguments, body):
                definition = ast.parse("def _(): pass").body[0]
                assert isinstance(definition, ast.FunctionDef)
                definition.name, definition.args = "lambda", arguments
                definition.body = [ast.copy_location(ast.Return(body), body)]
                return self.helper(definition, scope)
            case ast.Attribute(owner, name):
                value = self.evaluate(owner, scope)
                return value if value is BROKEN else self.held(attribute(self.context, value, name))
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                operands = [self.evaluate(left, scope), self.evaluate(right, scope)]
                return self.operator(OPERATORS[type(op)], *operands)
            case ast.UnaryOp(ast.Not(), operand):
                value = self.evaluate(operand, scope)
                return value if value is BROKEN else graph.on_host("logical_not", self.truth(value))
            case ast.UnaryOp(op, operand):
                return self.operator(OPERATORS[type(op)], self.evaluate(operand, scope))
            case ast.Compare(left, ops, rights):
                return self._compare(left, ops, rights, scope)
            case ast.BoolOp(op, items):
                for item in items[:-1]:
                    value = self.evaluate(item, scope)
                    if value is BROKEN or self.is_true(value) == isinstance(op, ast.Or):
                        return value
                return self.evaluate(items[-1], scope)
            case ast.IfExp(test, if_true, if_false):
                if (condition := self.evaluate(test, scope)) is BROKEN:
                    return BROKEN
                return self.evaluate(if_true if self.is_true(condition) else if_false, scope)
            case ast.Slice(start, stop, step):
                bounds = [bound and self.evaluate(bound, scope) for bound in (start, stop, step)]
                return BROKEN if BROKEN in bounds else slice(*bounds)
            case ast.Subscript(owner, index):
                both = self.evaluate(owner, scope), self.evaluate(index, scope)
                return BROKEN if BROKEN in both else self.subscript(*both)
            case ast.Dict() | ast.DictComp():
                raise FormulaFault("a dict is not supported", "choose with 'if', or use a tuple")
            case ast.NamedExpr(target):
                scope[target.id] = BROKEN
                raise FormulaFault("':=' is not supported", "assign on a line of its own")
        raise FormulaFault("this expression is not supported", "use PyTorch's functions and operators")

    def _items(self, items: list[ast.expr], scope: Scope) -> Iterator[object]:
        for item in items:
            if isinstance(item, ast.Starred):
                yield from python_builtins.spread(self.context, self.evaluate(item.value, scope))
            else:
                yield self.evaluate(item, scope)

    def subscript(self, owner: object, index: object) -> object:
        at = index.constant if isinstance(index, Node) else None
        if not (isinstance(owner, Chunks) and at in range(owner.asked)):  # which needs only that one
            owner = sequences.listed_items(owner)
        return self.held(subscripts.read(self.context, owner, self.index_into(owner, index)))

    def index_into(self, owner: object, index: object) -> object:
        """In a tensor's subscript, a list of numbers stands for a tensor of them."""

        def part(item: object) -> object:
            is_list = isinstance(item, tuple) and all(isinstance(n, Node) and n.on_host for n in item)
            return self._call_bare(library()["tensor"], [item], {}) if is_list and item else item

        index = sequences.frozen(index)
        return tuple(map(part, views.parts_of(index))) if is_tensor(owner) else index

    def truth(self, value: object) -> Node:
        if isinstance(value, IntegerList | tuple | MutableList | Pieces):
            value = self.call(self._global("len", "function", []), [value], {})
        if value is None or isinstance(value, DtypeRule | str):
            return graph.constant(bool(value))
        return as_number(value)

    def is_true(self, value: object) -> bool:
        return self.context.decide(self.truth(value))

    def lookup(self, name: str, scope: Scope) -> object:
        if name not in scope:
            return self._global(name, "name", scope)
        if isinstance(value := scope[name], OptionalArgument):
            present = self.context.decide(graph.presence(value.position))
            return value.value if present else None
        if value is UNBOUND:
            raise FormulaFault(
                f"this reads '{name}' before it assigns it, or after 'del'", "use another name"
            )
        return value

    def _global(self, name: str, what: str, neighbours: Iterable[str]) -> object:
        if self._library_depth or not name.startswith("_"):
            if function := library().get(ALIASES.get(name, name)):
                return function
            if builtin := intrinsics.builtin(name, self.context, bool(self._library_depth)):
                return builtin
            if builtin := self._python.get(name):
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
        holds = self._compared(ops[0], left, right)
        for op, other in zip(ops[1:], others[1:], strict=True):
            with self.context.unless(graph.on_host("logical_not", as_number(holds))):
                left, right = right, self.evaluate(other, scope)
            if right is BROKEN:
                return BROKEN
            also = self._compared(op, left, right)
            holds = graph.on_host("logical_and", as_number(holds), as_number(also))
        return holds

    def _compared(self, op: ast.cmpop, left: object, right: object) -> object:
        if isinstance(op, ast.In | ast.NotIn) and iteration.is_sequence(right):
            right = iteration.all_items(self.context, right)
        return compare(self.context, op, sequences.frozen(left), sequences.frozen(right), self.operator)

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
        is_number = values and isinstance(values[0], Node) and values[0].on_host
        if is_number and not any(hasattr(keyword, "lineno") for keyword in keywords):
            values, named = [*values, *named.values()], {}  # syntax.py took max(a, b, c) for a reduction
        return self.call(function, values, named)

    def operator(self, name: str, *operands: object) -> object:
        if BROKEN in operands:
            return BROKEN
        operands = tuple(map(sequences.listed_items, operands))
        lists = [operand for operand in operands if isinstance(operand, tuple | IntegerList)]
        if name == "add" and len(lists) == 2:
            return self.held(sequences.joined(*operands))
        if name == "mul" and len(lists) == 1:
            times = operands[operands[0] is lists[0]]
            return self.held(python_builtins.repeated(self.context, lists[0], times))
        on_host = self._on_numbers(name, operands, is_bare=False)
        return on_host or self._call_bare(library()[name], [*operands], {})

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
        if isinstance(function, Function) and function.scope is not None:
            if has_starred(values):
                values = list(iteration.all_items(self.context, tuple(values)))
            return self._call_helper(function, values, named)
        name = function.name if isinstance(function, Function) else ""
        if name in python_builtins.FOLDS and values and iteration.is_sequence(values[0]):
            function = self._python.fold(name)
        elif name in ("max", "min") and len(values) > 2 and not is_tensor(values[0]):
            function, values = self._python.fold(name), [tuple(values)]
        if not (isinstance(function, Builtin) and function.keeps_lists):
            values = list(map(sequences.frozen, values))
            named = {name: sequences.frozen(value) for name, value in named.items()}
        if isinstance(function, Overloaded):
            return self.held(self._call_overloaded(function, self._counted(values), named))
        if has_starred(values) and not (isinstance(function, Function) and function.definition.args.vararg):
            values = list(iteration.all_items(self.context, tuple(values)))
        if isinstance(function, Builtin):
            return self.held(_call_builtin(function, values, named))
        if not isinstance(function, Function):
            raise FormulaFault(f"{describe(function)} cannot be called", "is a '*' missing?")
        on_host = None if named else self._on_numbers(function.name, values, is_bare=True)
        return on_host or self._call_bare(function, self._counted(values), named)

    def _counted(self, values: list[object]) -> list[object]:
        """PyTorch takes the pieces of split() for the tuple that they are."""
        return [
            iteration.all_items(self.context, value) if type(value) is Pieces else value for value in values
        ]

    def _call_bare(self, function: Function, values: list[object], named: dict[str, object]) -> object:
        if not self._library_depth and selections.contains([values, named]):
            call = RowWise(self.context)
            return self.held(call.wrapped(self._call_bare(function, *call.unwrapped((values, named)))))
        if not self._library_depth and function.name not in aliases.SHARING:
            values, named = list(map(_value_of, values)), {key: _value_of(v) for key, v in named.items()}
        return self.held(self._call_library(function, values, named))

    def _call_overloaded(self, callee: Overloaded, values: list[object], named: dict[str, object]) -> object:
        values = values if callee.tensor is None else [callee.tensor, *values]
        call = RowWise(self.context)
        if not self._library_depth and selections.contains([values, named]):
            if (isinstance(callee.tensor, Selection) and callee.name.endswith("_")) or "inplace" in named:
                raise selections.not_writable(callee.name)
            values, named = call.unwrapped((values, named))
        found = overloads.match(self.context, (callee.namespace, callee.name), values, named, self._default)
        name = callee.name.removesuffix("_")
        name = ALIASES.get(name, name)
        in_place = found.arguments.pop("inplace", None)
        tensor, *operands = [*found.arguments.values()] or [None]
        if not self._library_depth and name not in aliases.SHARING:
            found.arguments.update({key: _value_of(value) for key, value in found.arguments.items()})
        function = library().get(name)
        if found.function.is_primitive:
            assert function
            result = self._call_library(function, *found.as_call())
        else:
            result = self._run_in_library(found.function, {"function": function, **found.arguments})
        result = call.wrapped(result)
        self.context.writes += isinstance(in_place, Node) and in_place.constant is None  # on some paths
        if callee.name.endswith("_") or (in_place and self.is_true(in_place)):
            method = callee.name.removesuffix("_") + "_"
            return writes.write(self.context, tensor, method, operands, as_node(result))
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
            return aliases.linked(
                value,
                aliases.Sharing.DETACHED,
                lambda node: graph.node(Role.DEFINED, function, [node, node], node.dtype),
                graph.constant(True),
            )
        result = as_node(value)
        return graph.node(Role.DEFINED, function, [*map(as_node, bound.values()), result], result.dtype)

    def _call_helper(self, helper: Function, values: list[object], named: dict[str, object]) -> object:
        if helper in self._running:
            raise FormulaFault(f"'{helper.name}' calls itself", "a helper cannot be recursive")
        assert isinstance(helper.scope, MutableMapping)
        bound = dict.fromkeys(local_names(helper.definition), UNBOUND)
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

"""Reading a formula's statements. Loops are unrolled, and an `if` is a path that the host decides."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

from opgen.errors import FormulaFault
from opgen.frontend import aliases, iteration, pieces, python_builtins, selections, sequences, writes
from opgen.frontend.context import Refusal
from opgen.frontend.objects import (
    BROKEN,
    UNBOUND,
    Alias,
    IntegerList,
    Iteration,
    MutableList,
    Overloaded,
    Pieces,
    Scope,
    Selection,
    describe,
    is_tensor,
)
from opgen.frontend.syntax import OPERATORS
from opgen.ir import graph
from opgen.ir.graph import Node

if TYPE_CHECKING:
    from opgen.frontend.interpreter import Interpreter

_JOINS = {False: "logical_and", True: "logical_or"}
_ABOUT_A_TENSOR = ("shape", "ndim", "dtype", "device", "size", "dim", "numel", "len")


@dataclass
class Returned:
    value: object
    statement: ast.stmt


Ending = Returned | ast.Break | ast.Continue | None


def run_function(reader: Interpreter, body: list[ast.stmt], scope: Scope) -> Returned | None:
    ending = _run_block(reader, body, scope)
    if isinstance(ending, ast.stmt):
        fault = FormulaFault(f"'{ast.unparse(ending)}' is outside a loop", "use 'return'")
        return Returned(reader.note(ending, fault), ending)
    return ending


def _run_block(reader: Interpreter, body: list[ast.stmt], scope: Scope) -> Ending:
    for statement in body:
        try:
            if ending := _run_statement(reader, statement, scope):
                return ending
        except FormulaFault as fault:
            reader.note(statement, fault)
            _break_names(statement, scope)
        except Refusal as refusal:
            reader.locate(refusal, statement)
            raise
    return None


def _break_names(statement: ast.stmt, scope: Scope) -> None:
    names = [n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    scope.update({name: BROKEN for name in names if name not in scope})


def _run_statement(reader: Interpreter, statement: ast.stmt, scope: Scope) -> Ending:
    match statement:
        case ast.Return(value):
            return Returned(reader.evaluate(value, scope) if value else None, statement)
        case ast.Expr(value):
            return _run_expression(reader, statement, scope)
        case ast.Assign(targets, value):
            result = reader.evaluate(value, scope)
            for target in targets:
                assign(reader, target, result, scope)
        case ast.AnnAssign(ast.Name() as target, _, ast.expr() as value):
            assign(reader, target, reader.evaluate(value, scope), scope)
        case ast.AugAssign(ast.Name(name) as target):
            if isinstance(current := reader.lookup(name, scope), Selection) and current.viewed:
                raise selections.not_writable(ast.unparse(statement))
            scope[name] = _augmented(reader, statement, current, scope)
        case ast.AugAssign(ast.Subscript() as target):
            _augment_item(reader, statement, target, scope)
        case ast.If(test, body, otherwise):
            if (condition := reader.evaluate(test, scope)) is BROKEN:
                return Returned(BROKEN, statement)
            return _run_block(reader, body if reader.is_true(condition) else otherwise, scope)
        case ast.For():
            return _run_loop(reader, statement, _turns_of_for(reader, statement, scope), scope)
        case ast.While():
            return _run_loop(reader, statement, _turns_of_while(reader, statement, scope), scope)
        case ast.Break() | ast.Continue():
            return statement
        case ast.With([ast.withitem(manager, None)], body) if ast.unparse(manager) == "torch.no_grad()":
            with reader.context.without_recording():
                return _run_block(reader, body, scope)
        case ast.FunctionDef(name, _, _, []):
            scope[name] = reader.helper(statement, scope)
        case ast.FunctionDef():
            scope[statement.name] = BROKEN
            raise FormulaFault("a helper takes no decorator", "leave it out, or use 'with torch.no_grad():'")
        case ast.Assert(test, message):
            text = _message(message) if message else f"expected {ast.unparse(test)}"
            if (holds := condition_of(reader, test, scope)) is not None:
                reader.context.check(reader.context.known.settled(holds), text)
        case ast.Raise(ast.Call(ast.Name(name), [message], []), None) if _is_exception(name, scope):
            raise Refusal(_message(message))
        case ast.Raise(ast.Name(name), None) if _is_exception(name, scope):
            raise Refusal(name)
        case ast.Delete(targets) if all(isinstance(target, ast.Name) for target in targets):
            for name in map(ast.unparse, targets):
                reader.lookup(name, scope)
                scope[name] = UNBOUND
        case ast.Pass():
            pass
        case ast.Import() | ast.ImportFrom():
            raise FormulaFault("a formula imports nothing", "torch, F, nn and math are there already")
        case _:
            hint = "a formula holds assignments, 'if', loops, 'assert', simple 'def's and a 'return'"
            raise FormulaFault("this statement is not supported", hint)
    return None


def _run_expression(reader: Interpreter, statement: ast.Expr, scope: Scope) -> Returned | None:
    """A last expression is the result, as if it had `return` before it."""
    before = reader.context.writes
    result = reader.evaluate(statement.value, scope)
    match statement.value:
        case ast.Call(ast.Attribute(ast.Subscript(ast.Name(table)), method)) if method.endswith("_"):
            if is_tensor(scope.get(table)) and type(result) is aliases.Storage and result is not scope[table]:
                message = f"indexing by a tensor makes a copy, so '{method}' would leave the table as it is"
                raise FormulaFault(
                    message, f"assign to it, as in {table}[index] = ... or {table}[index] += ..."
                )
    if [statement] == reader.formula.body[-1:]:
        return Returned(result, statement)
    is_value = isinstance(result, Alias) or (isinstance(result, Node) and result.constant is None)
    if is_value and reader.context.writes == before and not reader.is_in_library:
        raise FormulaFault("this value is never used", "assign it to a name, or return it")
    return None


# Assignments


def assign(reader: Interpreter, target: ast.expr, value: object, scope: Scope) -> None:
    match target:
        case ast.Name(name):
            scope[name] = value
            reader.name_source(target, value)
        case ast.Starred(inner):
            assign(reader, inner, value, scope)
        case ast.Tuple(targets) | ast.List(targets):
            for part, item in zip(targets, _unpacked(reader, targets, value), strict=True):
                assign(reader, part, item, scope)
        case ast.Subscript(owner, index):
            _set_item(reader, reader.evaluate(owner, scope), reader.evaluate(index, scope), value)
        case _:
            raise FormulaFault("an attribute cannot be assigned to", "assign to a name, or use copy_()")


def _unpacked(reader: Interpreter, targets: list[ast.expr], value: object) -> tuple[object, ...]:
    context, count = reader.context, len(targets)
    star = next((at for at, part in enumerate(targets) if isinstance(part, ast.Starred)), None)
    if is_tensor(value):
        value = pieces.unbind(context, value, graph.constant(0))
    value = sequences.listed_items(value)
    if isinstance(value, Iteration | Pieces) and star is not None:
        value = iteration.all_items(context, value)
    elif isinstance(value, Iteration):
        value = tuple(islice(value.items, count + 1))
    if value is BROKEN or (isinstance(value, tuple) and BROKEN in value):
        return (BROKEN,) * count
    values = pieces.unpacked(context, value, count, star)
    return tuple(map(reader.held, values))


def _set_item(reader: Interpreter, owner: object, index: object, value: object) -> None:
    if BROKEN in (owner, index):
        return
    if isinstance(owner, MutableList):
        python_builtins.set_item(reader.context, owner, index, value)
    elif not is_tensor(owner):
        hint = "make a list of it first" if isinstance(owner, tuple | IntegerList) else ""
        raise FormulaFault(f"only a tensor or a list can have an item assigned, not {describe(owner)}", hint)
    elif value is not BROKEN:
        writes.assign(reader.context, owner, reader.index_into(owner, index), value)


def _augmented(reader: Interpreter, statement: ast.AugAssign, current: object, scope: Scope) -> object:
    """As in Python, a tensor or a list changes in place."""
    function, operand = OPERATORS[type(statement.op)], reader.evaluate(statement.value, scope)
    if operand is BROKEN:
        return current
    if is_tensor(current) and function != "matmul" and not reader.is_in_library:
        spelt = ast.unparse(ast.BinOp(statement.target, statement.op, ast.Name("...")))
        sign = spelt.split()[-2]
        writes.as_target(current, f"{sign}=", f"{ast.unparse(statement.target)} = {spelt}")
        return reader.call(Overloaded("Tensor", f"{function}_", current), [operand], {})
    if isinstance(current, MutableList) and function == "add":
        python_builtins.list_method(reader.context, current, "extend").call(operand)
        return current
    result = reader.operator(function, current, operand)
    if isinstance(current, Selection) and isinstance(result, Selection):
        return replace(
            result, node=writes.in_place_result(reader.context, current.node, result.node, function)
        )
    if isinstance(current, MutableList) and isinstance(result, MutableList):
        current.items = result.items
        return current
    if isinstance(current, IntegerList) and current.python_type is not tuple:
        raise FormulaFault("this would change a list argument in place", "copy it first, with list(...)")
    return result


def _augment_item(reader: Interpreter, statement: ast.AugAssign, target: ast.Subscript, scope: Scope) -> None:
    owner, index = reader.evaluate(target.value, scope), reader.evaluate(target.slice, scope)
    if BROKEN in (owner, index):
        return
    if is_tensor(owner):
        writes.as_target(owner, ast.unparse(target) + " =", "a clone()")
    part = reader.subscript(owner, index)
    if is_tensor(owner) and isinstance(part, aliases.Storage) and part.link and part is not owner:
        part = reader.held(part.read())  # rows that are looked up go back by the assignment alone
    _set_item(reader, owner, index, _augmented(reader, statement, part, scope))


# Loops


def _turns_of_for(reader: Interpreter, loop: ast.For, scope: Scope) -> Iterator[None]:
    for item in iteration.iterate(reader.context, reader.evaluate(loop.iter, scope)):
        assign(reader, loop.target, item, scope)
        yield


def _turns_of_while(reader: Interpreter, loop: ast.While, scope: Scope) -> Iterator[None]:
    for _ in range(sequences.MAX_ITEMS + 1):
        if (condition := reader.evaluate(loop.test, scope)) is BROKEN:
            return
        if isinstance(condition, Node) and reader.context.known.settled(condition).constant is None:
            message = "the condition of this loop is known only at the call"
            raise FormulaFault(message, "use 'for' over a bounded range(...), with 'break'")
        if not reader.is_true(condition):
            return
        yield
    raise iteration.too_many_turns()


def _run_loop(reader: Interpreter, loop: ast.For | ast.While, turns: Iterator[None], scope: Scope) -> Ending:
    faults = len(reader.problems)
    for _ in turns:
        reader.count_step()
        ending = _run_block(reader, loop.body, scope)
        if isinstance(ending, Returned):
            return ending
        if len(reader.problems) > faults:  # each further turn would tell the same
            return Returned(BROKEN, loop)
        if isinstance(ending, ast.Break):
            return None
    return _run_block(reader, loop.orelse, scope)


def comprehended(reader: Interpreter, expression: ast.ListComp | ast.GeneratorExp, scope: Scope) -> Iteration:
    """As in Python, only the first sequence is evaluated at once."""
    context, inner = reader.context, reader.inner_scope(scope)

    def results(clauses: list[ast.comprehension], items: Iterator[object]) -> Iterator[object]:
        clause, *others = clauses
        for item in items:
            reader.count_step()
            assign(reader, clause.target, item, inner)
            tests = (reader.evaluate(test, inner) for test in clause.ifs)
            if not all(test is BROKEN or reader.is_true(test) for test in tests):
                continue
            if others:
                yield from results(others, iteration.iterate(context, reader.evaluate(others[0].iter, inner)))
            else:
                yield reader.evaluate(expression.elt, inner)

    if any(clause.is_async for clause in expression.generators):
        raise FormulaFault("'async' is not supported", "leave it out")
    first = iteration.iterate(context, reader.evaluate(expression.generators[0].iter, scope))
    return Iteration(results(expression.generators, first))


# Assertions and errors


def _is_exception(name: str, scope: Scope) -> bool:
    found = getattr(builtins, name, None)
    return isinstance(found, type) and issubclass(found, Exception) and name not in scope


def _message(message: ast.expr) -> str:
    """An f-string keeps its fields as they are written. Python evaluates them, so they may do nothing."""
    if isinstance(message, ast.Constant) and isinstance(message.value, str):
        return message.value
    nodes = list(ast.walk(message))
    names = [node.attr for node in nodes if isinstance(node, ast.Attribute)]
    names += [ast.unparse(n.func).rpartition(".")[2] for n in nodes if isinstance(n, ast.Call)]
    if not isinstance(message, ast.JoinedStr) or not set(names) <= set(_ABOUT_A_TENSOR):
        raise FormulaFault("this message is not supported", "use a string, or an f-string of names and sizes")
    return "".join(
        f"{{{ast.unparse(part.value)}}}" if isinstance(part, ast.FormattedValue) else ast.literal_eval(part)
        for part in message.values
    )


def condition_of(reader: Interpreter, expression: ast.expr, scope: Scope) -> Node | None:
    """Of a check. `and` and `or` stay whole here, where a path for each would multiply the kernels."""
    if isinstance(expression, ast.BoolOp):
        is_or = isinstance(expression.op, ast.Or)
        total = graph.constant(not is_or)
        for item in expression.values:
            with reader.context.unless(total if is_or else graph.on_host("logical_not", total)):
                part = condition_of(reader, item, scope)
            if part is None:
                return None
            if part.constant is not None and bool(part.constant) == is_or:
                return part
            total = part if total.constant is not None else graph.on_host(_JOINS[is_or], total, part)
        return total
    try:
        value = reader.evaluate(expression, scope)
        return None if value is BROKEN else reader.truth(value)
    except FormulaFault:
        fault = FormulaFault("a check cannot read a tensor's values", "use plain arguments and shapes")
        reader.note(expression, fault)
        return None

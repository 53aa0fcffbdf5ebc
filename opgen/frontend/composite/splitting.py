"""Going through a formula's statements, and starting a new step at each loop that the host runs."""

import ast
import copy
from collections.abc import Container, Sequence
from dataclasses import replace

from opgen.dtypes import FLOATS, HALVES, Dtype, in_order
from opgen.frontend.composite.names import assigned, own_nodes, read_first, reads
from opgen.frontend.composite.one_turn import one_turn
from opgen.frontend.composite.parts import Analyse, PartBuilder, Repeated, named_results, result_dtypes
from opgen.frontend.composite.syntax import (
    Misuse,
    Zip,
    assignment,
    gathering,
    jumps,
    name_at,
    parsed,
    placed,
    rebound,
    require_plain_loop,
    zipped,
)
from opgen.frontend.syntax import Formula
from opgen.ir.composite import Composite, ForEach, Place, Repeat, Run, Stack, Step, Variable, place_of
from opgen.ir.operator import Operator
from opgen.spec.model import Spec

_LIST_USES = "loop over it at the formula's top level, as in: for a, b in zip(x, y); or use stack, sum or len"
# Python may skip a part of these, or run it later.
_CONDITIONAL = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.ListComp, ast.GeneratorExp)


def _defines_helper(statement: ast.stmt) -> bool:
    is_lambda = isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Lambda)
    return is_lambda or isinstance(statement, ast.FunctionDef)


def _emptied(target: ast.expr, value: ast.expr) -> set[str]:
    """The names that an assignment gives an empty list."""
    match target, value:
        case ast.Name(name), ast.List([]):
            return {name}
        case ast.Tuple(targets), ast.Tuple(values) if len(targets) == len(values):
            return set[str]().union(*map(_emptied, targets, values))
    return set()


def _written(part: Operator) -> tuple[str, ...]:
    return tuple(argument.name for argument in part.arguments if argument.alias)


class Splitter:
    """`counted` are the loops that cannot be unrolled."""

    def __init__(self, spec: Spec, formula: Formula, analyse: Analyse, counted: Container[Place]) -> None:
        self.spec, self.formula, self.counted = spec, formula, counted
        self.variables: list[Variable] = []
        for argument in spec.schema.arguments:
            holds_tensors = argument.is_tensor or argument.is_tensor_list
            dtypes = spec.arg_dtypes.get(argument.name, spec.dtypes) if holds_tensors else ()
            facts = argument.is_tensor_list, bool(argument.alias), argument.optional
            self.variables.append(Variable(len(self.variables), argument.name, dtypes, *facts))
        self.builder = PartBuilder(spec, formula, tuple(self.variables), analyse)
        self.stored = {variable.name: variable for variable in self.variables if variable.dtypes}
        self.steps: list[Step] = []
        # The statements since the last step, each with whether it is on plain values alone.
        self.pending: list[tuple[ast.stmt, bool]] = []
        self.unstored: set[str] = set()  # the tensors that they assign
        self.plain: set[str] = set()  # and the other names
        self.empty_lists: set[str] = set()
        self.ended: set[str] = set()  # the names that a loop has left behind
        self.later: list[ast.stmt] = []  # the current statement, and those after it
        self.stored_items: set[Place] = set()
        self.stored_names: dict[Place, tuple[str, ...]] = {}
        self.stored_by_turns: dict[Place, tuple[str, ...]] = {}
        self.carried: dict[ast.For, list[str]] = {}
        self.taken = {n.id for n in formula.nodes() if isinstance(n, ast.Name)} | {
            v.name for v in self.variables
        }

    def _new(self, name: str, dtypes: Sequence[Dtype], is_list: bool = False) -> Variable:
        self.variables.append(Variable(len(self.variables), name, tuple(dtypes), is_list))
        return self.variables[-1]

    def _fresh_name(self, wanted: str) -> str:
        name = next(n for n in (wanted, *(f"{wanted}{at}" for at in range(2, 10_000))) if n not in self.taken)
        self.taken.add(name)
        return name

    def _variable(self, name: str) -> Variable | None:
        return None if name in self.unstored or name in self.plain else self.stored.get(name)

    def _writable(self) -> set[str]:
        return {name for name in self.stored if (found := self._variable(name)) and found.is_writable}

    def _store(self, name: str, variable: Variable) -> None:
        self.stored[name] = variable
        self.ended.discard(name)

    # Statements between loops

    def _check_reads(self, statements: Sequence[ast.stmt], own: Container[str] = ()) -> None:
        first = read_first(statements)
        for name, node in first.items():
            if name in self.ended and name not in own:
                raise Misuse(
                    node,
                    f"'{name}' has no value after its loop",
                    "assign it before the loop, or append it to a list",
                )
        for name, node in (item for each in statements for item in reads(each, of_values=True).items()):
            if name in first and name not in own and (found := self._variable(name)) and found.is_list:
                raise Misuse(node, f"this use of the list '{name}' is not supported", _LIST_USES)

    def _is_plain(self, statement: ast.stmt) -> bool:
        """What follows from an optional tensor is too, since it may be a number on some path."""
        if _defines_helper(statement):
            self.builder.helpers |= dict.fromkeys(assigned([statement]), reads(statement))
            return True
        values = self.builder.with_helpers(reads(statement, of_values=True))
        partly = assigned([statement]) if isinstance(statement, ast.If | ast.For | ast.While) else []
        tensors = [found for name in (*values, *partly) if (found := self._variable(name))]
        if self.unstored & {*reads(statement), *values, *partly}:
            return False
        return not tensors or (
            any(v.is_optional for v in tensors) and not any(v.is_writable for v in tensors)
        )

    def _add(self, statement: ast.stmt, has_later_steps: bool = True) -> None:
        self._check_reads([statement])
        asks_only = not any(name in self.unstored or self._variable(name) for name in reads(statement, True))
        if has_later_steps and asks_only and self.unstored & reads(statement).keys():
            self._flush()  # a size of a tensor, which later parts can work out only if that is stored
        names, is_plain = rebound([statement], self._writable()), self._is_plain(statement)
        self.pending.append((statement, is_plain))
        self.unstored = self.unstored - {*names} if is_plain else self.unstored | {*names}
        self.plain = self.plain | {*names} if is_plain else self.plain - {*names}
        self.ended -= {*names}
        self.empty_lists -= reads(statement).keys() | {*names}
        if isinstance(statement, ast.Assign) and not statement.targets[1:]:
            self.empty_lists |= _emptied(statement.targets[0], statement.value)

    def _flush(self, also: Sequence[str] = ()) -> None:
        """Ends a step, which stores the tensors that are read later, and `also` these."""
        live = self.builder.with_helpers(read_first(self.later))
        names = list(dict.fromkeys([*(name for name in live if name in self.unstored), *also]))
        statements = [statement for statement, _ in self.pending]
        checks = any(isinstance(node, ast.Assert | ast.Raise) for node in own_nodes(statements))
        plain = [statement for statement, is_plain in self.pending if is_plain]
        outputs: tuple[Variable, ...] = ()
        if names or checks or plain != statements:
            like = (self.later or statements)[0]
            part, inputs, _ = self.builder.build(
                statements, named_results(names, like), self.stored, plain=plain if self.later else None
            )
            outputs = tuple(self._new(name, result_dtypes(part, at)) for at, name in enumerate(names))
            self.steps.append(Run(part, inputs, outputs))
            if self.later:
                earlier = self.stored_names.get(place_of(like), ())
                self.stored_names[place_of(like)] = (*earlier, *names, *_written(part))
        for statement in plain:
            asked = {} if _defines_helper(statement) else self.builder.with_helpers(read_first([statement]))
            tensors = {name: self.stored[name] for name in asked if name in self.stored}
            self.builder.prelude.append(Repeated(statement, tensors))
            for name in assigned([statement]):
                self.stored.pop(name, None)
        self.pending, self.unstored, self.plain = [], set(), set()
        for variable in outputs:
            self._store(variable.name, variable)

    # Lists

    def _is_list(self, expression: ast.expr) -> bool:
        match expression:
            case ast.Name(name):
                return bool((found := self._variable(name)) and found.is_list)
            case ast.ListComp(_, [clause, *_]) | ast.GeneratorExp(_, [clause, *_]):
                return zipped(clause.target, clause.iter, self._is_list) is not None
            case ast.Call(ast.Name("list" | "tuple"), [inner], []):
                return self._is_list(inner)
        return False

    def _for_each(
        self, head: Zip, body: Sequence[ast.stmt], results: dict[str, ast.expr]
    ) -> tuple[Variable, ...]:
        items = {name: self._list(source) for name, source in head.items.items()}
        self._flush()
        self._check_reads([*body, *(placed(ast.Expr(value), value) for value in results.values())], items)
        part, inputs, _ = self.builder.build(body, results, self.stored, items)
        outputs = tuple(self._new(name, result_dtypes(part, at), True) for at, name in enumerate(results))
        self.steps.append(ForEach(part, inputs, outputs, head.is_strict))
        return outputs

    def _list(self, expression: ast.expr, name: str = "items") -> Variable:
        if isinstance(expression, ast.Name):
            return self.stored[expression.id]
        if isinstance(expression, ast.Call):
            return self._list(expression.args[0], name)
        assert isinstance(expression, ast.ListComp | ast.GeneratorExp)
        clause, *others = expression.generators
        if others or clause.ifs or clause.is_async:
            message = "a comprehension over lists of tensors has one 'for', and no 'if'"
            raise Misuse(expression, message, "choose with where(), or with 'a if flag else b'")
        head = zipped(clause.target, clause.iter, self._is_list)
        assert head
        self.stored_items.add(place_of(expression.elt))
        return self._for_each(head, [], {name: expression.elt})[0]

    def _stacked(self, items: Variable, like: ast.expr, broadcasts: bool) -> str:
        """The items are computed straight into the stack, so those that must stay apart are copied."""
        is_stacked = any(isinstance(step, Stack) and step.items is items for step in self.steps)
        returned = [value for value in self._returned() if isinstance(value, ast.Name)]
        if (
            items in self.builder.arguments
            or is_stacked
            or any(self.stored.get(n.id) is items for n in returned)
        ):
            source = self._fresh_name("items")
            self.stored[source] = items
            copies = parsed(f"[item.clone() for item in {source}]", like)
            assert isinstance(copies, ast.Expr)
            items = self._list(copies.value)
            self.stored_items.discard(place_of(like))
        self._flush()
        name = self._fresh_name("stacked")
        is_mixed = HALVES.issubset(items.dtypes)
        self._store(
            name, self._new(name, tuple(in_order(frozenset([*items.dtypes, *[Dtype.FLOAT32] * is_mixed]))))
        )
        self.steps.append(Stack(items, self.stored[name], broadcasts))
        return name

    def _total(self, items: Variable, like: ast.expr) -> ast.expr:
        """In the dtype that Python's sum() has, which starts from 0."""
        name = self._stacked(items, like, broadcasts=True)
        is_float = FLOATS.issuperset(items.dtypes)
        total = parsed(f"{name}.sum(0)" if is_float else f"{name}.sum(0, dtype=({name} + 0).dtype)", like)
        assert isinstance(total, ast.Expr)
        return total.value

    def _hoisted(self, node: ast.AST) -> ast.AST:
        """With a stored tensor in place of each stack or sum of a list."""
        match node:
            case ast.Call(ast.Name("sum"), [items], []) if self._is_list(items):
                return self._total(self._list(items, "terms"), node)
            case ast.Call(callee, [items, *rest], named) if ast.unparse(callee) in (
                "stack",
                "torch.stack",
            ) and self._is_list(items):
                stacked: ast.expr = name_at(self._stacked(self._list(items), node, broadcasts=False), node)
                dims = [*rest, *(keyword.value for keyword in named)]
                if dims[1:] or any(keyword.arg != "dim" for keyword in named):
                    raise Misuse(node, "stack() takes a list and a 'dim'", "call it as in PyTorch")
                moved = ast.Call(ast.Attribute(stacked, "movedim", ast.Load()), [ast.Constant(0), *dims], [])
                return placed(moved, node) if dims else stacked
            case _ if isinstance(node, _CONDITIONAL):
                return node
        node = copy.copy(node)
        for name, value in ast.iter_fields(node):
            if isinstance(value, ast.AST):
                setattr(node, name, self._hoisted(value))
            elif isinstance(value, list):
                setattr(
                    node, name, [self._hoisted(each) if isinstance(each, ast.AST) else each for each in value]
                )
        return node

    def _loop_over_lists(self, loop: ast.For, head: Zip) -> None:
        require_plain_loop(loop)
        writable = self._writable()
        outer = (
            ({*self.stored, *self.unstored, *self.plain} | self._prelude_names()) - writable - {*head.items}
        )
        body, gathered = list(loop.body), {}
        for at, statement in enumerate(loop.body):
            if (found := gathering(statement, loop.body, outer)) and (
                not found.appends or found.name in self.empty_lists
            ):
                name = self._fresh_name("item" if found.appends else "term")
                body[at], gathered[name] = assignment(name, found.value), (found, statement)
                self.stored_items.add(place_of(found.value))
        own = rebound(body, writable)
        for name, node in read_first(body).items():
            if name in own and name not in head.items:
                message = f"'{name}' would pass from one item of the lists to the next"
                raise Misuse(node, message, "collect the items' values in a list, and stack or sum that")
        results: dict[str, ast.expr] = {
            name: name_at(name, each.value) for name, (each, _) in gathered.items()
        }
        outputs = self._for_each(head, body, results)
        step = self.steps[-1]
        assert isinstance(step, ForEach)
        self.stored_by_turns[place_of(loop)] = _written(step.part)
        self.ended |= {*own, *head.items}
        for (found, _), items in zip(gathered.values(), outputs, strict=True):
            if found.appends:
                self._store(found.name, items)
                self.empty_lists.discard(found.name)
        totals = [
            (statement, self._total(items, found.value))
            for (found, statement), items in zip(gathered.values(), outputs, strict=True)
            if not found.appends
        ]
        for statement, total in totals:
            statement = copy.deepcopy(statement)
            if isinstance(statement, ast.AugAssign):
                statement.value = total
            else:
                assert isinstance(statement, ast.Assign) and isinstance(statement.value, ast.BinOp)
                statement.value.right = total
            self._add(statement)

    def _prelude_names(self) -> set[str]:
        return {*assigned(each.statement for each in self.builder.prelude)}

    # Counted loops

    def _counted_loop(self, loop: ast.For) -> None:
        require_plain_loop(loop)
        writable = self._writable()
        known = {
            *self.stored,
            *self.unstored,
            *self.plain,
            *self._prelude_names(),
            *(v.name for v in self.builder.arguments),
        }
        own = rebound(loop.body, writable)
        live = self.builder.with_helpers(read_first(loop.body) | read_first(self.later[1:]))
        carried = [name for name in own if name in live and name in known - self.ended]
        self._check_reads([loop], [*assigned([loop.target]), *(name for name in own if name not in carried)])
        self.later = [*self.later, *(placed(ast.Expr(name_at(name, loop)), loop) for name in carried)]
        self._flush([name for name in carried if not self._variable(name)])
        if lists := [name for name in carried if self.stored[name].is_list]:
            raise Misuse(loop, f"the list '{lists[0]}' cannot change in a counted loop", _LIST_USES)
        turns = placed(ast.Call(ast.Name("len", ast.Load()), [loop.iter], []), loop.iter)
        count = self.builder.counter(turns, self.stored)

        state, number = (
            {name: replace(self.stored[name], is_writable=False) for name in carried},
            self.builder.count,
        )
        while True:  # until the state has every dtype that a turn can give it
            self.builder.count = number
            part, inputs, positions = self.builder.build(
                loop.body, named_results(carried, loop), self.stored, state
            )
            dtypes = {
                name: frozenset([*state[name].dtypes, *result_dtypes(part, at)])
                for at, name in enumerate(carried)
            }
            if all(dtypes[name] == {*state[name].dtypes} for name in carried):
                break
            state = {name: replace(state[name], dtypes=tuple(in_order(dtypes[name]))) for name in carried}
        outputs = tuple(self._new(name, state[name].dtypes) for name in carried)
        inputs = tuple(self.variables[variable.number] for variable in inputs)
        counting = Run(count.part, count.inputs, ())
        self.steps.append(Repeat(part, inputs, outputs, tuple(positions[name] for name in carried), counting))
        self.ended |= {*own, *assigned([loop.target])}
        for variable in outputs:
            self._store(variable.name, variable)
        self.carried[loop] = carried
        self.stored_by_turns[place_of(loop)] = (*carried, *_written(part))

    # The whole formula

    def _returned(self) -> list[ast.expr]:
        last, returns = self.formula.body[-1], self.spec.schema.returns
        value = (
            last.value if isinstance(last, ast.Return) or (isinstance(last, ast.Expr) and returns) else None
        )
        return (
            [] if value is None else value.elts if isinstance(value, ast.Tuple) and returns[1:] else [value]
        )

    def _results(self) -> list[Variable]:
        values, returns = self._returned(), self.spec.schema.returns
        if len(values) != len(returns):
            message = f"the formula returns {len(values)} value(s), and the schema {len(returns)}"
            raise Misuse(self.formula.body[-1], message, "end it with 'return ...', and make the two agree")
        lists: dict[int, Variable] = {}
        for at, (value, result) in enumerate(zip(values, returns, strict=True)):
            if result.is_list != self._is_list(value):
                hint = "build a list by going through a list argument, as in [x * 2 for x in xs]"
                raise Misuse(
                    value, f"the schema's result is a Tensor{'[]' * result.is_list}, and this is not", hint
                )
            if result.is_list:
                lists[at] = self._list(value, result.name or "results")
                if lists[at] in (*self.builder.arguments, *list(lists.values())[:-1]):
                    raise Misuse(
                        value, "a list that is returned must be a new one", "write [x.clone() for x in ...]"
                    )
        hoisted = {at: self._hoisted(value) for at, value in enumerate(values) if at not in lists}
        names = {}
        for at, node in hoisted.items():
            assert isinstance(node, ast.expr)
            value = node
            if (
                isinstance(value, ast.Name)
                and (found := self._variable(value.id))
                and found not in self.builder.arguments
            ):
                self._check_reads([placed(ast.Expr(value), value)])
                lists[at] = found
            else:
                names[at] = self._fresh_name(returns[at].name or "result")
                self._add(assignment(names[at], value), has_later_steps=False)
        self.later = []
        self._flush([*names.values()])
        return [lists.get(at) or self.stored[names[at]] for at in range(len(returns))]

    def _starts_a_step(self, statement: ast.stmt) -> bool:
        lists = {name for name, variable in self.stored.items() if variable.is_list}
        return place_of(statement) in self.counted or not lists.isdisjoint(reads(statement, of_values=True))

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.For(target, source) if head := zipped(target, source, self._is_list):
                self._loop_over_lists(statement, head)
            case ast.For() if place_of(statement) in self.counted:
                self._counted_loop(statement)
            case ast.Assign([ast.Name(name)], value) if self._is_list(value):
                if isinstance(value, ast.GeneratorExp):
                    raise Misuse(value, "a generator over lists of tensors cannot be named", "use [...]")
                items = self._list(value, name)
                self._flush()
                self._store(name, items)
            case _:
                for jump in jumps([statement]):
                    message = "with lists of tensors or a counted loop, only the last line can return"
                    raise Misuse(jump, message, "assign to a name, and return that")
                is_simple = isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr)
                hoisted = self._hoisted(statement) if is_simple else statement
                assert isinstance(hoisted, ast.stmt)
                self._add(hoisted, any(map(self._starts_a_step, self.later[1:])))

    def split(self) -> Composite:
        body = self.formula.body
        if self.spec.checks or self.spec.shapes:
            part, inputs, _ = self.builder.build([], {}, self.stored, is_whole=True)
            self.steps.append(Run(part, inputs, ()))
        ends_in_return = isinstance(body[-1], ast.Return) or bool(self._returned())
        for at, statement in enumerate(body[: len(body) - ends_in_return]):
            self.later = body[at:]
            self._statement(statement)
        self.later = body[-1:] * ends_in_return
        results = self._results()
        arguments = self.spec.schema.arguments
        is_alone = len(self.carried) == 1 and not any(a.alias or a.is_tensor_list for a in arguments)
        return Composite(
            tuple(self.variables),
            tuple(self.steps),
            tuple(results),
            frozenset(self.stored_items),
            self.stored_names,
            self.stored_by_turns,
            one_turn(self.spec, self.formula, *next(iter(self.carried.items()))) if is_alone else None,
        )

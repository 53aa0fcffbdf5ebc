"""Making an ordinary operator of some of a formula's statements."""

import ast
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from opgen.dtypes import Dtype, in_order
from opgen.frontend.aliases import Storage, View
from opgen.frontend.composite.names import Reads, assigned, read_first, reads
from opgen.frontend.composite.syntax import Misuse, name_at, parsed, placed
from opgen.frontend.dimensions import fitting_arguments
from opgen.frontend.objects import MutableList, as_number
from opgen.frontend.paths import Path, explore, main_tensors
from opgen.frontend.syntax import Formula, parse_formula
from opgen.frontend.writes import may_lie_in_written_argument
from opgen.ir.composite import Variable
from opgen.ir.graph import Node
from opgen.ir.operator import Operator
from opgen.ir.slots import Slots
from opgen.spec.model import Spec, TestOptions
from opgen.spec.names import fault_in_name
from opgen.spec.schema import Argument, ArgumentType, Return, Schema
from opgen.spec.source import Problem, SpecError, Text

Analyse = Callable[[Spec, Formula], Operator]
Bindings = Mapping[str, Variable]


class Repeated(NamedTuple):
    """A statement on plain values, which each later part runs again."""

    statement: ast.stmt
    tensors: Bindings  # those whose shapes or dtypes it asks for


class Built(NamedTuple):
    part: Operator
    inputs: tuple[Variable, ...]
    positions: dict[str, int]  # of the arguments that the statements' names stand for


def _state(value: object) -> object:
    """What a write to a value would change."""
    if isinstance(value, Storage | View):
        return value.storage.node, len(value.storage.pending)
    items = value.items if isinstance(value, MutableList) else value
    return [*map(_state, items)] if isinstance(items, list | tuple) else id(value)


@dataclass
class _Signature:
    """A part's arguments, and the statements that give them the names which the formula uses."""

    taken: set[str]
    arguments: list[Argument] = field(default_factory=list)
    inputs: list[Variable] = field(default_factory=list)
    dtypes: dict[str, tuple[Dtype, ...]] = field(default_factory=dict)
    body: list[ast.stmt] = field(default_factory=list)
    positions: dict[str, int] = field(default_factory=dict)

    def add(self, wanted: str, variable: Variable, is_item: bool = False) -> int:
        name = "value" if fault_in_name(wanted) else wanted
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        alias = f"a{len(self.arguments)}" * variable.is_writable
        if variable.is_list and not is_item:
            self.arguments.append(Argument(name, ArgumentType.INT, brackets="[]"))
        else:
            self.arguments.append(Argument(name, ArgumentType.TENSOR, variable.is_optional, alias=alias))
            self.dtypes[name] = variable.dtypes
        self.inputs.append(variable)
        return len(self.inputs) - 1

    def bind(self, name: str, variable: Variable, like: ast.AST, is_own: bool = False) -> None:
        """Items and a loop's state have arguments of their own."""
        shared = (at for at, each in enumerate(self.inputs) if each is variable and not is_own)
        at = next(shared, None)
        at = self.add(name, variable, is_own) if at is None else at
        if self.arguments[at].name != name:
            self.body.append(parsed(f"{name} = {self.arguments[at].name}", like))
        self.positions[name] = at


@dataclass
class PartBuilder:
    spec: Spec
    formula: Formula
    arguments: Sequence[Variable]
    analyse: Analyse
    prelude: list[Repeated] = field(default_factory=list)
    helpers: dict[str, Reads] = field(default_factory=dict)  # what each reads when it is called
    count: int = 0

    def with_helpers(self, names: Reads) -> Reads:
        found, pending = dict(names), list(names)
        for name in pending:
            new = {inner: node for inner, node in self.helpers.get(name, {}).items() if inner not in found}
            found |= new
            pending += new
        return found

    def _dimensions(self) -> set[str]:
        sizes = (
            parse_formula(Text(t.value.lstrip("* "), t.span))
            for each in self.spec.shapes.values()
            for t in each
        )
        names = {name for size in sizes for statement in size.body for name in reads(statement)}
        return names - {argument.name for argument in self.spec.schema.arguments}

    def _signature(
        self, statements: Sequence[ast.stmt], bindings: Bindings, own: Bindings, is_whole: bool
    ) -> _Signature:
        """`is_whole` gives it all the operator's arguments, under their own names."""
        declared = list(zip(self.spec.schema.arguments, self.arguments, strict=True))
        used = self.with_helpers(read_first(statements))
        shared = {name: bindings[name] for name in used if name in bindings and name not in own}
        earlier = [each.statement for each in self.prelude]
        tensors = {
            *shared.values(),
            *own.values(),
            *(v for each in self.prelude for v in each.tensors.values()),
        }
        shaped = {variable for argument, variable in declared if argument.name in self.spec.shapes}
        needs_shapes = bool(shaped & tensors or self._dimensions() & {*used, *read_first(earlier)})
        # A part with no tensor at all would be a generator.
        first = [variable for argument, variable in declared if argument.is_tensor and not argument.optional]
        kept = {*(shaped if needs_shapes else ()), *first[: all(v.is_optional for v in tensors)]}

        plain = [argument.name for argument, variable in declared if not variable.dtypes]
        signature = _Signature({*plain, *self._dimensions()})
        for argument, variable in declared:
            if variable in kept or (is_whole and variable.dtypes):
                signature.add(argument.name, variable)
        signature.taken |= {*assigned(earlier)}
        for statement, asked in self.prelude:
            for name, variable in asked.items():
                signature.bind(name, variable, statement)
            signature.body.append(statement)
        like = self.formula.body[0]
        for name, variable in shared.items():
            signature.bind(name, variable, like)
        for name, variable in own.items():
            signature.bind(name, variable, like, is_own=True)
        for argument, variable in declared:
            if not variable.dtypes:
                signature.arguments.append(replace(argument, default=None, keyword_only=False))
                signature.inputs.append(variable)
        signature.body += statements
        return signature

    def _spec(self, signature: _Signature, results: Sequence[str], is_per_item: bool) -> Spec:
        spec, names = self.spec, [argument.name for argument in signature.arguments]
        pairs = dict(zip(names, signature.inputs, strict=True))
        # What all items share may be wider than they are, so it gets kernels for each of its dtypes.
        own = {
            name: dtypes
            for name, dtypes in signature.dtypes.items()
            if {*dtypes} != {*spec.dtypes}
            or pairs[name].name in spec.arg_dtypes
            or (is_per_item and not pairs[name].is_list and pairs[name] not in self.arguments)
        }
        own |= {
            name: dtypes
            for name, dtypes in spec.arg_dtypes.items()
            if name in names and name not in signature.dtypes and not pairs[name].dtypes
        }
        given = {
            name for name, variable in pairs.items() if variable in self.arguments and variable.name == name
        }
        given -= {name for name in signature.dtypes if pairs[name].is_list}
        tensors = {variable.name for variable in self.arguments if variable.dtypes}
        has_shapes = given >= spec.shapes.keys()
        lacking = (tensors - given) | (set() if has_shapes else self._dimensions())
        checks = [
            check
            for check in spec.checks
            if not any(lacking & reads(each).keys() for each in parse_formula(check).body)
        ]
        returns = tuple(Return("" if fault_in_name(name) else name) for name in results)
        schema = Schema(
            f"_{spec.name}_part{self.count}", tuple(signature.arguments), returns, spec.schema.text
        )
        writes = any(argument.alias for argument in spec.schema.arguments)
        return Spec(
            schema,
            spec.dtypes,
            Text("\n".join(map(ast.unparse, signature.body)), spec.compute.span),
            arg_dtypes=own,
            checks=tuple(checks),
            differentiable=spec.differentiable and not writes,
            precision=spec.precision,
            test=TestOptions(),
            shapes=spec.shapes if has_shapes else {},
            styles=spec.styles,
        )

    def _written(
        self, spec: Spec, formula: Formula, results: Sequence[ast.expr], plain: Container[ast.stmt] | None
    ) -> set[int]:
        """Those of the writable arguments that it does write. It must not change what later parts repeat."""
        written: set[int] = set()
        repeated = [each.statement for each in self.prelude]

        def read(path: Path) -> tuple[Node, ...]:
            reader, scope, names, returned = path.reader(formula), path.arguments(), set[str](), None
            for statement in formula.body:
                is_repeated = statement in repeated or statement in (plain or ())
                names = names | {*assigned([statement])} if is_repeated else names - {*assigned([statement])}
                before = {} if is_repeated or plain is None else {n: _state(scope.get(n)) for n in names}
                returned = reader.run([statement], scope)
                for name in (name for name, state in before.items() if _state(scope.get(name)) != state):
                    message = f"'{name}' is made before a step of this operator, and cannot be changed in it"
                    raise Misuse(statement, message, "compute a new value, as in x = x + y")
            written.update(path.context.written)
            values = returned.value if returned and isinstance(returned.value, tuple) else ()
            for value, result in zip(values, results, strict=False):
                if may_lie_in_written_argument(value):
                    message = "this value is stored as a copy, but may share memory with a written argument"
                    raise Misuse(result, message, "add .clone(), or use the argument itself")
            return ()

        explore(spec, frozenset(spec.dtypes), Slots(fitting_arguments(spec)), [], read)
        return written

    def _explained(self, problem: Problem, signature: _Signature) -> Problem:
        """To a part, a stored value is an argument."""
        for argument, variable in zip(signature.arguments, signature.inputs, strict=True):
            if f"writes '{argument.name}'" in problem.message and variable not in self.arguments:
                message = (
                    f"'{argument.name}' is stored between the steps of this operator, and cannot be written"
                )
                return Problem(problem.span, message, "compute a new value, as in x = x + y")
        return problem

    def build(
        self,
        statements: Sequence[ast.stmt],
        results: Mapping[str, ast.expr],
        bindings: Bindings,
        own: Bindings | None = None,
        is_whole: bool = False,
        plain: Container[ast.stmt] | None = (),
    ) -> Built:
        """`own` has the lists whose items it takes, or the state of a loop.

        `plain` are those of the statements that later parts will repeat, or None if there are no such parts.
        """
        values = [*results.values()]
        like = (values or statements or self.formula.body)[0]
        end: ast.stmt = ast.Return(ast.Tuple(values, ast.Load())) if values else ast.Pass()
        signature = self._signature([*statements, placed(end, like)], bindings, own or {}, is_whole)
        spec = self._spec(signature, [*results], any(each.is_list for each in (own or {}).values()))
        formula = Formula(self.formula.text, signature.body)
        written = self._written(spec, formula, values, plain)
        arguments = (a if at in written else replace(a, alias="") for at, a in enumerate(signature.arguments))
        spec = replace(spec, schema=replace(spec.schema, arguments=tuple(arguments)))
        try:
            part = self.analyse(spec, formula)
        except SpecError as error:
            raise SpecError(*(self._explained(each, signature) for each in error.problems)) from None
        self.count += 1
        return Built(part, tuple(signature.inputs), signature.positions)

    def counter(self, turns: ast.expr, bindings: Bindings) -> Built:
        """A part whose result is a number, which the host works out."""
        signature = self._signature([placed(ast.Return(turns), turns)], bindings, {}, False)
        spec, formula = self._spec(signature, [], False), Formula(self.formula.text, signature.body)
        problems: list[Problem] = []

        def read(path: Path) -> tuple[Node, ...]:
            returned = path.reader(formula).run(formula.body, path.arguments())
            return (as_number(returned.value),) if returned and not problems else ()

        slots = Slots(fitting_arguments(spec))
        branches = tuple(branch for branch, _ in explore(spec, frozenset(spec.dtypes), slots, problems, read))
        if problems:
            raise SpecError(*problems)
        self.count += 1
        part = Operator(spec.name, spec, spec.schema.arguments, main_tensors(spec), branches, None, slots)
        return Built(part, tuple(signature.inputs), signature.positions)


def named_results(names: Sequence[str], like: ast.AST) -> dict[str, ast.expr]:
    return {name: name_at(name, like) for name in names}


def result_dtypes(part: Operator, index: int) -> tuple[Dtype, ...]:
    """Those that the result has when the tensors have listed ones."""
    rules = [branch.results[index].dtype for branch in part.branches if branch.results]
    listed = {*part.spec.dtypes}.union(*part.spec.arg_dtypes.values())
    found: set[Dtype] = set()
    for rule in rules:
        found |= (rule.possible & listed if rule.arguments else frozenset()) or rule.possible
        if rule.op == "floating" and rule.items[0].dtype.possible & listed - rule.possible:
            found.add(Dtype.FLOAT32)
    return tuple(in_order(frozenset(found)))

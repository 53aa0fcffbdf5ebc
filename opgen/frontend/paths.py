"""Reading a spec's formula once for each path through its host-decided branches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

from opgen.dtypes import FLOAT8S, FLOATS, Dtype
from opgen.errors import FormulaFault
from opgen.frontend.aliases import ArgumentTensor
from opgen.frontend.context import Context, Refusal, Undecided
from opgen.frontend.dimensions import parse_sizes, read_shape, read_shapes
from opgen.frontend.float8 import decided_float8
from opgen.frontend.interpreter import Interpreter
from opgen.frontend.objects import (
    BROKEN,
    Device,
    FloatList,
    IntegerList,
    OptionalArgument,
    Scope,
    TextArgument,
    as_node,
    as_tensor,
)
from opgen.frontend.sequences import frozen
from opgen.frontend.syntax import Formula
from opgen.frontend.writes import is_written_argument, may_lie_in_written_argument
from opgen.ir import graph
from opgen.ir.dtype_rules import (
    BOOL,
    PYTHON_FLOAT,
    PYTHON_INT,
    DtypeRule,
    Promoter,
    Typed,
    fixed,
    listed_or_default,
)
from opgen.ir.dtype_rules import of_argument as dtype_of_argument
from opgen.ir.graph import Node, Query, Role
from opgen.ir.operator import Branch
from opgen.ir.slots import Slots
from opgen.spec.model import Spec
from opgen.spec.schema import Argument, ArgumentType
from opgen.spec.source import Problem, SpecError

MAX_BRANCHES = 64
NUMBER_DTYPES = {
    ArgumentType.FLOAT: PYTHON_FLOAT,
    ArgumentType.INT: PYTHON_INT,
    ArgumentType.SYMINT: PYTHON_INT,
    ArgumentType.BOOL: BOOL,
}


def number_argument(position: int, argument: Argument) -> Node:
    """A Scalar's dtype is known only at the call."""
    any_number = dtype_of_argument(position, {Dtype.BOOL, Dtype.INT64, *FLOATS})
    return graph.query(Query("number", position), NUMBER_DTYPES.get(argument.type, any_number))


def main_tensors(spec: Spec) -> tuple[int, ...]:
    arguments = enumerate(spec.schema.arguments)
    return tuple(
        at for at, argument in arguments if argument.is_tensor and argument.name not in spec.arg_dtypes
    )


def is_generator(spec: Spec) -> bool:
    """Whether its `dtypes` speak of its output."""
    has_tensors = any(argument.is_tensor for argument in spec.schema.arguments)
    return not main_tensors(spec) and (spec.shape is not None or not has_tensors)


@dataclass
class Path:
    """One reading of a spec's formulas, under one set of decisions."""

    spec: Spec
    context: Context
    problems: list[Problem]
    steps: Iterator[int]

    def reader(self, formula: Formula) -> Interpreter:
        return Interpreter(formula, self.context, self.problems, self.steps)

    def arguments(self) -> Scope:
        """With the named dimensions."""
        return {**self._dimensions, **self._own_arguments()}

    def _own_arguments(self) -> Scope:
        return {a.name: self._argument(at, a) for at, a in enumerate(self.spec.schema.arguments)}

    def _is_given(self, position: int) -> bool:
        is_optional = self.spec.schema.arguments[position].optional
        return not is_optional or self.context.decide(graph.presence(position))

    @cached_property
    def _dimensions(self) -> Scope:
        scope, reader = self._own_arguments(), self.reader(Formula(self.spec.compute, []))
        patterns = {name: parse_sizes(texts) for name, texts in self.spec.shapes.items()}
        read_shapes(reader, self.spec, patterns, scope)
        return scope

    @cached_property
    def _frame(self) -> int:
        """The slot of the output's shape."""
        if self.spec.shape is not None:
            reader = self.reader(Formula(self.spec.compute, []))
            return read_shape(reader, parse_sizes(self.spec.shape), self.arguments())
        arguments = enumerate(self.spec.schema.arguments)
        return self.context.slots.shape(at for at, a in arguments if a.is_tensor and self._is_given(at))

    def _given_dtype(self, position: int) -> DtypeRule:
        listed = self.spec.arg_dtypes.get(self.spec.schema.arguments[position].name, self.spec.dtypes)
        stored = decided_float8(self.context, position, listed)
        return stored or dtype_of_argument(position, frozenset(listed) - FLOAT8S)

    def _main_dtype(self, position: int) -> DtypeRule:
        """Where one main tensor is a float8, the host demands that all are."""
        if not FLOAT8S.isdisjoint(self.spec.dtypes):
            first = next(filter(self._is_given, main_tensors(self.spec)), position)
            if stored := decided_float8(self.context, first, self.spec.dtypes):
                return stored
        return self.context.promoter.of_main_tensor(position)

    def tensor(self, position: int) -> Node:
        has_own = self.spec.schema.arguments[position].name in self.spec.arg_dtypes
        return graph.tensor(position, self._given_dtype(position) if has_own else self._main_dtype(position))

    def _argument(self, position: int, argument: Argument) -> object:
        value: object
        if argument.is_tensor:
            value = ArgumentTensor(
                self.tensor(position), self.context, position, argument.name, bool(argument.alias)
            )
        elif argument.is_list and argument.type is ArgumentType.FLOAT:
            value = FloatList(
                graph.rank(position),
                lambda at: graph.query(Query("item", position, operand=at), PYTHON_FLOAT),
            )
        elif argument.is_list:
            return IntegerList(position, argument.optional, python_type=None)
        elif argument.type is ArgumentType.DEVICE:
            return Device()
        elif argument.type is ArgumentType.DTYPE:
            value = self._given_dtype(position)
        elif argument.type is ArgumentType.STR:
            value = TextArgument(position)
        else:
            value = number_argument(position, argument)
        return OptionalArgument(position, value) if argument.optional else value

    def results(self, formula: Formula) -> tuple[Node, ...]:
        """Empty if the formula has a fault."""
        reader, scope = self.reader(formula), self.arguments()
        if self.spec.shape is not None or any(argument.is_tensor for argument in self.spec.schema.arguments):
            self.context.frame = lambda: self._frame
        written = [value for value in scope.values() if is_written_argument(value)]
        returned = reader.run(formula.body, scope)
        value = returned.value if returned else None
        if value is BROKEN or (value is None and self.problems):
            return ()
        try:
            results = (*self._made_tensors(frozen(value)), *map(as_node, written))
            self._check_frame(results)
            return results
        except FormulaFault as fault:
            where = returned.statement if returned else formula.body[-1] if formula.body else None
            span = formula.span(where) if where else formula.text.span
            self.problems.append(Problem(span, fault.message, fault.hint))
            return ()

    def _made_tensors(self, value: object) -> list[Node]:
        schema = self.spec.schema
        if not schema.returns and may_lie_in_written_argument(value):
            return []  # a last line that writes
        values = value if isinstance(value, tuple) else () if value is None else (value,)
        if len(values) != len(schema.returns):
            raise FormulaFault(
                f"the formula returns {len(values)} value(s), and the schema {len(schema.returns)}",
                "make the two agree" if values else "end the formula with 'return ...'",
            )
        for item, result in zip(values, schema.returns, strict=True):
            is_marked = (
                isinstance(item, ArgumentTensor) and schema.arguments[item.position].alias == result.alias
            )
            if result.alias and not is_marked:
                raise FormulaFault(f"this must return the argument marked ({result.alias}!)", "use copy_()")
        return [
            self._made(item) for item, result in zip(values, schema.returns, strict=True) if not result.alias
        ]

    def _made(self, value: object) -> Node:
        if self.spec.shape is None:
            node = as_tensor(value)  # a join's gradient needs no copy
            return self._in_generators_dtype(
                node if self.context.is_differentiated else self.context.to_store(node)
            )
        node = as_node(value)
        if main_tensors(self.spec):
            return graph.converted(Role.COPY, node, Typed(node.dtype, frozenset([self._frame])))
        return self._in_generators_dtype(node, frozenset([self._frame]))

    def _in_generators_dtype(self, value: Node, shape: frozenset[int] = frozenset()) -> Node:
        if not is_generator(self.spec):
            return value
        computed = [dtype for dtype in self.spec.dtypes if not dtype.is_float8]
        if value.dtype.possible <= frozenset(self.spec.dtypes):
            dtype = value.dtype
        elif computed and not value.dtype.is_float8:
            dtype = listed_or_default(value.dtype, computed)
        else:
            dtype = fixed(Dtype.FLOAT32 if Dtype.FLOAT32 in computed else self.spec.dtypes[0])
        for at, argument in enumerate(self.spec.schema.arguments):
            if argument.type is ArgumentType.DTYPE:
                dtype = self._given_dtype(at) if self._is_given(at) else dtype
                break
        return graph.converted(
            Role.COPY, value, Typed(value.dtype if value.dtype.base is dtype.base else dtype, shape)
        )

    def _check_frame(self, results: tuple[Node, ...]) -> None:
        if self.spec.shape is None and not self.context.uses_frame:
            return
        slots = self.context.slots
        frame = slots.sources([self._frame])
        framed = [result for result in results if frame <= slots.sources(result.tensors)]
        if not framed:
            raise FormulaFault(
                "index() counts in the output, and here that has not the shape of the arguments",
                "give the spec a 'shape', or count with arange(x.size(-1))",
            )
        for result in framed:
            if slots.sources(result.tensors) != frame:
                fits = graph.same_shape(slots.shape(result.tensors), self._frame)
                self.context.check(fits, "the formula's value does not broadcast to the output's shape", True)


def explore(
    spec: Spec,
    listed: frozenset[Dtype],
    slots: Slots,
    problems: list[Problem],
    read: Callable[[Path], tuple[Node, ...]],
) -> list[tuple[Branch, Context]]:
    """Reads the formula once for each way that its conditions can fall."""
    branches: list[tuple[Branch, Context]] = []
    steps, numbers = count(), frozenset(spec.scalar_variant_arguments)
    pending: list[dict[Node, bool]] = [{}]
    while pending:
        decisions = pending.pop()
        if len(branches) + len(pending) >= MAX_BRANCHES:
            message = f"the formula has more than the limit of {MAX_BRANCHES} host-decided paths"
            raise SpecError(Problem(spec.compute.part(0, 1), message, "use where(), or split the operator"))
        given = frozenset(at for at in main_tensors(spec) if decisions.get(graph.presence(at), True))
        context = Context(Promoter(listed - FLOAT8S, given), decisions, slots=slots, given_as_numbers=numbers)
        context.first_bits = len(spec.schema.arguments)
        context.list_arguments = frozenset(at for at, a in enumerate(spec.schema.arguments) if a.is_list)
        context.has_gradients = spec.differentiable and not any(a.alias for a in spec.schema.arguments)
        slots.take_asked()
        conditions = tuple(decisions.items())
        try:
            results = read(Path(spec, context, problems, steps))
        except Undecided as fork:
            pending += [{**decisions, fork.condition: outcome} for outcome in (False, True)]
        except Refusal as refusal:
            context.refused_at = refusal.span
            branches.append((Branch(conditions, refusal=str(refusal) or "refused"), context))
        else:
            requirements, checks = tuple(context.requirements), tuple(context.checks)
            asked, sources = slots.take_asked(), context.sources
            branch = Branch(conditions, results, requirements, checks, "", asked, context.promoter)
            branch = replace(branch, draws=tuple(context.draws))
            branches.append((replace(branch, sources=sources, declared=context.known.declared), context))
    return branches

"""The body that `opgen new --custom` starts with: the instructions that opgen would use for the formula."""

import ast
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import starmap

from opgen.chips import DAV_2201
from opgen.dtypes import FLOATS, Dtype
from opgen.emit.device_text import DeviceText
from opgen.emit.templates import fill
from opgen.emit.wrapping import within_columns
from opgen.frontend.analyse import analyse
from opgen.frontend.syntax import COMPARISONS, OPERATORS
from opgen.graphs import in_dependency_order
from opgen.ir.expressions import ELEMENT_OF, SCALAR_OF, Class, Expr, Field, Scalar, Tensor, Var, negated, test
from opgen.ir.graph import Node, Query, Role
from opgen.ir.instructions import Kind, Op, Rounding
from opgen.ir.kernel import Block, Comment, Compute, Return, Statement, when
from opgen.ir.operator import Branch, Operator
from opgen.ir.program import Assumption, Form
from opgen.ir.routine import Buffer, Move, Routine, Space
from opgen.ir.values import Value
from opgen.memory.allocate import allocate
from opgen.memory.barriers import with_barriers
from opgen.passes.lowering.lower import lower_as
from opgen.schedule.custom import CustomRoutine, Lane, custom_instances, member_name, result_names
from opgen.schedule.formula import FormulaCode, Room
from opgen.schedule.names import OperatorNames
from opgen.schedule.scopes import Locals
from opgen.spec.model import Spec
from opgen.spec.source import SpecError

_CPP_TYPES = {Kind.FLOAT: "float", Kind.INT: "int32_t"}
_TILE, _COUNT = Var("tile", Class("Operands")), Var("count", Scalar.UINT32)
_PYTHON_TYPES = {Kind.FLOAT: "float", Kind.INT: "int", Kind.MASK: "bool"}
_BINARY = {name: op for op, name in OPERATORS.items() if issubclass(op, ast.operator)}
_COMPARED = {name: op for op, name in COMPARISONS.items() if issubclass(op, ast.cmpop)}
_LANE_FUNCTIONS = {
    **{Op.ADD: "add", Op.SUB: "sub", Op.MUL: "mul", Op.DIV: "div", Op.MAX: "maximum", Op.MIN: "minimum"},
    **{Op.EQUAL: "eq", Op.LESS: "lt", Op.LESS_EQUAL: "le", Op.ABS: "abs", Op.SQRT: "sqrt"},
}
_MASK_FUNCTIONS = {Op.AND: "logical_and", Op.OR: "logical_or", Op.NOT: "logical_not"}


class _Unwritable(Exception):
    """The planner's code needs something that a custom body is not given."""


@dataclass
class StarterBody:
    text: str = ""
    scratch: dict[str, str] = field(default_factory=dict)
    scalars: dict[str, str] = field(default_factory=dict)  # each name's expression
    to_do: str = ""  # until which it does not compile


def _applied(name: str, operands: list[ast.expr]) -> ast.expr:
    name = "pow" if name == "whole_power" else name
    if name in _BINARY:
        return ast.BinOp(operands[0], _BINARY[name](), operands[1])
    if name in _COMPARED:
        return ast.Compare(operands[0], [_COMPARED[name]()], operands[1:])
    return ast.Call(ast.Name(name), operands, [])


def _of_node(node: Node, operator: Operator) -> ast.expr:
    if node.role is Role.CONSTANT:
        return ast.Constant(node.detail)
    if node.role is Role.HOST:
        return _applied(node.detail, [_of_node(operand, operator) for operand in node.operands])
    forms = {"number": "{}", "present": "{} is not None", "text_is": "{} == {!r}"}
    if node.detail.what not in forms:
        raise _Unwritable
    text = forms[node.detail.what].format(operator.arguments[node.detail.position].name, node.detail.operand)
    return ast.parse(text, mode="eval").body


def _of_value(value: Value, operator: Operator) -> ast.expr:
    if value.op is Op.CONSTANT:
        return ast.Constant(value.detail)
    if value.op is Op.PARAMETER and value.detail.plane == 0:
        return _of_node(value.detail.node, operator)
    if not (name := (_LANE_FUNCTIONS | (_MASK_FUNCTIONS if value.kind is Kind.MASK else {})).get(value.op)):
        raise _Unwritable
    return _applied(name, [_of_value(operand, operator) for operand in value.operands])


@dataclass
class _Members:
    """What the body is given for one kind of lanes. It adds to the starter what is lacking."""

    operator: Operator
    routine: CustomRoutine
    starter: StarterBody

    def kind_of(self, name: str) -> Kind | None:
        either = Kind.FLOAT if self.routine.program.assumption.floats else Kind.INT
        kinds = {Lane.FLOAT: Kind.FLOAT, Lane.INT: Kind.INT, Lane.EITHER: either, Lane.FLAG: Kind.MASK}
        return next((kinds.get(m.lane, Kind.INT) for m in self.routine.members if m.name == name), None)

    def _unused(self, name: str) -> str:
        return self._unused(name + "_") if self.kind_of(name) else name

    def scratch(self, name: str, kind: str = "float32") -> str:
        self.starter.scratch[self._unused(name)] = kind
        return self._unused(name)

    def scalar(self, expression: ast.expr, kind: Kind) -> Expr:
        if isinstance(expression, ast.Name) and self.kind_of(member_name(expression.id)) is kind:
            return Field(_TILE, Var(member_name(expression.id), SCALAR_OF[kind]))
        text = ast.unparse(expression)
        text = text if isinstance(expression, ast.Compare) else f"{_PYTHON_TYPES[kind]}({text})"
        scalars = self.starter.scalars
        name = next((name for name in scalars if scalars[name] == text), self._unused(f"s{len(scalars)}"))
        scalars[name] = text
        return Field(_TILE, Var(name, SCALAR_OF[kind]))


def _room(name: str, kind: Kind | None) -> Room:
    assert kind
    return Room(Field(_TILE, Var(name, Tensor(ELEMENT_OF[kind]), frozenset([name]))), kind)


class _BodyCode(FormulaCode):
    def __init__(self, routine: Routine, members: _Members) -> None:
        super().__init__(OperatorNames(members.operator), routine, Locals(["tile", "count"]))
        self.members = members
        self.casts: list[Statement] = []
        self.results = {}
        for output, own in zip(routine.outputs, members.routine.outputs, strict=False):
            is_alike = output.result == own.result and output.form == own.form
            if not is_alike or own.form is Form.INT64:
                raise _Unwritable
            self.results[output.registers[0]] = member_name(result_names(self.members.operator)[own.result])

    def room(self, buffer: Buffer) -> Room:
        members = self.members
        if buffer.space is Space.MASK:
            return _room(members.scratch(f"mask{buffer.number}", "mask"), Kind.MASK)
        if buffer.space is not Space.INPUT:
            if name := self.results.get(buffer.number):
                return _room(name, members.kind_of(name))
            return _room(members.scratch(f"t{buffer.number}"), Kind.FLOAT)
        plane = self.routine.planes[buffer.number]
        name = member_name(self.members.operator.arguments[plane.argument].name)
        kind = Kind.FLOAT if plane.form is Form.FLOAT else Kind.INT
        if plane.form is Form.INT64 or (kind is Kind.INT and members.kind_of(name) is not kind):
            raise _Unwritable
        if members.kind_of(name) is kind:
            return _room(name, kind)
        floats, ints = _room(members.scratch(f"{name}_float"), kind), _room(name, Kind.INT)
        self.casts.append(Compute(Move.CAST, floats.tensor, (ints.tensor,), _COUNT, Rounding.NEAREST))
        return floats

    def host_scalar(self, value: Value) -> Expr:
        return self.members.scalar(_of_value(value, self.members.operator), value.kind)

    def count(self, is_reduced: bool = False) -> Expr:
        return _COUNT

    def compare_count(self, is_reduced: bool = False) -> Expr:
        return Field(_TILE, Var("compare_count", Scalar.UINT32))


def _block(branch: Branch, members: _Members) -> Block:
    assumption = Assumption(members.routine.program.assumption.floats, wide=False)
    program, _ = lower_as(branch, assumption, members.operator.spec.precision)
    if program.host_checks:  # a body has no host code
        raise _Unwritable
    code = _BodyCode(allocate(program), members)
    statements = code.statements()
    return with_barriers(code.locals.declared((*code.casts, *statements)))


def _formula_block(members: _Members) -> Block:
    if members.operator.has_row_body:
        raise _Unwritable

    def holds(condition: Node, outcome: bool) -> Expr:
        flag = members.scalar(_of_node(condition, members.operator), Kind.MASK)
        return flag if outcome else negated(flag)

    *earlier, last = [branch for branch in members.operator.branches if not branch.refusal]
    early = [
        when(
            reduce(partial(test, "&&"), starmap(holds, branch.conditions)), *_block(branch, members), Return()
        )
        for branch in earlier
    ]
    return *early, *_block(last, members)


def _empty_block(members: _Members) -> Block:
    return tuple(Comment(f"Write tile.{member_name(name)}.") for name in result_names(members.operator))


def _is_exact_in_any_float(node: Node) -> bool:
    return node.constant is not None and abs(node.constant) <= 16 and node.constant * 16 % 1 == 0


def _reads_a_dtype(node: Node) -> bool:
    if node.role is Role.PRIMITIVE:  # a comparison first rounds one operand to the other's dtype
        return bool(node.detail.predicate) and sum(not _is_exact_in_any_float(o) for o in node.operands) > 1
    return node.role is Role.CAST or (isinstance(node.detail, Query) and bool(node.detail.dtypes))


def _is_the_same_in_32_bits(spec: Spec) -> bool:
    narrower = set(spec.dtypes) - {Dtype.FLOAT32, Dtype.INT32}
    roots = [n for b in analyse(spec).branches for n in (*b.results, *(test for test, _ in b.conditions))]
    nodes = in_dependency_order(roots, lambda node: node.inputs)
    return not narrower or (narrower <= FLOATS and not any(map(_reads_a_dtype, nodes)))


def _in_32_bits(spec: Spec, floats: bool) -> Spec:
    """Its formula has no dtype that is known only at the call."""
    dtypes = (Dtype.FLOAT32 if floats else Dtype.INT32,)
    own = {argument.name: dtypes for argument in spec.schema.arguments if argument.is_tensor}
    return replace(
        spec, dtypes=dtypes, arg_dtypes={**own, **spec.arg_dtypes}, variants={}, differentiable=False
    )


def _written(
    spec: Spec, block_of: Callable[[_Members], Block], to_do: str = "", in_32_bits: bool = False
) -> StarterBody:
    starter, functions = StarterBody(to_do=to_do), {}
    for routine in (instance.routine for instance in custom_instances(analyse(spec))):
        assert isinstance(routine, CustomRoutine)
        floats = bool(routine.program.assumption.floats)
        block = block_of(
            _Members(analyse(_in_32_bits(spec, floats) if in_32_bits else spec), routine, starter)
        )
        functions[_CPP_TYPES[Kind.FLOAT if floats else Kind.INT]] = DeviceText(DAV_2201).block(block)
    unit = "row" if spec.custom and spec.custom.takes_rows else "tile"
    return replace(
        starter,
        text=within_columns(
            fill("new/body.h.j2", {"name": spec.name, "functions": functions, "unit": unit, "to_do": to_do})
        ),
    )


def starter_bodies(spec: Spec) -> Iterator[StarterBody]:
    """The best first. The spec has a `custom` key with no scratch or scalars."""
    with suppress(_Unwritable):
        yield _written(spec, _formula_block)
    with suppress(_Unwritable, SpecError):
        to_do = "This body is right for 32-bit tensors. Make it round or wrap as narrower ones do"
        yield _written(spec, _formula_block, "" if _is_the_same_in_32_bits(spec) else to_do, in_32_bits=True)
    yield _written(spec, _empty_block, "opgen cannot write this formula as a body. Write Compute")

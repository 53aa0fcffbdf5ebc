"""Planning the kernel around a custom body: what the body is given, and where each thing lies in UB."""

import re
from dataclasses import dataclass, replace
from enum import Enum
from typing import Literal

from opgen.dtypes import BOOLS, COMPUTED, FLOATS, Category, Dtype
from opgen.frontend.custom import promoted_dtype, read_scalars, result_dtypes
from opgen.ir import graph
from opgen.ir.graph import Node
from opgen.ir.instructions import Kind
from opgen.ir.operator import Operator
from opgen.ir.program import Assumption, Form, HostNumber, Loaded, Program
from opgen.ir.routine import Output, Routine, Space
from opgen.ir.values import Value, parameter
from opgen.schedule.model import Instance
from opgen.spec.model import Scratch
from opgen.spec.names import C_MACROS, CPP_KEYWORDS
from opgen.spec.source import Problem, Span, SpecError


class Lane(Enum):
    """The values are C++ types."""

    FLOAT = "float"
    INT = "int32_t"
    EITHER = "T"  # float where the main tensors promote to a float, and else int32_t
    MASK = "uint8_t"
    FLAG = "bool"
    COUNT = "uint32_t"
    INDEX = "int64_t"


@dataclass(frozen=True)
class Size:
    """One that the kernel knows."""

    name: Literal["count", "compare_count", "width", "row"]
    operand: int = 0  # whose width it is


@dataclass(frozen=True)
class Member:
    """Of the struct that the body takes."""

    name: str
    lane: Lane
    role: str
    source: tuple[Space, int] | Value | Size  # a buffer, or the host's number


@dataclass(frozen=True)
class CustomRoutine(Routine):
    """It has no steps."""

    members: tuple[Member, ...] = ()


_COUNTS = (
    Member("count", Lane.COUNT, "", Size("count")),
    Member("compare_count", Lane.COUNT, "rounded up to 64, as Compare needs it", Size("compare_count")),
)
_OURS = frozenset([*(member.name for member in _COUNTS), "row", "T", "Operands"])
_SCRATCH_LANES = {
    Scratch.FLOAT: Lane.FLOAT,
    Scratch.INT: Lane.INT,
    Scratch.PROMOTED: Lane.EITHER,
    Scratch.MASK: Lane.MASK,
}


def member_name(name: str) -> str:
    return name + "_" * (name in CPP_KEYWORDS or name in C_MACROS or name in _OURS)


def result_names(operator: Operator) -> list[str]:
    schema = operator.spec.schema
    made = [result.name for result in schema.returns if not result.alias]
    names = [name or f"out{at if len(made) > 1 else ''}" for at, name in enumerate(made)]
    taken = {argument.name for argument in schema.arguments}
    names += [argument.name for argument in schema.arguments if argument.alias]
    return [name + "_out" * (name in taken) for name in names]


def _lane_of(dtypes: frozenset[Dtype]) -> Lane:
    """A bool that is never anything else is a float, since the chip selects only those."""
    if dtypes <= FLOATS or dtypes == BOOLS:
        return Lane.FLOAT
    return Lane.EITHER if dtypes & FLOATS else Lane.INT


def _is_float(lane: Lane, floats: bool) -> bool:
    return lane is Lane.FLOAT or (lane is Lane.EITHER and floats)


def _inputs(operator: Operator, floats: bool) -> tuple[list[Loaded], list[Member]]:
    planes: list[Loaded] = []
    members = []
    for position, argument in enumerate(operator.arguments):
        if not argument.is_tensor:
            continue
        own = frozenset(operator.spec.arg_dtypes.get(argument.name, ()))
        lane = Lane.EITHER if not own else Lane.INT if _lane_of(own) is Lane.INT else Lane.FLOAT
        form = Form.FLOAT if _is_float(lane, floats) else Form.INT64 if Dtype.INT64 in own else Form.INT32
        for plane, suffix in enumerate(["", "_high"][: form.planes]):
            members.append(Member(argument.name + suffix, lane, "read only", (Space.INPUT, len(planes))))
            planes.append(Loaded(position, form, plane))
    return planes, members


def _scalar(name: str, node: Node, floats: bool) -> Member:
    lane = Lane.FLAG if node.dtype.possible == BOOLS else _lane_of(node.dtype.possible)
    kind = Kind.MASK if lane is Lane.FLAG else Kind.FLOAT if _is_float(lane, floats) else Kind.INT
    return Member(name, lane, "", parameter(HostNumber(node), kind))


def _routine(operator: Operator, scalars: dict[str, Node], floats: bool) -> CustomRoutine:
    assert operator.spec.custom
    planes, members = _inputs(operator, floats)
    outputs: list[Output] = []
    registers = 0
    for index, (name, dtypes) in enumerate(zip(result_names(operator), result_dtypes(operator), strict=True)):
        lane = _lane_of(dtypes)
        is_wide = Dtype.INT64 in dtypes and not operator.has_row_body  # a row is widened as it is stored
        form = Form.FLOAT if _is_float(lane, floats) else Form.INT64 if is_wide else Form.INT32
        members.append(Member(name, lane, "result", (Space.REGISTER, registers)))
        own = tuple(range(registers, registers + form.planes))
        registers += form.planes
        outputs.append(Output(index, Form.TRUTH if dtypes == BOOLS else form, own))
    scratch = sorted(operator.spec.custom.scratch.items(), key=lambda item: item[1] is Scratch.MASK)
    masks = sum(kind is Scratch.MASK for _, kind in scratch)
    buffers = [(Space.REGISTER, registers + at) for at in range(len(scratch) - masks)]
    buffers += [(Space.MASK, at) for at in range(masks)]
    for buffer, (text, kind) in zip(buffers, scratch, strict=True):
        members.append(Member(text.value, _SCRATCH_LANES[kind], "scratch", buffer))
    members += [_scalar(name, node, floats) for name, node in scalars.items()]
    members = [*(replace(member, name=member_name(member.name)) for member in members), *_COUNTS]
    if operator.has_row_body:
        tensors = [*(a.name for a in operator.arguments if a.is_tensor), *result_names(operator)]
        members += [
            Member(f"{name}_count", Lane.COUNT, "", Size("width", at)) for at, name in enumerate(tensors)
        ]
        members.append(Member("row", Lane.INDEX, "its number in the tensor", Size("row")))
    uniform = frozenset(dtype for dtype in COMPUTED if (dtype in FLOATS) == floats)
    return CustomRoutine(
        Program("Float" if floats else "Int32", Assumption(floats, False), (), (), uniform),
        tuple(planes),
        tuple(outputs),
        (None,) * (registers + len(scratch) - masks),
        masks,
        (),
        members=tuple(members),
    )


def _check_names(operator: Operator, members: tuple[Member, ...]) -> None:
    custom = operator.spec.custom
    assert custom
    spans: dict[str, Span] = {member_name(t.value): t.span for t in (*custom.scratch, *custom.scalars)}
    names = [member.name for member in members]
    for name in names:
        span = spans.get(name, operator.spec.schema.text.span)
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
            hint = "a name starts with a letter and holds only ASCII letters, digits and '_'"
            raise SpecError(Problem(span, f"'{name}' cannot name what a body is given", hint))
        if names.count(name) > 1:
            raise SpecError(Problem(span, f"the body would be given two things named '{name}'", "rename one"))


def custom_instances(operator: Operator) -> list[Instance]:
    """One for floats and one for integers, times the ways that the `scalars` can branch."""
    categories = dict.fromkeys(dtype.category is Category.FLOAT for dtype in operator.spec.dtypes)
    kinds = list(categories) if operator.main_tensors else [True]
    branch = next(branch for branch in operator.branches if not branch.refusal)
    instances = []
    for conditions, scalars in read_scalars(operator):
        for floats in kinds:
            routine = _routine(operator, scalars, floats)
            _check_names(operator, routine.members)
            category = [(graph.is_floating(promoted_dtype(operator)), floats)] if len(kinds) > 1 else []
            instances.append(Instance(routine.program.name, "", branch, (*conditions, *category), routine))
    return instances

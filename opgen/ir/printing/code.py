"""Vector code: as a program of values, and as a routine over buffers."""

from collections.abc import Callable, Iterable
from enum import Enum

from opgen.graphs import in_dependency_order
from opgen.ir.host_text import scalar_text
from opgen.ir.instructions import Op, Scan
from opgen.ir.loops import Loop, Register
from opgen.ir.operator import Operator
from opgen.ir.printing import indented, placed
from opgen.ir.program import Loaded, Program
from opgen.ir.routine import Buffer, Move, Routine, Space
from opgen.ir.values import Value

_PREFIXES = dict(zip(Space, ("in", "r", "m", "reduced", "reducedMask"), strict=True))


def applied(op: Enum, operands: Iterable[str], detail: object = None) -> str:
    """With the detail, if it is a rounding, an amount or the way that a reduction combines."""
    extra = (
        [str(getattr(detail, "name", detail)).lower()] if isinstance(detail, Enum | Scan | int | str) else []
    )
    return f"{op.name.lower()}({', '.join([*operands, *extra])})"


def _load_text(load: Loaded, tensor: Callable[[int], str]) -> str:
    return tensor(load.argument) + (".low", ".high")[load.plane] * (load.form.planes > 1)


def program_text(operator: Operator, program: Program, tensor: Callable[[int], str]) -> list[str]:
    names: dict[Value, str] = {}
    lines: list[str] = []
    for value in in_dependency_order(program.roots, lambda value: () if value.uniform else value.operands):
        if value.uniform:
            names[value] = scalar_text(operator, value)
            continue
        label, operands = program.labels.get(value), [names[operand] for operand in value.operands]
        names[value] = f"%{label.variable if label else ''}{len(lines)}"
        text = applied(
            value.op, [_load_text(value.detail, tensor)] if value.op is Op.LOAD else operands, value.detail
        )
        typed = f"{names[value]}: {'reduced ' * value.is_reduced}{value.kind.value} = {text}"
        lines.append(placed(typed, label.source if label else None))
    traps = [f"trap if {names[check.failed]}" for check in program.kernel_checks]
    stores = [f"result{s.result} = {', '.join(names[plane] for plane in s.planes)}" for s in program.stores]
    return [*lines, *traps, *stores]


def _operand_text(operator: Operator, operand: Buffer | Register | Value) -> str:
    if isinstance(operand, Value):
        return scalar_text(operator, operand) if operand.uniform else operand.op.value
    return f"{_PREFIXES[operand.space] if isinstance(operand, Buffer) else 'v'}{operand.number}"


def loop_text(operator: Operator, loop: Loop) -> list[str]:
    lines = []
    for step in (*loop.before, *loop.body):
        text = applied(step.op, [_operand_text(operator, source) for source in step.sources], step.detail)
        target = f"{_operand_text(operator, step.target)} = " if step.target else ""
        lines.append(placed(target + text, step.label.source if step.label else None))
    return [
        *lines[: len(loop.before)],
        "for each register's worth of lanes:",
        *indented(lines[len(loop.before) :]),
    ]


def routine_text(operator: Operator, routine: Routine, tensor: Callable[[int], str]) -> list[str]:
    lines = [f"in{at} = {_load_text(plane, tensor)}" for at, plane in enumerate(routine.planes)]
    lines += [
        f"r{at} may take the room of in{n}" for at, n in enumerate(routine.shared_planes) if n is not None
    ]
    for step in routine.steps:
        tests = ["not " * (not holds) + _operand_text(operator, test) for test, holds in step.guard]
        guard = f"if {' and '.join(tests)}: " if tests else ""
        if step.op is Move.LOOP:
            lines += [f"{guard}loop:", *indented(loop_text(operator, step.detail.loop))]
            continue
        text = applied(step.op, [_operand_text(operator, source) for source in step.sources], step.detail)
        lines.append(placed(f"{guard}{_operand_text(operator, step.target)} = {text}", step.source))
    for output in routine.outputs:
        prefix = _PREFIXES[Space.REDUCED_REGISTER if output.is_reduced else Space.REGISTER]
        lines.append(f"result{output.result} = {', '.join(f'{prefix}{at}' for at in output.registers)}")
    return lines

"""A routine as a SIMT function, in which each thread takes one element at a time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from opgen.emit.host_code import SCALAR_TYPES
from opgen.emit.naming import OperatorNames, result_name
from opgen.emit.scalars import Scalars
from opgen.emit.templates import fill
from opgen.emit.thread_statements import store_statement, thread_statements
from opgen.ir.program import Form, Loaded
from opgen.ir.routine import Output, Routine
from opgen.ir.values import Value
from opgen.schedule.threads import thread_count

WIDE_INDEX = "Index64"  # ends the second of a function's two tiling keys
# The type of an element, the suffix of its name and the function that reads it.
_LOADS = {
    Form.FLOAT: ("float", "Value", "LoadFloat"),
    Form.INT32: ("int32_t", "Int", "LoadInteger<int32_t>"),
    Form.INT64: ("int64_t", "Long", "LoadInteger<int64_t>"),
}


def function_holes(
    routine: Routine,
    scalars: Scalars,
    variable: Callable[[Loaded, str], str],
    tensor: Callable[[Loaded | Output], str],
) -> dict[str, Any]:
    """For op/thread_function.j2. `variable` names an input's element, given a suffix for its form."""
    names = {load: variable(load, _LOADS[load.form][1]) for load in routine.inputs}

    def loaded(value: Value) -> str:
        name = names[replace(value.detail, plane=0)]
        return f"simt::Word({name}, {value.detail.plane})" if value.detail.form is Form.INT64 else name

    lines = []
    for at, load in enumerate(routine.inputs):
        cpp_type, _, function = _LOADS[load.form]
        is_counter = load.argument in routine.program.assumption.counters
        start = f"Counter<{cpp_type}>(" if is_counter else f"{function}({tensor(load)}, "
        lines.append(
            f"const {cpp_type} {names[load]} = simt::{start}offsets[{at}], simt::WordsOf(table, {at}));"
        )
    statements, planes = thread_statements(routine.program, scalars, loaded)
    lines += statements
    for at, output in enumerate(routine.outputs, len(routine.inputs)):
        place = f"{tensor(output)}, offsets[{at}], simt::WordsOf(table, {at})[simt::kStored]"
        lines.append(store_statement(output.form, place, [planes.pop(0) for _ in output.registers]))
    return {
        "threads": thread_count(routine),
        "operands": len(routine.operands),
        "scalars": [(SCALAR_TYPES[v.kind], name, scalars.source(v)) for v, name in scalars.names.items()],
        "lines": lines,
        "zeroed": None,
    }


def thread_code(names: OperatorNames, routine: Routine, name: str) -> tuple[list[str], Scalars]:
    """For a pointwise operator. The last of the functions is Compute<name>."""
    operator, scalars = names.operator, Scalars(names.operator)

    def variable(load: Loaded, suffix: str) -> str:
        return operator.arguments[load.argument].name + suffix

    def tensor(operand: Loaded | Output) -> str:
        if isinstance(operand, Loaded):
            return variable(operand, "Gm")
        return f"{result_name(operator, operand.result)}_gm"

    holes = function_holes(routine, scalars, variable, tensor) | {"name": name, "addresses": names.addresses}
    return fill("op/thread_function.j2", holes).splitlines(), scalars

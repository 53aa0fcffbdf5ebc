"""A pointwise routine as a SIMT function, in which each thread takes one element at a time."""

from opgen.lowering.program import Form, Loaded
from opgen.lowering.values import Value
from opgen.plan.steps import Routine
from opgen.plan.threads import thread_count
from opgen.render.host_code import SCALAR_TYPES
from opgen.render.naming import OperatorNames, result_name
from opgen.render.scalars import Scalars
from opgen.render.templates import fill
from opgen.render.thread_statements import store_statement, thread_statements

WIDE_INDEX = "Index64"  # ends the second of a function's two tiling keys
# The type of an element, the suffix of its name and the function that reads it.
LOADS = {
    Form.FLOAT: ("float", "Value", "LoadFloat"),
    Form.INT32: ("int32_t", "Int", "LoadInteger<int32_t>"),
    Form.INT64: ("int64_t", "Long", "LoadInteger<int64_t>"),
}


def thread_code(names: OperatorNames, routine: Routine, name: str) -> tuple[list[str], Scalars]:
    """The last of the functions is Compute<name>."""
    operator, scalars = names.operator, Scalars(names.operator)

    def variable(load: Loaded) -> str:
        return operator.arguments[load.argument].name + LOADS[load.form][1]

    def loaded(value: Value) -> str:
        load = value.detail
        return f"simt::Word({variable(load)}, {load.plane})" if load.form is Form.INT64 else variable(load)

    lines = []
    for at, load in enumerate(routine.inputs):
        cpp_type, _, function = LOADS[load.form]
        place = f"{operator.arguments[load.argument].name}Gm, offsets[{at}], simt::WordsOf(table, {at})"
        lines.append(f"const {cpp_type} {variable(load)} = simt::{function}({place});")
    statements, planes = thread_statements(routine.program.planes, scalars, loaded)
    lines += statements
    for at, output in enumerate(routine.outputs, len(routine.inputs)):
        tensor = f"{result_name(operator, output.result)}_gm"
        place = f"{tensor}, offsets[{at}], simt::WordsOf(table, {at})[simt::kStored]"
        lines.append(store_statement(output.form, place, [planes.pop(0) for _ in output.registers]))

    holes = {
        "name": name,
        "addresses": list(names.addresses),
        "threads": thread_count(routine),
        "operands": len(routine.inputs) + len(routine.outputs),
        "scalars": [(SCALAR_TYPES[v.kind], scalar, scalars.source(v)) for v, scalar in scalars.names.items()],
        "lines": lines,
        "zeroed": None,
    }
    return fill("op/thread_function.j2", holes).splitlines(), scalars

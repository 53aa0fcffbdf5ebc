"""Routines as SIMT functions, in which each thread takes one element at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from opgen.emit.device_text import DeviceText
from opgen.emit.templates import fill
from opgen.ir.expressions import Apply, Callee, Expr, Scalar, Var, number
from opgen.ir.instructions import Op
from opgen.ir.program import Form, Loaded
from opgen.ir.routine import Output, Routine
from opgen.ir.values import Value
from opgen.schedule.model import Kernel
from opgen.schedule.names import Namer, OperatorNames
from opgen.schedule.scalars import ScalarArrays, literal, scalar_var
from opgen.schedule.thread_code import thread_statements
from opgen.schedule.threads import thread_count

WIDE_INDEX = "Index64"  # ends the second of a function's two tiling keys
# The type of an element, the suffix of its name and the function that reads it.
_LOADS = {
    Form.FLOAT: (Scalar.FLOAT, "Element", "LoadFloat"),
    Form.INT32: (Scalar.INT32, "Int", "LoadInteger<int32_t>"),
    Form.INT64: (Scalar.INT64, "Long", "LoadInteger<int64_t>"),
}
_STORES = {
    Form.FLOAT: "simt::StoreFloat({place}, {0});",
    Form.INT32: "simt::StoreInteger({place}, {0});",
    Form.INT64: "simt::StoreInteger({place}, simt::Join({0}, {1}));",
    Form.TRUTH: "simt::StoreInteger({place}, __float2int_rz({0}));",
}


class ThreadFunctions:
    """Those that differ in name alone are one."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._text, self._namer = kernel, DeviceText(kernel.arch), Namer()
        self._functions: dict[str, tuple[str, str]] = {}  # by unnamed text: name and text

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self._functions.values()]

    @property
    def text(self) -> str:
        return "\n".join(text for _, text in self._functions.values()).rstrip()

    def add(
        self,
        routine: Routine,
        wanted: str,
        stem: Callable[[Loaded], str],
        address: Callable[[Loaded | Output], str],
        addresses: Sequence[str],
        zeroed: str = "",
    ) -> tuple[str, ScalarArrays]:
        """Returns the name after Compute. Copies fill the tensor `zeroed` first."""
        namer, text, scalars = Namer(), self._text, dict[Value, Var]()
        elements = {i: Var(namer.new(stem(i) + _LOADS[i.form][1]), _LOADS[i.form][0]) for i in routine.inputs}

        def scalar(value: Value) -> Expr:
            if value.op is not Op.CONSTANT and value not in scalars:
                scalars[value] = scalar_var(self._kernel.operator, value, namer)
            return scalars.get(value) or literal(value)

        def loaded(value: Value) -> Expr:
            element = elements[replace(value.detail, plane=0)]
            word = Apply(Callee("simt::Word"), (element, number(value.detail.plane)), Scalar.INT32)
            return word if value.detail.form is Form.INT64 else element

        lines = []
        for at, load in enumerate(routine.inputs):
            of_type, _, function = _LOADS[load.form]
            is_counter = load.argument in routine.program.assumption.counters
            start = f"Counter<{of_type.value}>(" if is_counter else f"{function}({address(load)}, "
            read = f"simt::{start}offsets[{at}], simt::WordsOf(table, {at}))"
            lines.append(f"const {of_type.value} {elements[load].name} = {read};")
        statements, words = thread_statements(routine.program, scalar, loaded, namer)
        lines += text.block(statements)
        for at, output in enumerate(routine.outputs, len(routine.inputs)):
            place = f"{address(output)}, offsets[{at}], simt::WordsOf(table, {at})[simt::kStored]"
            own = [text.expression(words.pop(0)) for _ in output.registers]
            lines.append(_STORES[output.form].format(*own, place=place))
        arrays = ScalarArrays()
        holes = {
            "threads": thread_count(routine),
            "operands": len(routine.operands),
            "scalars": [
                (text.type(v.type), v.name, text.expression(arrays.read(value)))
                for value, v in scalars.items()
            ],
            "lines": lines,
            "addresses": addresses,
            "zeroed": zeroed,
        }
        if (unnamed := fill("op/thread_function.j2", holes | {"name": ""})) not in self._functions:
            name = self._namer.new(wanted)
            self._functions[unnamed] = name, fill("op/thread_function.j2", holes | {"name": name})
        return self._functions[unnamed][0], arrays

    def add_pointwise(self, names: OperatorNames, routine: Routine, wanted: str) -> tuple[str, ScalarArrays]:
        def stem(operand: Loaded | Output) -> str:
            return (
                names.input(operand.argument) if isinstance(operand, Loaded) else names.result(operand.result)
            )

        name, scalars = self.add(
            routine, wanted, stem, lambda operand: f"{stem(operand)}Addr", [*names.addresses]
        )
        return f"Compute{name}", scalars

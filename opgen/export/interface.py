"""An operator as CANN's registry sees it: its names, inputs, attributes, outputs and dtype combinations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from opgen.dtypes import FLOATS, AnyDtype, WideDtype, in_order
from opgen.errors import Unexportable
from opgen.export import names
from opgen.frontend.analyse import analyse
from opgen.ir.instructions import to_float32
from opgen.ir.operator import Operator
from opgen.passes.signatures import signatures
from opgen.schedule.names import OperatorNames, result_name
from opgen.spec.schema import Argument, ArgumentType

# CANN compiles the kernel once for each.
MOST_COMBINATIONS = 256
ATTRIBUTE_KINDS = {
    ArgumentType.SCALAR: "Float",
    ArgumentType.FLOAT: "Float",
    ArgumentType.INT: "Int",
    ArgumentType.SYMINT: "Int",
    ArgumentType.BOOL: "Bool",
    ArgumentType.STR: "String",
    ArgumentType.DTYPE: "Int",
}
AttributeValue = bool | int | float | str | tuple[int, ...]
NO_DTYPE = -1
_NOTHING: dict[str, AttributeValue] = {"Float": 0.0, "Int": 0, "Bool": False, "String": "", "ListInt": ()}


@dataclass(frozen=True)
class Port:
    """An input or an output. An output with an input's name is that input, written in place."""

    name: str
    position: int | None = None  # of its argument in the schema
    optional: bool = False


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str  # as OpAttrDef has it
    default: AttributeValue | None  # None for one that is required
    position: int
    is_flag: bool = False  # says whether the attribute before it is given, since none can be None

    def value_for(self, argument: Any) -> Any:
        """In a call whose argument has this value."""
        return argument is not None if self.is_flag else self.default if argument is None else argument


@dataclass(frozen=True)
class Combination:
    """One position in the definition's dtype lists."""

    inputs: tuple[AnyDtype, ...]
    outputs: tuple[AnyDtype, ...]


@dataclass(frozen=True)
class Interface:
    operator: Operator
    package: str
    stem: str  # the folder, the files and the kernel entry
    inputs: tuple[Port, ...]
    attributes: tuple[Attribute, ...]
    outputs: tuple[Port, ...]
    on_aicpu: bool  # whether the folder has an AI CPU kernel

    @property
    def op_type(self) -> str:
        return names.op_type(self.stem)

    @property
    def cann_stem(self) -> str:
        return names.cann_stem(self.stem)

    @property
    def names(self) -> OperatorNames:
        return OperatorNames(self.operator, self.package)

    @property
    def core_dtypes(self) -> tuple[AnyDtype, ...]:
        return () if self.operator.spec.aicpu_only else self.operator.spec.dtypes

    @property
    def dtypes(self) -> tuple[AnyDtype, ...]:
        """Those that any of the folder's kernels takes."""
        return (*self.core_dtypes, *map(WideDtype, self.operator.spec.aicpu_dtypes if self.on_aicpu else ()))

    @cached_property
    def widened(self) -> Operator:
        """The operator, read so that no dtype rule takes a lone listed float for a constant."""
        spec = self.operator.spec
        if self.dtypes == self.core_dtypes or FLOATS.issubset(spec.dtypes):
            return self.operator
        listed = tuple(in_order(FLOATS.union(spec.dtypes)))
        return replace(analyse(replace(spec, dtypes=listed, differentiable=False, gradients={})), spec=spec)

    @cached_property
    def ranks_decide_dtypes(self) -> bool:
        return any(
            len(set(signature.outputs_at_any_ranks(branch))) > 1
            for signature in signatures(self.widened, self.dtypes)
            for branch in filter(signature.can_take, self.widened.branches)
        )

    def combinations(self, dtypes: Sequence[AnyDtype]) -> list[Combination]:
        if len(dtypes) * math.prod(map(len, self.operator.spec.arg_dtypes.values())) > MOST_COMBINATIONS:
            raise Unexportable(f"it has over {MOST_COMBINATIONS} combinations of dtypes; list fewer")
        found = [
            Combination(tuple(signature.inputs.values()), outputs)
            for signature in signatures(self.widened, dtypes)
            for branch in filter(signature.can_take, self.widened.branches)
            for outputs in signature.outputs_at_any_ranks(branch)
        ]
        if not found:
            raise Unexportable("the formula refuses every call whose tensors share a dtype")
        return list(dict.fromkeys(found))


def _attributes(argument: Argument, position: int, book: names.NameBook) -> list[Attribute]:
    if argument.type is ArgumentType.DEVICE:
        return []
    kind = "ListInt" if argument.is_list else ATTRIBUTE_KINDS[argument.type]
    name = book.of_user(argument.name)
    if argument.type is ArgumentType.DTYPE:
        return [Attribute(name, kind, NO_DTYPE if argument.optional else None, position)]
    default = argument.default.value if argument.default else None
    if kind == "Float" and isinstance(default, int | float):
        rounded = to_float32(default)
        if math.isinf(rounded) or (default and not rounded) or (type(default) is int and rounded != default):
            raise Unexportable(
                f"an attribute is a float32, which cannot hold the default of '{argument.name}'"
            )
        default = float(default)
    if not argument.optional:
        return [Attribute(name, kind, default, position)]
    return [
        Attribute(name, kind, _NOTHING[kind] if default is None else default, position),
        Attribute(book.new(f"has_{argument.name}"), "Bool", default is not None, position, is_flag=True),
    ]


def describe(operator: Operator, package: str, prefix: str = "", on_aicpu: bool = False) -> Interface:
    """Raises Unexportable."""
    stem = f"{prefix}_{operator.name}" if prefix else operator.name
    if fault := names.fault_in_stem(stem):
        raise Unexportable(fault)
    book = names.NameBook([argument.name for argument in operator.arguments])
    inputs, attributes = [], []
    for position, argument in enumerate(operator.arguments):
        if argument.is_tensor:
            inputs.append(Port(book.of_user(argument.name), position, argument.optional))
        else:
            attributes += _attributes(argument, position, book)
    made = [result.name for result in operator.spec.schema.returns if not result.alias]
    outputs = [Port(book.new(name or result_name(operator, index))) for index, name in enumerate(made)]
    outputs += [port for port in inputs if operator.arguments[port.position or 0].alias]
    return Interface(operator, package, stem, tuple(inputs), tuple(attributes), tuple(outputs), on_aicpu)

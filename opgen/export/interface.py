"""An operator as CANN's registry sees it: its names, inputs, attributes, outputs and dtype combinations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from opgen.dtypes import FLOATS, AnyDtype, Dtype, WideDtype, in_order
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
    gradient_of: int | None = None  # an input's: the number of a result. An output's: a tensor's position.


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str  # as OpAttrDef has it
    default: AttributeValue | None  # None for one that is required
    position: int
    is_flag: bool = False  # says whether the attribute before it is given, since none can be None
    asks_for_gradient: bool = False  # says whether the gradient of the tensor at `position` is wanted

    def value_for(self, argument: Any) -> Any:
        """In a call whose argument has this value."""
        if self.asks_for_gradient:
            return True
        return argument is not None if self.is_flag else self.default if argument is None else argument


@dataclass(frozen=True)
class Combination:
    """One position in the definition's dtype lists."""

    inputs: tuple[AnyDtype, ...]
    outputs: tuple[AnyDtype, ...]


@dataclass(frozen=True)
class Interface:
    """That of a gradient has the forward operator too, whose arguments and checks it takes over."""

    operator: Operator
    package: str
    stem: str  # the folder, the files and the kernel entry
    inputs: tuple[Port, ...]
    attributes: tuple[Attribute, ...]
    outputs: tuple[Port, ...]
    on_aicpu: bool  # whether the folder has an AI CPU kernel
    is_gradient: bool = False

    @property
    def op_type(self) -> str:
        return names.op_type(self.stem)

    @property
    def cann_stem(self) -> str:
        return names.cann_stem(self.stem)

    @property
    def names(self) -> OperatorNames:
        return OperatorNames(self.kernel_operator, self.package)

    @property
    def kernel_operator(self) -> Operator:
        """The one that the kernel computes. An input's position is among its arguments."""
        return (self.operator.backward if self.is_gradient else None) or self.operator

    @property
    def addresses(self) -> list[str]:
        """The parameters of the kernel's entry."""
        if not self.is_gradient:
            return list(self.names.addresses)
        inputs = (self.names.input(port.position or 0) for port in self.inputs)
        tensors = self.names.tensor_positions
        outputs = (self.names.result(tensors.index(port.gradient_of or 0)) for port in self.outputs)
        return [f"{stem}Addr" for stem in (*inputs, *outputs)]

    @property
    def core_dtypes(self) -> tuple[AnyDtype, ...]:
        spec = self.operator.spec
        if self.is_gradient:
            return tuple(dtype for dtype in spec.dtypes if self._gradient_rows([dtype]))
        return () if spec.aicpu_only else spec.dtypes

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
        found = self._gradient_rows(dtypes) if self.is_gradient else _formula_rows(self.widened, dtypes)
        if not found:
            raise Unexportable("the formula refuses every call whose tensors share a dtype")
        return list(dict.fromkeys(found))

    def _gradient_rows(self, dtypes: Sequence[AnyDtype]) -> list[Combination]:
        """Where a tensor or a result is no float, float32 stands in for its gradient's dtype."""
        positions, rows = OperatorNames(self.operator).tensor_positions, []
        results = [port.gradient_of for port in self.inputs if port.gradient_of is not None]
        for row in _formula_rows(self.operator, dtypes):
            incoming = [row.outputs[result] for result in results]
            outgoing = [row.inputs[positions.index(port.gradient_of or 0)] for port in self.outputs]
            if FLOATS.intersection(incoming) and FLOATS.intersection(outgoing):
                rows.append(
                    Combination((*map(_floating, incoming), *row.inputs), (*map(_floating, outgoing),))
                )
        return rows


def _floating(dtype: AnyDtype) -> AnyDtype:
    return dtype if dtype in FLOATS else Dtype.FLOAT32


def _formula_rows(operator: Operator, dtypes: Sequence[AnyDtype]) -> list[Combination]:
    return [
        Combination(tuple(signature.inputs.values()), outputs)
        for signature in signatures(operator, dtypes)
        for branch in filter(signature.can_take, operator.branches)
        for outputs in signature.outputs_at_any_ranks(branch)
    ]


def _attributes(argument: Argument, position: int, book: names.NameBook) -> list[Attribute]:
    if argument.type is ArgumentType.DEVICE:
        return []
    if argument.is_list and argument.type is ArgumentType.FLOAT:
        raise Unexportable(f"'{argument.name}' is a list of floats, which only the torch package takes")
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

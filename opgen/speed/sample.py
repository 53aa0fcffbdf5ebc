"""A call of an operator on the workbench, complete but for its tensors' values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from opgen.errors import UsageError
from opgen.runtime.formula import REFUSALS
from opgen.spec.model import Spec
from opgen.spec.schema import ArgumentType
from opgen.speed.request import Range, Shape, shape_text
from opgen.speed.workbench import PACKAGE
from opgen.verify.reference import dtype_name


@dataclass(frozen=True)
class Sample:
    spec: Spec
    shapes: Mapping[str, Shape]  # of the tensors that are given
    dtypes: Mapping[str, torch.dtype]
    others: Mapping[str, Any]
    ranges: Mapping[str, Range] = field(default_factory=dict)
    tables: Mapping[str, str] = field(default_factory=dict)  # by the tensor of indices that looks into each
    strides: Mapping[str, Shape] = field(default_factory=dict)  # of the tensors that have a layout
    backward: bool = False  # whether it is the gradients of the call that are timed

    def arguments(self, tensors: Mapping[str, torch.Tensor], device: str = "npu") -> dict[str, Any]:
        """In the schema's order."""
        given = {**self.others, **tensors}
        return {
            argument.name: device if argument.type is ArgumentType.DEVICE else given.get(argument.name)
            for argument in self.spec.schema.arguments
        }

    def call(self, tensors: Mapping[str, torch.Tensor], device: str = "npu") -> dict[str, torch.Tensor]:
        """Returns the tensors that the operator makes or writes, by name."""
        schema = self.spec.schema
        returned = getattr(getattr(torch.ops, PACKAGE), schema.name).default(
            **self.arguments(tensors, device)
        )
        values = returned if isinstance(returned, tuple) else (returned,)
        made = {
            result.name or (f"result {at}" if len(values) > 1 else "result"): value
            for at, (result, value) in enumerate(zip(schema.returns, values, strict=False))
            if not result.alias
        }
        return made | {a.name: tensors[a.name] for a in schema.arguments if a.alias and a.name in tensors}

    def results(self) -> dict[str, torch.Tensor]:
        """On the meta device, where the operator checks its arguments and runs no kernel."""
        try:
            tensors = {n: torch.empty(s, dtype=self.dtypes[n], device="meta") for n, s in self.shapes.items()}
            tensors |= {n: tensors[n].new_empty_strided(self.shapes[n], s) for n, s in self.strides.items()}
            return self.call(tensors, "meta")
        except REFUSALS as error:
            reason = str(error).partition("\n")[0].removeprefix(f"{PACKAGE}::")
            hint = "Give a tensor's shape with --shape NAME=..., and other arguments with --arg NAME=..."
            raise UsageError(f"cannot call {self}:\n  {reason}\n{hint}") from None

    def is_valid(self) -> bool:
        try:
            self.results()
        except UsageError:
            return False
        return True

    def most_elements(self) -> int:
        """In any argument or result."""
        return max(
            map(math.prod, [*self.shapes.values(), *(result.shape for result in self.results().values())])
        )

    def ideal_bytes(self) -> tuple[int, int]:
        """With each input read once and each result written once. Of a table, only the rows looked up."""
        read = {name: math.prod(shape) * self.dtypes[name].itemsize for name, shape in self.shapes.items()}
        for indices, table in self.tables.items():
            rows = self.shapes[table][0]
            read[table] = read[table] // rows * min(rows, math.prod(self.shapes[indices]))
        results = self.results().values()
        if not self.backward:
            return sum(read.values()), sum(result.nbytes for result in results)
        given = sum(result.nbytes for result in results if result.is_floating_point())
        floats = {name: dtype for name, dtype in self.dtypes.items() if dtype.is_floating_point}
        made = sum(math.prod(self.shapes[name]) * dtype.itemsize for name, dtype in floats.items())
        return sum(read.values()) + given, made

    def _shown(self, name: str) -> str:
        if name in self.shapes:
            strides = f" with strides {self.strides[name]}" if name in self.strides else ""
            return f"{name}: {shape_text(self.shapes[name])} {dtype_name(self.dtypes[name])}{strides}"
        value = self.others.get(name)
        return f"{name}={list(value) if isinstance(value, tuple) else value!r}"

    def __str__(self) -> str:
        arguments = [a.name for a in self.spec.schema.arguments if a.type is not ArgumentType.DEVICE]
        return (
            f"{'the backward of ' * self.backward}{self.spec.name}({', '.join(map(self._shown, arguments))})"
        )

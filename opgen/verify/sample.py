"""The input of one call, value by value: what a case draws, a failure shows, and --input repeats."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch

from opgen.verify.cases import Form, Layout, Mode


def laid_out(values: torch.Tensor, form: Form) -> torch.Tensor:
    """A tensor with these values, in a storage whose other elements are zero."""
    values, dims = values.reshape(form.shape), list(range(len(form.shape)))
    if not dims or (form.layout == "channels last" and len(dims) != 4):
        return values
    match form.layout:
        case "offset":
            view = values.new_zeros(values.numel() + 4)[3:-1].view(form.shape)
        case "reversed":
            view = values.new_zeros(form.shape[::-1]).permute(dims[::-1])
        case "rotated":
            view = values.new_zeros(*form.shape[1:], form.shape[0]).movedim(-1, 0)
        case "channels last":
            view = torch.empty_like(values, memory_format=torch.channels_last)
        case "row slice":
            view = values.new_zeros(*form.shape[:-1], form.shape[-1] + 24)[..., 8:-16]
        case "every other":
            view = values.new_zeros(*form.shape[:-1], 2 * form.shape[-1])[..., ::2]
        case "expanded":
            return values[:1].expand(form.shape)
        case "constant rows":
            return values[..., :1].expand(form.shape)
        case _:
            return values
    return view.copy_(values)


@dataclass(frozen=True, eq=False)
class Operand:
    values: torch.Tensor
    layout: Layout = "dense"

    def tensor(self) -> torch.Tensor:
        return laid_out(self.values, Form(tuple(self.values.shape), self.layout))

    def holding(self, values: torch.Tensor) -> "Operand":
        """In a storage of its own, since the size of a storage can matter to a fault."""
        return replace(self, values=values.clone(memory_format=torch.contiguous_format))


@dataclass(frozen=True)
class SameAs:
    """The very tensor that another argument is."""

    name: str


def gradient_name(result: int) -> str:
    """No argument can have such a name."""
    return f"@grad{result}"


@dataclass(frozen=True, eq=False)
class Sample:
    inputs: Mapping[str, Any]  # the arguments by name, then any gradients of the results; tensors as operands
    mode: Mode = "call"
    result_layout: Layout = "dense"

    def operands(self) -> Iterator[tuple[str, Operand]]:
        return ((name, value) for name, value in self.inputs.items() if isinstance(value, Operand))

    def arguments(self) -> dict[str, Any]:
        made = {
            name: value.tensor() if isinstance(value, Operand) else value
            for name, value in self.inputs.items()
            if not name.startswith("@")
        }
        return {
            name: made[value.name] if isinstance(value, SameAs) else value for name, value in made.items()
        }

    @property
    def repeats_a_tensor(self) -> bool:
        return any(isinstance(value, SameAs) for value in self.inputs.values())

    @property
    def on_cpu(self) -> set[str]:
        return {name for name, operand in self.operands() if operand.layout == "on the CPU"}

    @property
    def size(self) -> int:
        return sum(operand.values.numel() for _, operand in self.operands())

    def but(self, inputs: Mapping[str, Any]) -> "Sample":
        return replace(self, inputs={**self.inputs, **inputs})

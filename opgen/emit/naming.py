"""The C++ names of an operator's parts. Each user's name gets a suffix, so keywords and macros do no harm."""

from dataclasses import dataclass

from opgen.emit.host_code import argument_name
from opgen.emit.literals import comment_lines
from opgen.ir.operator import Operator


def result_name(operator: Operator, index: int) -> str:
    return f"out{index}" if operator.result_count > 1 else "out"


@dataclass(frozen=True)
class OperatorNames:
    operator: Operator
    package: str

    @property
    def stem(self) -> str:
        return self.operator.name

    @property
    def namespace(self) -> str:
        return f"{self.package}_csrc::{self.operator.spec.name}_op" + "::backward" * self.operator.is_backward

    @property
    def formula(self) -> list[str]:
        lines = comment_lines(self.operator.spec.formula)
        return ["The gradient of:", *lines] if self.operator.is_backward else lines

    @property
    def arguments(self) -> list[str]:
        return [argument_name(self.operator, at) for at in range(len(self.operator.arguments))]

    @property
    def tensor_positions(self) -> list[int]:
        return [at for at, argument in enumerate(self.operator.arguments) if argument.is_tensor]

    def input_slot(self, position: int) -> str:
        return f"{self.operator.arguments[position].name}Slot"

    def result_slot(self, index: int) -> str:
        return f"{result_name(self.operator, index)}_slot"

    @property
    def addresses(self) -> dict[str, str]:
        """The kernel's GM arguments, each with its place among a problem's tensors."""
        inputs = {
            f"{self.operator.arguments[at].name}Gm": self.input_slot(at) for at in self.tensor_positions
        }
        return inputs | {
            f"{result_name(self.operator, i)}_gm": self.result_slot(i)
            for i in range(self.operator.result_count)
        }

"""Names in generated C++: camelCase. A user's name takes a suffix, so keywords and macros do no harm."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, count

from opgen.ir.graph import Role
from opgen.ir.operator import Branch, Operator

GENERAL = "general"  # the part that serves the calls which have no kernel of their own
_LONGEST_PATH_NAME = 32


def pascal(name: str) -> str:
    words = re.findall("[A-Za-z0-9]+", name)
    return "".join(word.capitalize() if word.isupper() else word[0].upper() + word[1:] for word in words)


def camel(name: str) -> str:
    words = pascal(name)
    return words[0].lower() + words[1:] if words[:1].isalpha() else f"value{words}"


def snake(name: str) -> str:
    return re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


class Namer:
    """Gives no name twice."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._numbers: dict[str, Iterable[int]] = {}

    def new(self, wanted: str) -> str:
        numbers = self._numbers.setdefault(wanted, count(2))
        joint = "v" * wanted[-1:].isdigit()
        candidates = chain([wanted], (f"{wanted}{joint}{at}" for at in numbers))
        name = next(name for name in candidates if name not in self._taken)
        self._taken.add(name)
        return name


@cache
def _stems(names: tuple[str, ...]) -> tuple[str, ...]:
    namer = Namer()
    return tuple(namer.new(camel(name)) for name in names)


def argument_stem(operator: Operator, position: int) -> str:
    return _stems(tuple(argument.name for argument in operator.arguments))[position]


def argument_name(operator: Operator, position: int) -> str:
    """Of its position in the schema, for the host."""
    return f"{argument_stem(operator, position)}Arg"


def path_name(operator: Operator, branch: Branch, tensors_only: bool = False) -> str:
    """By the options that it takes, such as Tanh or WithBias."""
    queries = [node.detail for node, holds in branch.conditions if holds and node.role is Role.QUERY]
    texts = [pascal(str(query.operand)) for query in queries if query.what == "text_is"]
    named = [operator.arguments[q.position] for q in queries if q.what in ("present", "number")]
    given = [pascal(argument.name) for argument in named if argument.is_tensor or not tensors_only]
    name = "".join([*texts, "With" * bool(given), *given])
    return name if name[:1].isalpha() and len(name) <= _LONGEST_PATH_NAME else "Path" if name else "Default"


def result_name(operator: Operator, index: int) -> str:
    """Of a result that the schema does not name."""
    return f"out{index}" if operator.result_count > 1 else "out"


def _result_names(operator: Operator) -> list[str]:
    schema = operator.spec.schema
    if operator.is_backward:
        return [f"{argument.name}_grad" for argument in operator.spec.own_arguments if argument.is_tensor]
    made = [result.name for result in schema.returns if not result.alias]
    written = [f"{argument.name}_out" for argument in schema.arguments if argument.alias]
    return [*(name or result_name(operator, index) for index, name in enumerate(made)), *written]


@dataclass(frozen=True)
class OperatorNames:
    operator: Operator
    package: str = ""
    part: str = ""  # of the operator's code, which then has files and a namespace of its own

    @property
    def stem(self) -> str:
        return "_".join(filter(None, [self.operator.name, self.part]))

    @property
    def class_stem(self) -> str:
        return pascal(self.operator.name)

    @property
    def namespace(self) -> str:
        own = f"{self.package}_csrc::{self.operator.spec.name}_op"
        return "::".join(filter(None, [own, "backward" * self.operator.is_backward, self.part]))

    @property
    def formula(self) -> str:
        return "The gradient of:\n" * self.operator.is_backward + self.operator.spec.formula.strip()

    @property
    def arguments(self) -> list[str]:
        return [argument_name(self.operator, at) for at in range(len(self.operator.arguments))]

    @property
    def tensor_positions(self) -> list[int]:
        return [at for at, argument in enumerate(self.operator.arguments) if argument.is_tensor]

    @cached_property
    def _all_stems(self) -> tuple[str, ...]:
        return _stems(
            (*(argument.name for argument in self.operator.arguments), *_result_names(self.operator))
        )

    def input(self, position: int) -> str:
        return self._all_stems[position]

    def result(self, index: int) -> str:
        return self._all_stems[len(self.operator.arguments) + index]

    @property
    def tensors(self) -> list[str]:
        """In the order of a problem's tensors."""
        results = range(len(self._all_stems) - len(self.operator.arguments))
        return [*map(self.input, self.tensor_positions), *map(self.result, results)]

    @property
    def addresses(self) -> dict[str, str]:
        """A kernel's GM arguments, each with the name of its place among a problem's tensors."""
        return {f"{tensor}Addr": f"{tensor}Slot" for tensor in self.tensors}

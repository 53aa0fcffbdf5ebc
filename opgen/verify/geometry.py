"""Which shapes an operator takes, and which of its arguments are sizes, dimensions or indices.

All of it is found by probing the reference, so a misreading in the generator cannot choose its own tests.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from opgen.dtypes import FLOAT8S, FLOATS, Dtype
from opgen.runtime.named_dimensions import ANY, Pattern, names_in
from opgen.schedule.model import Kernel
from opgen.spec.model import Spec
from opgen.spec.schema import Argument, ArgumentType
from opgen.verify.cases import GIVEN, LIST_LENGTHS, choices_of, list_range
from opgen.verify.reference import is_generator, torch_dtype
from opgen.verify.sketch import Probe, Shape, Sketch, probe
from opgen.verify.verdicts import PyTorchRaises

ROW = "_row"  # the last size of tensors that `shapes` says nothing about. No argument can have this name.
_LEADS = ((3, 5), (3,), (2, 3, 5), (2, 3, 7, 5))  # uneven, so that any permutation shows
_FIRST_SIZES = (6, 12, 4, 10, 8, 14)  # unequal, so that no two shapes fit by accident
_OTHER_SIZES = (2, 64, 256, 768, 3, 1)
_STEPS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256, 768)
_MOST_PROBES = 5000
_ROOM = 200_000
_LONG_ROWS = 5  # as many as there is always room for
_NO_DIMENSION = 99
_FRACTION = 0.1  # for an argument that is a share, as label_smoothing is
_MARKED_INDEX = 113
_WHOLE = (ArgumentType.INT, ArgumentType.SYMINT)
_FURTHER: dict[ArgumentType, list[Any]] = {
    ArgumentType.INT: [5, -4, 2**40, -(2**40)],
    ArgumentType.SCALAR: [0, 1, 3, math.inf, -math.inf],
}


class NoValidCall(Exception):
    """The reference answers none of the calls that were tried."""


def usual_values(kernel: Kernel, dtype: Dtype) -> dict[str, Any]:
    """Of the plain arguments. A generator is asked for the dtype, and other operators for none."""
    spec, values = kernel.operator.spec, {}
    for position, argument in enumerate(spec.schema.arguments):
        if argument.is_tensor or argument.is_list:
            continue
        values[argument.name] = choices_of(kernel, position, argument, dtype)[0]
        if argument.type is ArgumentType.DTYPE and is_generator(spec):
            values[argument.name] = torch_dtype(dtype)
        elif argument.type in (ArgumentType.DTYPE, ArgumentType.DEVICE) and argument.optional:
            values[argument.name] = None
    return values


def _nearby(choices: Mapping[Any, Sequence[Any]]) -> Iterator[dict[Any, Any]]:
    """Every way to choose. Those that leave the fewest first choices come first."""
    first = {key: options[0] for key, options in choices.items()}
    free = [key for key, options in choices.items() if len(options) > 1]
    for count in range(len(free) + 1):
        for keys in itertools.combinations(free, count):
            for values in itertools.product(*(choices[key][1:] for key in keys)):
                yield first | dict(zip(keys, values, strict=True))


def _declared_names(spec: Spec) -> list[str]:
    items = [item for pattern in spec.patterns.values() for item in pattern]
    return list(dict.fromkeys(name for item in items for name in names_in(item)))


def _row_item(spec: Spec) -> str:
    lasts = (pattern[-1] for pattern in spec.patterns.values() if pattern)
    return next((item for item in lasts if item != ANY), ROW)


def guessed_patterns(spec: Spec) -> list[Pattern]:
    """For a tensor that `shapes` says nothing about."""
    row = _row_item(spec)
    rows = [(ANY, row), (row,), (ANY,), (ANY, "1"), (), ("7", row), (row, row)]
    return rows + ([(ANY, f"{row} * 2"), (ANY, f"{row} // 2"), (f"{row} // 2",)] if row == ROW else [])


def size_names(spec: Spec) -> list[str]:
    lists = [argument.name for argument in spec.schema.arguments if argument.is_list]
    return [name for name in _declared_names(spec) if name not in lists] or [ROW]


def sections_of(name: str) -> list[Pattern]:
    """Lists that add up to a size, as split() takes them."""
    third = f"{name} // 3"
    return [
        (f"{name} // 4", third, f"{name} - {name} // 4 - {third}"),
        (third, f"{name} - {third}"),
        (name,),
        (third, "0", f"{name} - {third}"),
        ("1", "1", "1", f"{name} - 3"),
    ]


def _list_patterns(spec: Spec, argument: Argument) -> list[Pattern]:
    if argument.name in _declared_names(spec):
        return [(ROW,)]
    backwards = [tuple(map(str, reversed(range(rank)))) for rank in (3, 2)]
    usual = [("-1",), (ANY, ROW), (ROW,), (ANY,), *backwards, ("2", f"{ROW} - 2"), ("2", "-1")]
    return [*usual, *(pattern for name in size_names(spec) for pattern in sections_of(name))]


def _first_valid(kernel: Kernel) -> Sketch:
    spec = kernel.operator.spec
    declared, guesses, arguments = spec.patterns, guessed_patterns(spec), spec.schema.arguments
    values: dict[str, list[Any]] = {name: [v] for name, v in usual_values(kernel, spec.dtypes[0]).items()}
    patterns: dict[str, list[Any]] = {name: [pattern] for name, pattern in declared.items()}
    lists = [argument for argument in arguments if argument.is_list and not list_range(spec, argument)]
    patterns |= {argument.name: _list_patterns(spec, argument) for argument in lists}
    names = [name for name in (ROW, *_declared_names(spec)) if name not in patterns]
    for name, size in zip(names, itertools.cycle(_FIRST_SIZES)):
        is_fixed = name in spec.test.ranges or any(a.name == name and a.default for a in arguments)
        values[name] = [*(values[name] if is_fixed else []), size, *_OTHER_SIZES]
    for position, argument in enumerate(arguments):
        if argument.name in values and argument.type is not ArgumentType.DEVICE:
            values[argument.name] += choices_of(kernel, position, argument, spec.dtypes[0])
        if list_range(spec, argument):
            listed = choices_of(kernel, position, argument, spec.dtypes[0])
            values[argument.name] = [*listed[: len(LIST_LENGTHS)], *[None] * argument.optional]
        if argument.type in _WHOLE and not argument.is_list and argument.name not in spec.test.ranges:
            values[argument.name] += [2, 8]
    guessed = [a.name for a in arguments if a.is_tensor and a.name not in declared]
    for name in guessed:
        is_whole = name in spec.arg_dtypes and not {*FLOATS, *FLOAT8S, Dtype.BOOL} & set(
            spec.arg_dtypes[name]
        )
        # None follows the choice for all the tensors but the first, which keeps the search short.
        patterns[name] = [(ANY,) if is_whole else guesses[0] if name == guessed[0] else None, *guesses]

    choices: dict[Any, Sequence[Any]] = {"all": guesses if len(guessed) > 1 else guesses[:1]}
    # Named dimensions are changed first, so that arguments keep their defaults where they can.
    dimensions_first = sorted(values, key=lambda name: any(name == a.name for a in arguments))
    choices |= {("value", name): list(dict.fromkeys(values[name])) for name in dimensions_first}
    # Another rank is tried before fewer dimensions are, in which a transpose would do nothing.
    choices["lead"] = _LEADS
    choices |= {("pattern", name): list(dict.fromkeys(options)) for name, options in patterns.items()}
    first_error = ""
    for chosen in itertools.islice(_nearby(choices | {"has lead": (True, False)}), _MOST_PROBES):
        shapes = {name: chosen["pattern", name] for name in patterns}
        sketch = Sketch(
            chosen["lead"] if chosen["has lead"] else (),
            {name: chosen["value", name] for name in values},
            {name: chosen["all"] if pattern is None else pattern for name, pattern in shapes.items()},
        )
        found = probe(spec, sketch, _ROOM)
        if found and all(map(math.prod, found.results)):
            return sketch
        first_error = first_error or found.error
    raise NoValidCall(
        f"no arguments were found that the formula takes ({first_error or 'its results are empty'}). "
        "Describe them with 'shapes', and with 'ranges' under 'test'"
    )


@dataclass
class Geometry:
    kernel: Kernel

    def __post_init__(self) -> None:
        self.spec = self.kernel.operator.spec
        self._probes: dict[str, Probe] = {}
        self.base = _first_valid(self.kernel)
        plain = [a for a in self.spec.schema.arguments if not a.is_tensor]
        self.dimensions = [a for a in plain if a.type in _WHOLE and self._is_dimension(a)]
        for argument in self.dimensions:
            self._prefer({argument.name: (-1,) if argument.is_list else -1})
        numbers = [a.name for a in plain if a.type in (*_WHOLE, ArgumentType.SCALAR) and not a.is_list]
        named = [name for name in self.base.values if all(name != argument.name for argument in plain)]
        self.sizes = [name for name in (*named, *numbers) if self._is_size(name)]
        for name, size in zip(self.sizes, itertools.cycle(_FIRST_SIZES)):
            if (
                self.base.values[name] < min(_FIRST_SIZES)
                and name in numbers
                and name not in self.spec.test.ranges
            ):
                self._prefer({name: size})
        self.steps = {name: self._step(name) for name in self.sizes}
        self.row_sizes = [name for name in self.sizes if self._sets_a_row(name)] or self.sizes
        self.tensors = [a.name for a in self.spec.schema.arguments if a.is_tensor]
        self.indices = [name for name in self.tensors if self._is_index(name)]

    def probe(self, sketch: Sketch, longest: int = 0) -> Probe:
        key = repr(sketch)
        if key not in self._probes or self._probes[key].is_too_large:
            self._probes[key] = probe(self.spec, sketch, max(_ROOM, _LONG_ROWS * longest))
        return self._probes[key]

    def _prefer(self, values: Mapping[str, Any]) -> None:
        if self.probe(self.base.but(values)):
            self.base = self.base.but(values)

    def _is_dimension(self, argument: Argument) -> bool:
        beyond = self.base.but({argument.name: (_NO_DIMENSION,) if argument.is_list else _NO_DIMENSION})
        return "Dimension out of range" in self.probe(beyond).error

    def _grown(self, name: str) -> Iterator[tuple[int, Probe]]:
        for step in _STEPS if self.base.values[name] is not None else ():
            if found := self.probe(self.base.but({name: int(self.base.values[name]) + step})):
                yield step, found

    def _is_size(self, name: str) -> bool:
        def elements(found: Probe) -> int:
            return sum(map(math.prod, (*found.inputs, *found.results)))

        if any(name == argument.name for argument in self.dimensions):
            return False
        before = elements(self.probe(self.base))
        grows = (elements(found) > before for _, found in itertools.islice(self._grown(name), 3))
        return name in _declared_names(self.spec) or any(grows)

    def _step(self, name: str) -> int:
        """What a size must be a multiple of."""
        multiples = (step for step, _ in self._grown(name) if self.base.values[name] % step == 0)
        return next(multiples, 1)

    def _sets_a_row(self, name: str) -> bool:
        def rows(found: Probe) -> list[Shape]:
            return [shape[-1:] for shape in (*found.inputs, *found.results)]

        grown = self.resized(self.base, name, 2 * int(self.base.values[name]) + 2, shrinks=False)
        return grown is not None and rows(self.probe(grown)) != rows(self.probe(self.base))

    def _is_index(self, name: str) -> bool:
        if (FLOATS | FLOAT8S).issuperset(self.spec.arg_dtypes.get(name, self.spec.dtypes)[:1]):
            return False
        found = probe(self.spec, self.base, _ROOM, {name: _MARKED_INDEX})
        return PyTorchRaises(found.error).is_for_index or found.highest_index > _MARKED_INDEX // 2

    @functools.cached_property
    def _takes_any_rank(self) -> bool:
        return all(self.probe(self.base.led_by(lead)) for lead in _LEADS[:3])

    def led_by(self, sketch: Sketch, lead: Shape) -> Sketch:
        """With about as many rows as `lead` has, in the rank that the operator needs."""
        rank = len(self.base.lead)
        if self._takes_any_rank or len(lead) == rank:
            return sketch.led_by(lead)
        first = self.base.lead[:-1] if math.prod(lead) >= math.prod(self.base.lead) else (1,) * (rank - 1)
        return sketch.led_by((*first, -(-math.prod(lead) // math.prod(first)))[:rank])

    def in_every_rank(self) -> list[Sketch]:
        """The small uneven calls that have an answer."""
        return [sketch for sketch in map(self.base.led_by, _LEADS) if self.probe(sketch)]

    def resized(self, sketch: Sketch, name: str, size: int, shrinks: bool = True) -> Sketch | None:
        """With a size at about this value. Others follow it where they must, or shrink to make room."""
        size = -(-size // self.steps[name]) * self.steps[name]
        low, high = self.spec.test.ranges.get(name, (0, math.inf))
        others = [other for other in self.sizes if other != name and other not in self.spec.test.ranges]
        smaller = [{other: least * self.steps[other] for other in others} for least in (2, 1) if shrinks]
        follows = [{other: value} for value in (size // 2, 2 * size + 6, size) for other in others]
        for shrunk, followed in (
            itertools.product([{}, *smaller], [{}, *follows]) if low <= size <= high else ()
        ):
            candidate = sketch.but({**shrunk, **followed, name: size})
            if self.probe(candidate, size):
                return candidate
        return None

    def base_in(self, dtype: Dtype) -> Sketch:
        """Plain arguments take their usual values for the dtype, unless the search had to change them."""
        first, own = (usual_values(self.kernel, each) for each in (self.spec.dtypes[0], dtype))
        kept = {name: value for name, value in own.items() if self.base.values[name] == first[name]}
        return self.base.but({name: value for name, value in kept.items() if name not in self.sizes})

    def _refuses_all_positive(self, name: str, values: Sequence[Any]) -> bool:
        return not any(value and value > 0 and self.probe(self.base.but({name: value})) for value in values)

    def variations(self, dtype: Dtype) -> dict[str, list[Any]]:
        """The other values of each argument that is neither a size nor a dimension, and None for any."""
        found = {}
        for position, argument in enumerate(self.spec.schema.arguments):
            values = [v for v in choices_of(self.kernel, position, argument, dtype) if v is not GIVEN]
            if list_range(self.spec, argument):
                given = self.base.values[argument.name]
                values = [v for v in values if v is None or not given or len(v) == len(given)]
            elif argument.name in self.sizes or argument.is_list or argument in self.dimensions:
                values = [None] if argument.optional else []
                values += [argument.default.value] if argument.default else []
            elif argument.name not in self.spec.test.ranges:
                values += _FURTHER.get(argument.type, [])
                if argument.type is ArgumentType.FLOAT and self._refuses_all_positive(argument.name, values):
                    values.append(_FRACTION)
            usual = self.base_in(dtype).values.get(argument.name, GIVEN)
            found[argument.name] = [value for value in dict.fromkeys(values) if value != usual]
        return found

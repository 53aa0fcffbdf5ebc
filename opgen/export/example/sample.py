"""Finding one small call that an operator takes."""

import ast
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from opgen.dtypes import FLOATS, AnyDtype, Dtype
from opgen.export.example.shapes import CallShapes, InvalidCall, Shape
from opgen.export.interface import Interface
from opgen.frontend.dimensions import Size, parse_sizes
from opgen.ir.operator import Operator
from opgen.passes.signatures import Signature, signatures
from opgen.spec.schema import Argument, ArgumentType

_MOST_TRIES = 3000
_MOST_ELEMENTS = 1 << 22
_LEADS = [(2,), (2, 3), (), (2, 3, 4)]
_WIDTHS = [8, 4, 2, 16, 12, 64, 256]
_ARITHMETIC: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}
_Form = Callable[[Shape, int], Shape]  # from the leading dimensions and a width
_TENSOR_FORMS: list[_Form] = [
    lambda lead, width: (*lead, width),
    lambda lead, width: (width,),
    lambda lead, width: lead,
    lambda lead, width: (width, width),
    lambda lead, width: (*lead, 1),
    lambda lead, width: (*lead, width // 2),
    lambda lead, width: (),
]
_LIST_FORMS: list[_Form] = [
    *_TENSOR_FORMS[1::-1],
    lambda lead, width: (-1,),
    lambda lead, width: tuple(range(len(lead), -1, -1)),
    lambda lead, width: (2, -1),
    lambda lead, width: (width // 2, width - width // 2),
    lambda lead, width: (width // 4, width // 4, width - width // 4 * 2),
]


@dataclass(frozen=True)
class SampleCall:
    signature: Signature
    arguments: tuple[Any, ...]  # with a tensor's shape in its place
    results: tuple[tuple[Shape, AnyDtype], ...]


def _nearest_first(choices: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    """Every way to choose, by how many first choices it leaves."""
    first = {key: options[0] for key, options in choices.items()}
    free = [key for key, options in choices.items() if options[1:]]
    for count in range(len(free) + 1):
        for keys in itertools.combinations(free, count):
            for values in itertools.product(*(choices[key][1:] for key in keys)):
                yield first | dict(zip(keys, values, strict=True))


def _plain_choices(signature: Signature, position: int, argument: Argument) -> list[Any]:
    spec = signature.operator.spec
    default = [argument.default.value] if argument.default else []
    if argument.type is ArgumentType.DTYPE:
        is_left_out = argument.optional and bool(signature.operator.main_tensors)
        return [None if is_left_out else signature.named[position]]
    if argument.is_list:
        return [*((value,) if isinstance(value, int) else value for value in default), *_LIST_FORMS]
    # With nothing else to go by, the registry takes a whole Scalar for an integer.
    fraction = 0.5 if signature.main in FLOATS and not (signature.inputs or signature.named) else 0
    others: dict[ArgumentType, list[Any]] = {
        ArgumentType.DEVICE: [None],
        ArgumentType.BOOL: [False, True],
        ArgumentType.STR: [*_texts_compared(signature.operator, position), ""],
        ArgumentType.FLOAT: [2.0, 0.5, 8.0, 0.0],
        ArgumentType.SCALAR: [
            number + fraction for number in (*((2, 8) if position % 2 == 0 else (8, 2)), 1, 0)
        ],
    }
    numbers = others.get(argument.type, [4, -1, 0, 1, 2, 8, 16])
    if argument.name == "output_size":  # of repeat_interleave, and an example's repeats are 1
        numbers = _WIDTHS
    if bounds := spec.test.ranges.get(argument.name):
        middle = type(numbers[0])(sum(bounds) / 2)
        numbers = [*(number for number in numbers if bounds[0] <= number <= bounds[1]), middle]
    return [*default, *numbers]


def _texts_compared(operator: Operator, position: int) -> list[object]:
    queries = (node.detail for branch in operator.branches for node, _ in branch.conditions)
    return [q.operand for q in queries if getattr(q, "what", "") == "text_is" and q.position == position]


def _declared_shape(sizes: Sequence[Size], chosen: Mapping[str, Any]) -> Shape:
    """A size that is no plain arithmetic is guessed, and the spec's checks judge the guess."""

    def value(node: ast.expr) -> Any:
        if isinstance(node, ast.Constant):
            return chosen["<lead>"] if node.value is ... else node.value
        if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
            sides = value(node.left), value(node.right)
            if all(type(side) is int for side in sides) and sides[1]:
                return _ARITHMETIC[type(node.op)](*sides)
        found = chosen.get(node.id) if isinstance(node, ast.Name) else None
        return found if isinstance(found, int | tuple) else chosen["<width>"]

    items = (value(size.expression) for size in sizes)
    return tuple(size for item in items for size in (item if isinstance(item, tuple) else [item]))


def _candidates(signature: Signature) -> Iterator[tuple[Any, ...]]:
    arguments = signature.operator.arguments
    declared = {name: parse_sizes(texts) for name, texts in signature.operator.spec.shapes.items()}
    named = sorted({name for sizes in declared.values() for size in sizes for name in size.names})
    choices: dict[str, Sequence[Any]] = dict.fromkeys(named, _WIDTHS)
    for position, argument in enumerate(arguments):
        if not argument.is_tensor:
            choices[argument.name] = _plain_choices(signature, position, argument)
        elif argument.name not in declared:
            choices[argument.name] = _TENSOR_FORMS
    for chosen in _nearest_first(choices | {"<lead>": _LEADS, "<width>": _WIDTHS}):
        lead, width = chosen["<lead>"], chosen["<width>"]
        values = {name: value(lead, width) if callable(value) else value for name, value in chosen.items()}
        values |= {name: _declared_shape(sizes, values) for name, sizes in declared.items()}
        yield tuple(values[argument.name] for argument in arguments)


def _is_shown_well(signature: Signature, arguments: Sequence[Any], results: Sequence[Shape]) -> bool:
    operator = signature.operator
    written = [arguments[at] for at, argument in enumerate(operator.arguments) if argument.alias]
    shapes = [*(arguments[at] for at in signature.inputs), *results]
    return (
        all(0 < math.prod(shape) <= _MOST_ELEMENTS and min(shape, default=1) > 0 for shape in shapes)
        and (operator.is_staged or len(set(results)) == 1)
        and list(results[len(results) - len(written) :]) == written
    )


def sample_call(interface: Interface) -> SampleCall | None:
    """With every optional tensor given, and in float32 if that is listed."""

    def oddness(signature: Signature) -> tuple[int, bool, int]:
        differentiated = (
            signature.inputs[p.gradient_of] for p in interface.outputs if p.gradient_of is not None
        )
        others = sum(dtype is not signature.main for dtype in signature.named.values())
        return (
            sum(dtype not in FLOATS for dtype in differentiated),
            signature.main is not Dtype.FLOAT32,
            others,
        )

    operator = interface.widened
    ordered = sorted(signatures(operator, interface.core_dtypes or interface.dtypes), key=oddness)
    signature = next(each for each in ordered if any(map(each.can_take, operator.branches)))
    for arguments in itertools.islice(_candidates(signature), _MOST_TRIES):
        zero_dims = frozenset(at for at in signature.inputs if arguments[at] == ())
        typed = Signature(operator, signature.main, signature.inputs, zero_dims, signature.named)
        try:
            branch, shapes = CallShapes(typed, arguments).results()
        except InvalidCall:
            continue
        if _is_shown_well(typed, arguments, shapes):
            return SampleCall(typed, arguments, tuple(zip(shapes, typed.outputs(branch), strict=True)))
    return None

"""The calls that an operator is tested with, and those of a pointwise one. Sizes come from its own tiling."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from opgen.chips import Soc
from opgen.dtypes import Category, Dtype
from opgen.graphs import in_dependency_order
from opgen.ir.composite import Run
from opgen.ir.graph import Role
from opgen.ir.operator import Operator
from opgen.schedule.model import Kernel
from opgen.schedule.planner import dense_tile
from opgen.spec.model import Spec, Variant
from opgen.spec.schema import Argument, ArgumentType
from opgen.verify.reference import torch_dtype
from opgen.verify.values import MOST_SPECIALS, Flavour

Layout = Literal[
    "dense",
    "offset",
    "reversed",
    "rotated",
    "channels last",
    "row slice",
    "every other",
    "expanded",
    "constant rows",
    "on the CPU",
]
Mode = Literal["call", "gradient", "out", "inplace", "scalar"]

_MOST_SETTINGS = 64
_SCALAR_TURNS = 6
_EVERY_HALF = 2**16
_SPECIAL_PAIRS = MOST_SPECIALS**2


@dataclass(frozen=True)
class Form:
    shape: tuple[int, ...]
    layout: Layout = "dense"


@dataclass(frozen=True)
class Planted:
    """One element, for which PyTorch raises."""

    name: str
    value: int
    place: int  # counted through all dimensions


@dataclass(frozen=True)
class Case:
    dtype: Dtype
    forms: tuple[Form, ...]  # of the tensor arguments in turn; they start again after the first
    flavour: Flavour = "tame"
    mode: Mode = "call"
    others: Mapping[str, Any] = field(default_factory=dict)  # other arguments, and tensors that are None
    other_dtype: Dtype | None = None  # of the main tensors but one
    turn: int = 0  # which tensor keeps `dtype`, and which of its own dtypes an argument takes
    axis: int = -1  # along which the rows of a flavour such as "telling" lie
    first_kind: int = 0  # of such rows
    table_rows: Mapping[str, int] = field(default_factory=dict)  # by each tensor that indexes a table
    result_layout: Layout = "dense"  # of `out`, and of the results' gradients
    same: tuple[str, str] | None = None  # a written argument, and another that is the same tensor
    planted: Planted | None = None

    def form_of(self, index: int) -> Form:
        first, *rest = self.forms
        return rest[(index - 1) % len(rest)] if index and rest else first

    def __str__(self) -> str:
        forms = " with ".join(
            f"{form.shape}{'' if form.layout == 'dense' else ' ' + form.layout}" for form in self.forms
        )
        dtypes = self.dtype.value + (f" with {self.other_dtype.value}" if self.other_dtype else "")
        others = [f"{name}={value!r}" for name, value in self.others.items()]
        others += [" is ".join(self.same)] if self.same else []
        others += [f"{self.planted.value} in {self.planted.name}"] if self.planted else []
        mode: list[str] = [] if self.mode == "call" else [self.mode]
        mode += [] if self.result_layout == "dense" else [f"{self.result_layout} results"]
        return ", ".join([*mode, dtypes, *([forms, f"{self.flavour} values"] if forms else []), *others])


LIST_LENGTHS = (2, 1, 3, 4)
GIVEN = object()

_LAYOUTS = (
    (Form((3, 1001), "offset"),),
    (Form((37, 65), "reversed"),),
    (Form((3, 5, 7), "rotated"),),
    (Form((2, 5, 9, 7), "channels last"),),
    (Form((33, 127), "row slice"),),
    (Form((40, 128), "row slice"),),
    (Form((5, 301), "every other"),),
    (Form((70, 33), "expanded"),),
)
_PAIRS = (
    (Form((130, 100)), Form((100,))),
    (Form((130, 100)), Form((130, 1))),
    (Form((9, 1, 3)), Form((7, 1)), Form((3,))),
    (Form((2, 20000)), Form((20000,))),
    (Form((5000,)), Form(())),
    (Form(()), Form((77,))),
    (Form((300,)), Form((), "on the CPU")),
    (Form((70, 96)), Form((70, 96), "reversed")),
    (Form((33, 45), "reversed"), Form((33, 45), "row slice")),
    (Form((0, 3)), Form((1, 3))),
)


def _texts(operator: Operator, name: str) -> list[str]:
    """The strings that the formula compares an argument with."""
    if operator.composite:
        parts = (step.part for step in operator.composite.steps if isinstance(step, Run))
        return [text for part in parts for text in _texts(part, name)]
    conditions = [node for branch in operator.branches for node, _ in branch.conditions]
    queries = [
        n.detail for n in in_dependency_order(conditions, lambda n: n.operands) if n.role is Role.QUERY
    ]
    return [
        query.operand
        for query in queries
        if query.what == "text_is" and operator.arguments[query.position].name == name
    ]


def list_range(spec: Spec, argument: Argument) -> tuple[float, float] | None:
    """That of a list's items, if they are drawn as numbers and are not guessed to be a shape."""
    usual = (0.5, 2.5) if argument.type is ArgumentType.FLOAT else None
    return spec.test.ranges.get(argument.name, usual) if argument.is_list else None


def _lists_within(argument: Argument, low: float, high: float) -> list[tuple[float, ...]]:
    """Of each likely length. The usual ones come first."""
    number = float if argument.type is ArgumentType.FLOAT else round
    lengths = [int(argument.brackets[1:-1])] if argument.brackets != "[]" else LIST_LENGTHS
    middle = (low + high) / 2
    cycles = [(middle,), (low,), (high,), (low, high, middle), (high, middle, low)]
    return [tuple(number(cycle[at % len(cycle)]) for at in range(n)) for cycle in cycles for n in lengths]


def choices_of(kernel: Kernel, position: int, argument: Argument, dtype: Dtype) -> list[Any]:
    """The first is the usual one."""
    is_whole = argument.type in (ArgumentType.INT, ArgumentType.SYMINT) or (
        argument.type is ArgumentType.SCALAR and dtype.category is not Category.FLOAT
    )
    values: list[Any]
    if argument.is_tensor or argument.is_tensor_list:
        values = [GIVEN]
    elif bounds := list_range(kernel.operator.spec, argument):
        values = _lists_within(argument, *bounds)
    elif argument.is_list:
        values = [(2, 3)]
    elif argument.type is ArgumentType.DEVICE:
        values = ["npu"]
    elif argument.type is ArgumentType.DTYPE:
        spec = kernel.operator.spec
        values = [*map(torch_dtype, spec.arg_dtypes.get(argument.name) or (dtype, *spec.dtypes))]
    elif argument.type is ArgumentType.STR:
        values = _texts(kernel.operator, argument.name) or ["text"]
    elif argument.type is ArgumentType.BOOL:
        values = [True, False]
    elif bounds := kernel.operator.spec.test.ranges.get(argument.name):
        low, high = bounds
        values = [round(value) if is_whole else value for value in ((low + high) / 2, low, high)]
    else:
        values = [position + 1, 0, -1] if is_whole else [0.3 + 0.4 * position, 2.0, -0.75]
    defaults = [argument.default.value] if argument.default and argument.default.value is not None else []
    return [*dict.fromkeys([*defaults, *values]), *([None] if argument.optional else [])]


def settings(kernel: Kernel, dtype: Dtype) -> list[dict[str, Any]]:
    """The other arguments' values: all usual, each varied alone, and then the ways that they can branch."""
    arguments = kernel.operator.arguments
    choices = [choices_of(kernel, at, argument, dtype) for at, argument in enumerate(arguments)]
    usual = tuple(values[0] for values in choices)
    alone = [(*usual[:at], value, *usual[at + 1 :]) for at, values in enumerate(choices) for value in values]
    deciding = [
        [v for v in values if v is values[0] or v is None or isinstance(v, bool | str)] for values in choices
    ]
    rows = dict.fromkeys([usual, *alone, *itertools.islice(itertools.product(*deciding), _MOST_SETTINGS)])
    return [
        {a.name: value for a, value in zip(arguments, row, strict=True) if value is not GIVEN} for row in rows
    ]


def usual_setting(kernel: Kernel, dtype: Dtype) -> dict[str, Any]:
    return settings(kernel, dtype)[0]


def _share_with_full_tiles(kernel: Kernel, tile: int) -> int:
    """The host's estimate takes tiles of about the root of 1,200 times a core's share, until they fill UB."""
    return max(2 * tile, 0 if kernel.tile_elems else tile * tile // 1100)


def _boundary_sizes(kernel: Kernel, soc: Soc, dtype: Dtype, thorough: bool) -> list[int]:
    cores = min(soc.vector_cores, kernel.max_cores or soc.vector_cores)
    tile, share = dense_tile(kernel, dtype), min(kernel.min_elems_per_core, 2**20)
    line = 512 // dtype.size
    sizes = [1, 33, 2 * share + 1, cores * tile + line + 1]
    if thorough:
        sizes += [7, 63, 64, 65, line - 1, line + 1, 2 * share - 1, tile, tile + 1, cores * tile]
        sizes.append(cores * _share_with_full_tiles(kernel, tile) + 5 * line - 1)
    return sorted(set(sizes))


def dtype_turns(spec: Spec) -> int:
    """So many turns give each argument each of its own dtypes."""
    return max(map(len, spec.arg_dtypes.values()), default=1)


def lower_dtypes(dtype: Dtype) -> Sequence[Dtype]:
    return {
        Dtype.FLOAT32: [Dtype.FLOAT16, Dtype.BFLOAT16, Dtype.INT64, Dtype.UINT8, Dtype.BOOL],
        Dtype.FLOAT16: [Dtype.INT32, Dtype.INT8],
        Dtype.BFLOAT16: [Dtype.INT16],
        Dtype.INT64: [Dtype.INT32, Dtype.UINT8],
        Dtype.INT32: [Dtype.INT8, Dtype.BOOL],
        Dtype.INT16: [Dtype.UINT8],
    }.get(dtype, [] if dtype.is_float8 else [Dtype.BOOL])


def _cases_in(kernel: Kernel, soc: Soc, dtype: Dtype, thorough: bool) -> Iterator[Case]:
    operator = kernel.operator
    spec, several = operator.spec, sum(argument.is_tensor for argument in operator.arguments) > 1
    usual, *other_settings = settings(kernel, dtype)
    base = Case(dtype, (Form((_SPECIAL_PAIRS,)),), others=usual)

    for shape in [
        (),
        (0, 3),
        *((size,) for size in _boundary_sizes(kernel, soc, dtype, thorough)),
        *spec.test.shapes,
    ]:
        yield replace(base, forms=(Form(shape),))
    yield replace(base, forms=(Form((_EVERY_HALF,)),), flavour="wild")
    for turn in range(dtype_turns(spec)):
        yield replace(base, flavour="special", turn=turn)
    for others in other_settings:
        yield replace(base, others=others)
        yield replace(base, others=others, flavour="special")
    for forms in (*_LAYOUTS, *(_PAIRS if several else ())):
        yield replace(base, forms=forms)
    for other_dtype in lower_dtypes(dtype) if len(operator.main_tensors) > 1 else ():
        if spec.custom and other_dtype.category is not dtype.category:
            continue  # a body gets all of them as floats, where PyTorch might first work in integers
        for turn in (0, len(operator.main_tensors) - 1):
            yield replace(base, other_dtype=other_dtype, turn=turn, flavour="special")
            yield replace(base, other_dtype=other_dtype, turn=turn, forms=_PAIRS[2])

    for variant in spec.variants:
        mode: Mode = variant.value
        yield replace(base, mode=mode)
        if variant is Variant.SCALAR:
            for turn in range(_SCALAR_TURNS):
                yield replace(base, mode=mode, flavour="special", turn=turn)
        else:
            yield replace(base, mode=mode, forms=(Form((20, 64), "row slice"), Form((64,))))
    if operator.backward and (dtype.category is Category.FLOAT or spec.arg_dtypes):
        for others in (usual, *other_settings):
            yield replace(base, mode="gradient", others=others)
            yield replace(base, mode="gradient", others=others, flavour="kinks")
        uneven = replace(base, mode="gradient", forms=(Form((3, 5, 7), "rotated"), Form((3, 5, 7))))
        yield replace(uneven, result_layout="reversed")
        if thorough:
            yield replace(uneven, forms=(Form((3, 5, 7)),), result_layout="rotated")
            yield replace(uneven, result_layout="expanded")
        if several and (thorough or dtype is Dtype.FLOAT32):
            yield replace(uneven, forms=(Form((3, 50), "reversed"), Form((50,))))
            yield replace(uneven, forms=_PAIRS[2], result_layout="row slice")


def cases(kernel: Kernel, soc: Soc) -> list[Case]:
    dtypes = kernel.operator.spec.dtypes
    return [case for dtype in dtypes for case in _cases_in(kernel, soc, dtype, thorough=dtype is dtypes[0])]

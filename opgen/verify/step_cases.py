"""The calls that an operator over lists of tensors, or with a counted loop, is tested with."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from opgen.dtypes import Category, Dtype
from opgen.ir.composite import Repeat, Stack
from opgen.runtime.named_dimensions import ANY, evaluate_sizes, names_in
from opgen.schedule.model import Kernel
from opgen.spec.model import Spec
from opgen.spec.schema import Argument
from opgen.verify.cases import Form, Layout, Mode, settings
from opgen.verify.flat_specs import item_name
from opgen.verify.reference import torch_dtype
from opgen.verify.sample import Operand, SameAs, Sample
from opgen.verify.values import Flavour, ValueSource

Shape = tuple[int, ...]
Twist = Literal[
    "",
    "dtypes by item",
    "dtypes by argument",
    "strides by argument",
    "a longer first list",
    "an item twice",
    "a list twice",
    "a row for all",
]

_SPARE_SIZE = 3  # of a declared dimension that the case has no size for
_MOST_DECLARED = 50_000
_FEW_TURNS = 3
_SHOWN_ITEMS = 6
_OTHER_LAYOUTS: tuple[Layout, ...] = ("dense", "reversed", "every other", "offset")


def _dense(*shapes: Shape) -> tuple[Form, ...]:
    return tuple(map(Form, shapes))


_FEW = _dense((3, 50), (7, 9), (1, 130))
_ALIKE = _dense((5, 33)) * 3
_LISTS = (
    _dense((4, 33)),
    _dense((1,), (70001,), (), (63,), (2, 3, 65), (4097,)),
    _dense((0,), (9,), (3, 0), (200,), (0, 5)),
    _dense((0, 4)),
    _ALIKE,
    (Form((3, 1001), "offset"), Form((37, 65), "reversed"), Form((33, 127), "row slice"), Form((6, 8))),
)
# They need the second size of table, and more than one launch.
_LONG_LISTS = (
    _dense(*((1 + at % 3, 1 + 37 * at) for at in range(26))),
    _dense(*((1, 1 + at % 9) for at in range(270))),
)
_MATRICES = (
    *_dense(
        (1, 4, 4), (37, 4, 4), (3000, 3, 3), (20, 16, 16), (3, 5, 7), (2, 40, 40), (0, 4, 4), (2, 9, 1, 1)
    ),
    *_dense((6, 6), (70, 8), (300,), (9000,), ()),
    Form((9, 5, 5), "reversed"),
    Form((9, 6, 6), "row slice"),
)


@dataclass(frozen=True)
class StepCase:
    dtype: Dtype
    forms: tuple[Form, ...]  # of each list's items; without lists, the one of all tensors
    others: Mapping[str, Any] = field(default_factory=dict)
    flavour: Flavour = "tame"
    mode: Mode = "call"
    twist: Twist = ""

    def __str__(self) -> str:
        shown = [f"{form.shape} {form.layout}".removesuffix(" dense") for form in self.forms[:_SHOWN_ITEMS]]
        shown += [f"... ({len(self.forms)} in all)"] * (len(self.forms) > _SHOWN_ITEMS)
        words = [self.mode * (self.mode != "call"), self.dtype.value, f"[{', '.join(shown)}]", self.twist]
        others = (f"{name}={value!r}" for name, value in self.others.items())
        return ", ".join(filter(None, [*words, f"{self.flavour} values", *others]))


def declared_shape(spec: Spec, name: str, like: Shape, scope: dict[str, Any]) -> Shape:
    """As near to `like` as the spec's `shapes` allow. The sizes that it settles join `scope`."""
    spare, shape = list(like), list[int]()
    for item in reversed(spec.patterns.get(name, (ANY,))):
        if item == ANY:
            shape[:0] = scope.setdefault(ANY, tuple(spare)) if name in spec.patterns else spare
        else:
            size = spare.pop() if spare else _SPARE_SIZE
            scope |= {unknown: size for unknown in names_in(item) if unknown not in scope}
            shape[:0] = evaluate_sizes(item, scope)
    return tuple(shape)


def draw_step_sample(spec: Spec, case: StepCase, source: ValueSource) -> Sample:
    inputs, scope = dict[str, Any](), dict(case.others)
    lists = [argument.name for argument in spec.schema.arguments if argument.is_tensor_list]

    def drawn(argument: Argument, form: Form, position: int, at: int = 0) -> Operand:
        turn = {"dtypes by item": at, "dtypes by argument": position}.get(case.twist, 0)
        dtypes = spec.arg_dtypes.get(argument.name, spec.dtypes)
        dtype = torch_dtype(dtypes[(spec.dtypes.index(case.dtype) + turn) % len(dtypes)])
        bounds = spec.test.ranges.get(argument.name)
        values = source.draw(case.flavour, math.prod(form.shape), dtype, bounds, position)
        other = _OTHER_LAYOUTS[(position + at) % len(_OTHER_LAYOUTS)]
        return Operand(
            values.reshape(form.shape), other if case.twist == "strides by argument" else form.layout
        )

    for position, argument in enumerate(spec.schema.arguments):
        name = argument.name
        if argument.is_tensor_list:
            is_longer = case.twist == "a longer first list" and name == lists[0]
            for at, form in enumerate(case.forms + case.forms[:1] * is_longer):
                inputs[item_name(name, at)] = drawn(argument, form, position, at)
            if case.twist == "an item twice":
                inputs[item_name(name, len(case.forms) - 1)] = SameAs(item_name(name, 0))
            if case.twist == "a list twice" and name in lists[1:2]:
                inputs |= {
                    item_name(name, at): SameAs(item_name(lists[0], at)) for at in range(len(case.forms))
                }
        elif name in case.others:
            inputs[name] = case.others[name]
        else:
            form = case.forms[0] if case.forms else Form(())
            if lists:
                form = Form(form.shape[-1:] if case.twist == "a row for all" or name in spec.shapes else ())
            inputs[name] = drawn(
                argument, replace(form, shape=declared_shape(spec, name, form.shape, scope)), position
            )
    return Sample(inputs, case.mode)


def _is_modest(spec: Spec, case: StepCase) -> bool:
    """Under a pattern such as [N, N], a long row would become a vast matrix."""
    like = case.forms[0].shape if case.forms else ()
    shapes = (declared_shape(spec, name, like, dict(case.others)) for name in spec.shapes)
    return all(math.prod(shape) <= _MOST_DECLARED for shape in shapes)


def _list_cases(kernel: Kernel, base: StepCase, thorough: bool) -> Iterator[StepCase]:
    spec, composite = kernel.operator.spec, kernel.operator.composite
    assert composite
    if not any(isinstance(step, Stack) and step.broadcasts for step in composite.steps):
        yield replace(base, forms=())  # but Python's sum() of nothing is no tensor
    for forms in (*_LISTS, *(_LONG_LISTS if thorough else ())):
        yield replace(base, forms=forms)
    twists: list[Twist] = ["strides by argument", "an item twice"]
    if spec.dtypes[1:] or spec.arg_dtypes:
        twists += ["dtypes by item", "dtypes by argument"]
    if sum(argument.is_tensor_list for argument in spec.schema.arguments) > 1:
        twists += ["a longer first list", "a list twice"]
    if any(argument.is_tensor for argument in spec.schema.arguments):
        twists.append("a row for all")
    yield from (replace(base, forms=_ALIKE, twist=twist) for twist in twists)


def _with_few_turns(others: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    """With an odd argument a long loop may be chaotic, and then no two ways to round agree."""
    return {n: min(v, _FEW_TURNS) if type(v) is int and v == usual[n] else v for n, v in others.items()}


def _cases_in(kernel: Kernel, dtype: Dtype, thorough: bool) -> Iterator[StepCase]:
    spec, composite = kernel.operator.spec, kernel.operator.composite
    assert composite
    usual, *other_settings = settings(kernel, dtype)
    if any(isinstance(step, Repeat) for step in composite.steps):
        other_settings = [_with_few_turns(others, usual) for others in other_settings]
    has_lists = spec.schema.has_tensor_lists
    base = StepCase(dtype, _FEW if has_lists else _dense((70, 5, 5)), usual)
    shaped = (
        _list_cases(kernel, base, thorough) if has_lists else (replace(base, forms=(f,)) for f in _MATRICES)
    )
    yield from (case for case in shaped if _is_modest(spec, case))
    yield from (replace(base, forms=(Form(shape),) * (1 + has_lists)) for shape in spec.test.shapes)
    yield from (replace(base, others=others) for others in (usual, *other_settings))
    yield replace(base, flavour="special")
    yield replace(base, flavour="kinks")
    # In 16 bits, the gradient is rounded between steps too, which the reference cannot follow.
    if composite.has_gradient and dtype.category is Category.FLOAT and dtype.size > 2:
        base = replace(base, mode="gradient")
        yield from (replace(base, others=others) for others in (usual, *other_settings))
        yield replace(base, twist="strides by argument")
        if has_lists:
            yield replace(base, forms=_ALIKE, twist="an item twice")


def step_cases(kernel: Kernel) -> list[StepCase]:
    dtypes = kernel.operator.spec.dtypes
    return [case for dtype in dtypes for case in _cases_in(kernel, dtype, thorough=dtype is dtypes[0])]

"""Calls with one element that must stop them, and calls in which a written tensor is also another argument.

Each is made from one of the operator's ordinary cases, so that it has shapes that the operator takes.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch

from opgen.dtypes import FLOATS
from opgen.ir.operator import Operator
from opgen.spec.model import Variant
from opgen.verify.cases import Case, Planted
from opgen.verify.inputs import draw_sample
from opgen.verify.sample import Sample
from opgen.verify.valid_integers import watched
from opgen.verify.values import ValueSource

_SMALL, _LARGE = 30, 20_000  # elements: more than a block, and enough for several cores


def _drawn(operator: Operator, case: Case) -> Sample:
    return draw_sample(operator, case, ValueSource(torch.Generator().manual_seed(0)))


def _elements(case: Case) -> int:
    return max((math.prod(form.shape) for form in case.forms), default=0)


def _plain_calls(cases: Sequence[Case]) -> Iterator[Case]:
    """A small and a large one for each dtype, and for each choice among the strings and dtypes."""
    groups: dict[str, list[Case]] = {}
    for case in cases:
        is_plain = (
            case.mode == "call" and not case.other_dtype and all(f.layout == "dense" for f in case.forms)
        )
        if is_plain and case.flavour in ("tame", "telling") and _elements(case) >= _SMALL:
            texts = [value for value in case.others.values() if isinstance(value, str)]
            groups.setdefault(repr((case.dtype, case.turn, texts)), []).append(case)
    for group in groups.values():
        small, large = (min(group, key=lambda case: abs(_elements(case) - size)) for size in (_SMALL, _LARGE))
        yield from [small] if small is large else [small, large]


def _stopping(operator: Operator, case: Case) -> Iterator[Case]:
    spec = operator.spec
    if case.dtype in FLOATS and all(FLOATS.issuperset(own) for own in spec.arg_dtypes.values()):
        return
    sample = _drawn(operator, case)
    watch, error = watched(spec, sample)
    values = [0] if watch.zero_divisors else []
    for rows in {rows for _, rows in watch.lookups}:
        values += [rows, -1, -rows - 1, 2**32]
    for (name, operand), value in itertools.product(sample.operands(), () if str(error) else values):
        dtype, count = operand.values.dtype, operand.values.numel()
        if dtype.is_floating_point or not count or torch.tensor(value).to(dtype).item() != value:
            continue
        for place in {count - 1, 0 if _elements(case) < _LARGE // 2 else count // 2}:
            planted = replace(case, planted=Planted(name, value, place))
            if str(watched(spec, _drawn(operator, planted))[1]):
                yield planted


def _with_one_tensor_twice(operator: Operator, case: Case) -> Iterator[Case]:
    spec = operator.spec
    written = [argument.name for argument in operator.arguments if argument.alias]
    if Variant.INPLACE in spec.variants and case.dtype is spec.dtypes[0]:
        case, written = replace(case, mode="inplace"), [operator.arguments[0].name]
    if not written or sum(argument.is_tensor for argument in operator.arguments) < 2:
        return
    kinds = {
        name: (operand.values.shape, operand.values.dtype, spec.test.ranges.get(name))
        for name, operand in _drawn(operator, case).operands()
    }
    for target, other in itertools.product(written, kinds):
        if kinds.get(target) == kinds[other] and other not in written[: written.index(target) + 1]:
            yield replace(case, same=(target, other))


def hazard_cases(operator: Operator, cases: Sequence[Case]) -> list[Case]:
    return [
        hazard
        for case in _plain_calls(cases)
        for hazard in (*_with_one_tensor_twice(operator, case), *_stopping(operator, case))
    ]

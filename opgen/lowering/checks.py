"""The tests for values that PyTorch raises for: an integer divisor of zero, and a class out of range.

They are roots of a program beside its results, so no branch or simplification can skip one.
"""

import operator
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from opgen.dtypes import Dtype
from opgen.formula.graph import Node, Query, Role
from opgen.graphs import in_dependency_order
from opgen.lowering.instructions import Kind
from opgen.lowering.integers import is_nonzero
from opgen.lowering.integers.division import DIVISIONS, zero_divisor_test
from opgen.lowering.integers.either_width import is_negative
from opgen.lowering.lanes import Converter, has_dtype, host_number
from opgen.lowering.program import Check
from opgen.lowering.values import Guard, Value

ZERO_DIVISOR = "integer division by zero"
CLASS_OUT_OF_RANGE = "class out of range"


def _at_run_time(guard: Guard) -> Guard | None:
    """Without what is known already. None if it never holds."""
    if any(condition.constant is (not holds) for condition, holds in guard):
        return None
    return tuple(pair for pair in guard if pair[0].constant is None)


def _check(message: str, failed: Value, guard: Guard, *tests: tuple[Guard, Value]) -> Iterator[Check]:
    live = [(own, test) for under, test in tests if (own := _at_run_time(under)) is not None]
    if failed.constant is not False and (left := _at_run_time(guard)) is not None:
        yield Check(message, failed, left, () if failed.uniform else tuple(live), ())


def _divisor_checks(to: Converter, node: Node, may_be_numbers: Collection[int]) -> Iterator[Check]:
    name, dtype, divisor = node.detail.name.lstrip("_"), node.common, node.operands[1]
    a, b = (to.integer(operand, dtype, exact=True) for operand in node.operands)
    guard = ((to.is_float(dtype), False),)
    tests = [zero_divisor_test(name, a, b, is_short=False)]
    if not to.is_wide(dtype):
        is_int32 = has_dtype(dtype, Dtype.INT32)
        short = zero_divisor_test(name, a, b, is_short=True)
        tests = [(((is_int32, True),), tests[0][1]), (((is_int32, False),), short[1])]
    yield from _check(ZERO_DIVISOR, ~is_nonzero(b), guard, *tests)
    if divisor.role is Role.TENSOR and divisor.detail in may_be_numbers and not b.uniform:
        as_number = Converter(replace(to.assumption, numbers=(divisor.detail,)))
        is_number = host_number(Query("is_number", divisor.detail), Kind.MASK)
        is_zero = ~is_nonzero(as_number.integer(divisor, dtype, exact=True))
        yield from _check(ZERO_DIVISOR, is_zero, (*guard, (is_number, True)))


def _class_checks(to: Converter, node: Node) -> Iterator[Check]:
    if to.may_be_float(node.common):  # whole numbers, and so few classes that their middle is exact
        index, count = map(to.real, node.operands)
        failed = ~(abs(index - (count - 1) * 0.5) < count * 0.5)
    else:
        number, limit = (to.integer(operand, node.common, exact=True) for operand in node.operands)
        failed = is_negative(number) | operator.ge(number, limit)
    yield from _check(CLASS_OUT_OF_RANGE, failed, (), ((), failed))


def _checks_of(to: Converter, node: Node, may_be_numbers: Collection[int]) -> Iterator[Check]:
    name = node.detail.name.lstrip("_")
    if name in DIVISIONS and to.may_be_integer(node.common):
        yield from _divisor_checks(to, node, may_be_numbers)
    elif name == "checked_class":
        yield from _class_checks(to, node)


def checks_for(to: Converter, results: Sequence[Node], may_be_numbers: Collection[int]) -> tuple[Check, ...]:
    """The converter has the results' lanes. A call may give some tensor arguments as Python numbers."""
    readers: dict[Check, dict[int, None]] = {}
    for at, result in enumerate(results):
        for node in in_dependency_order([result], lambda node: () if node.on_host else node.inputs):
            for check in _checks_of(to, node, may_be_numbers) if node.role is Role.PRIMITIVE else ():
                readers.setdefault(check, {})[at] = None
    return tuple(replace(check, results=tuple(own)) for check, own in readers.items())

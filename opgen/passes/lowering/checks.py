"""The tests for values that PyTorch raises for, such as a divisor of zero or an index out of range.

They are roots of a program beside its results, so no branch or simplification can skip one.
"""

import operator
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node, Query, Role
from opgen.ir.instructions import Kind
from opgen.ir.program import Check
from opgen.ir.values import Value, broadcast
from opgen.mathlib.integers import is_nonzero
from opgen.mathlib.integers.division import DIVISIONS
from opgen.mathlib.integers.either_width import is_negative, low_word
from opgen.passes.lowering.lanes import Converter, host_number

ZERO_DIVISOR = "integer division by zero"
INDEX_OUT_OF_RANGE = "index out of range"
OUT_OF_DOMAIN = "a probability is not from 0 to 1, or a variance is negative"


def _check(message: str, failed: Value, *conditions: tuple[Value, bool]) -> Iterator[Check]:
    """None if it is known never to fail."""
    if all(test.constant is not (not holds) for test, holds in (*conditions, (failed, True))):
        yield Check(message, failed, tuple(pair for pair in conditions if pair[0].constant is None), ())


def _divisor_checks(to: Converter, node: Node, may_be_numbers: Collection[int]) -> Iterator[Check]:
    dtype, divisor = node.common, node.operands[1]
    a, b = (to.integer(operand, dtype, exact=True) for operand in node.operands)
    in_integers, is_zero = (to.is_float(dtype), False), ~is_nonzero(b)
    # A row's own divisor counts only if the row has a dividend.
    is_full = not (a.uniform or low_word(a).is_reduced)
    yield from _check(ZERO_DIVISOR, broadcast(is_zero) if is_full else is_zero, in_integers)
    if divisor.role is Role.TENSOR and divisor.detail in may_be_numbers and not b.uniform:
        as_number = Converter(replace(to.assumption, numbers=(divisor.detail,)), to.precision)
        is_number = host_number(Query("is_number", divisor.detail), Kind.MASK)
        is_zero = ~is_nonzero(as_number.integer(divisor, dtype, exact=True))
        yield from _check(ZERO_DIVISOR, is_zero, in_integers, (is_number, True))


def _index_checks(to: Converter, node: Node) -> Iterator[Check]:
    if to.may_be_float(node.common):  # whole numbers, and so few classes that their middle is exact
        index, count = map(to.real, node.operands)
        failed = ~(abs(index - (count - 1) * 0.5) < count * 0.5)
    else:
        number, limit = (to.integer(operand, node.common, exact=True) for operand in node.operands)
        failed = is_negative(number) | operator.ge(number, limit)
    yield from _check(INDEX_OUT_OF_RANGE, failed)


def _checks_of(to: Converter, node: Node, may_be_numbers: Collection[int]) -> Iterator[Check]:
    name = node.detail.name.lstrip("_")
    if name in DIVISIONS and to.may_be_integer(node.common):
        yield from _divisor_checks(to, node, may_be_numbers)
    elif name == "checked_index":
        yield from _index_checks(to, node)
    elif name == "checked_value":
        yield from _check(OUT_OF_DOMAIN, to.mask(node.operands[1]))


def checks_for(to: Converter, results: Sequence[Node], may_be_numbers: Collection[int]) -> tuple[Check, ...]:
    """The converter has the results' lanes. A call may give some tensor arguments as Python numbers."""
    readers: dict[Check, dict[int, None]] = {}
    for at, result in enumerate(results):
        for node in in_dependency_order([result], lambda node: () if node.on_host else node.inputs):
            for check in _checks_of(to, node, may_be_numbers) if node.role is Role.PRIMITIVE else ():
                readers.setdefault(check, {})[at] = None
    return tuple(replace(check, results=tuple(own)) for check, own in readers.items())

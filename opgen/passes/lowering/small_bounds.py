"""Integer tensors that need no form but the float one, since their other readers only test them.

Converting keeps the order, and a small number is exact, so `n > 0` holds just where it does for the float.
"""

from collections import defaultdict
from collections.abc import Sequence

from opgen.dtypes import Category
from opgen.ir.graph import Node, Role
from opgen.passes.lowering.lanes import Converter

_TESTS = frozenset("lt le gt ge eq ne".split())


def _is_small_test(node: Node) -> bool:
    """Every integer dtype holds such a bound, so promotion does not wrap it."""
    is_test = node.role is Role.PRIMITIVE and node.detail.name.lstrip("_") in _TESTS
    return is_test and any(operand.constant in range(128) for operand in node.operands)


def tests_in_floats(to: Converter, nodes: Sequence[Node]) -> frozenset[Node]:
    readers: dict[Node, list[Node]] = defaultdict(list)
    for node in nodes:
        for tensor in (operand for operand in node.inputs if operand.role is Role.TENSOR):
            is_loaded = tensor.detail not in (*to.assumption.iotas, *to.assumption.may_be_numbers)
            if is_loaded and tensor.dtype.lowest is tensor.dtype.highest is Category.INTEGER:
                readers[tensor].append(node)
    found: set[Node] = set()
    for own in readers.values():
        tests = set(filter(_is_small_test, own))
        others = [node for node in own if node not in tests]
        if (
            tests
            and others
            and all(n.role is Role.PRIMITIVE and not to.may_be_integer(n.common) for n in others)
        ):
            found |= tests
    return frozenset(found)

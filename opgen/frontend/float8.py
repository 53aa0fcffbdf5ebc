"""The 8-bit floats, which a formula may move and convert, but not compute in."""

from collections.abc import Collection, Sequence

from opgen.dtypes import FLOAT8S, FLOAT_FORMATS, Dtype, in_order
from opgen.frontend.context import Context
from opgen.graphs import in_dependency_order
from opgen.ir import graph
from opgen.ir.dtype_rules import DtypeRule, fixed, of_argument
from opgen.ir.graph import Node, Role


def decided_float8(context: Context, position: int, listed: Collection[Dtype]) -> DtypeRule | None:
    """The one that an argument has on this path, if any."""
    left = frozenset(listed)
    for dtype in in_order(left & FLOAT8S):
        if context.decide(graph.same_dtype(of_argument(position, left), fixed(dtype))):
            return fixed(dtype)
        left -= {dtype}
    return None


def is_floating_point(dtype: DtypeRule) -> Node:
    """As PyTorch answers, and not as kernels hold it."""
    return graph.constant(True) if dtype.is_float8 else graph.is_floating(dtype)


def float8_limit(dtype: DtypeRule, name: str) -> Node:
    """An attribute of torch.finfo."""
    form = FLOAT_FORMATS[next(iter(dtype.possible))]
    limits = {"eps": 2.0**-form.mantissa_bits, "tiny": 2.0 ** (1 - form.bias)}
    return graph.constant((limits | {"min": -form.largest, "max": form.largest})[name])


def _carriers(node: Node) -> list[Node]:
    """The operands to which autograd would pass a gradient."""
    if node.role is Role.BITCAST or (node.role is Role.DEFINED and node.detail.gradients == {}):
        return []
    operands = (operand for operand in node.inputs if not operand.on_host)
    return [operand for operand in operands if is_floating_point(operand.dtype).constant is not False]


def reached_through_float8(results: Sequence[Node]) -> dict[Node, Node]:
    """The tensors whose gradient would pass through a float8, each with that value."""
    floats = [result for result in results if is_floating_point(result.dtype).constant is not False]
    return {
        source: node
        for node in reversed(in_dependency_order(floats, _carriers))
        if node.dtype.is_float8
        for source in in_dependency_order([node], _carriers)
        if source.role is Role.TENSOR
    }

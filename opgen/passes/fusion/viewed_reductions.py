"""A slice or a transpose of what follows a reduction, with the reduction still in the same kernel.

A view along dimensions that stay goes into the reduction's operand. A piece of a reduced dimension leaves the
reduced value as it is, which then comes from all the pieces, combined lane by lane.
"""

from collections.abc import Callable, Mapping
from functools import partial, reduce

from opgen.frontend.library import library
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed
from opgen.ir.graph import Node, Reduction, Role
from opgen.ir.slots import ShapeOp, ShapeValue
from opgen.passes.fusion.builder import ScheduleBuilder
from opgen.passes.fusion.cuts import Cut, assume_exact
from opgen.passes.fusion.dimensions import may_be_one
from opgen.passes.fusion.rewriting import rebuilt

_COMBINED_BY = {"_sum": "_add", "_amax": "maximum", "_amin": "minimum"}
_MOMENTS = ("_mean_high", "_mean_low", "_squared_deviations", "_var")


class ViewedReductions:
    """`applied` takes a view of a value, in the given shape."""

    def __init__(
        self,
        builder: ScheduleBuilder,
        cuts: Mapping[ShapeValue, Cut],
        applied: Callable[[ShapeValue, Node, frozenset[int]], Node],
    ) -> None:
        self._builder, self._slots, self._cuts, self._applied = builder, builder.slots, cuts, applied

    def viewed(self, step: ShapeValue, node: Node) -> Node | None:
        """None if the reduction must be stored first."""
        builder, slot, function = self._builder, node.detail.slot, node.detail.function
        operand, whole = frozenset([self._slots[slot].parent]), frozenset([step.parent])
        dims, moved = builder.known.listed_dims(slot), self._moved_dims(step)
        is_related = builder.sources(operand) & builder.sources(whole)
        if builder.is_backward or function.scan or function.picks or not (dims and moved and is_related):
            return None
        cut = self._cuts.get(step)
        if cut and function.name in (*_COMBINED_BY, *_MOMENTS) and self._assume_reduced(moved[0], dims, step):
            return self._over_pieces(node, cut) if self._assume_whole(node, cut) else None
        if not all(self._assume_apart(own, other, step) for own in moved for other in dims):
            return None
        if not builder.assume_same(operand, whole):
            return None
        view = self._slots.add(step.op, *step.operands)
        operands = [self._applied(step, each, frozenset([view])) for each in node.operands]
        reduced = self._slots.add(ShapeOp.REDUCED, view, *self._slots[slot].operands[1:])
        return rebuilt(node, operands, frozenset([reduced]), Reduction(function, reduced))

    def _moved_dims(self, step: ShapeValue) -> list[int]:
        count = {ShapeOp.SLICE: 1, ShapeOp.NARROW: 1, ShapeOp.TRANSPOSE: 2}.get(step.op, 0)
        given = (dim for dim in step.operands[1 : 1 + count] if isinstance(dim, Node))
        dims = [self._builder.known.from_the_end(dim, step.parent).constant for dim in given]
        return [] if None in dims else [int(dim or 0) for dim in dims]

    def _assume_rank(self, comparison: str, first: int, second: int, step: ShapeValue) -> bool:
        """Beside the one at which a positive and a negative dimension are the same."""
        rank = graph.constant(abs(first - second))
        return self._builder.assume(graph.on_host(comparison, graph.rank(step.parent), rank))

    def _assume_reduced(self, dim: int, dims: list[int], step: ShapeValue) -> bool:
        may_be = len(dims) == 1 and may_be_one(dim, dims[0])
        return dim in dims or (may_be and self._assume_rank("eq", dim, dims[0], step))

    def _assume_apart(self, first: int, second: int, step: ShapeValue) -> bool:
        if (first < 0) == (second < 0):
            return first != second
        is_doubtful = step.op is not ShapeOp.TRANSPOSE and may_be_one(first, second)
        return not is_doubtful and self._assume_rank("ne", first, second, step)

    def _assume_whole(self, node: Node, cut: Cut) -> bool:
        builder, operand = self._builder, frozenset([self._slots[node.detail.slot].parent])
        if not builder.is_guarded:
            return False
        # Without a degree of freedom, the variance is what dividing the whole sum by zero gives.
        is_regular = node.detail.function.name != "_var" or builder.assume(
            graph.on_host("gt", node.operands[1], graph.constant(0))
        )
        return (
            is_regular and builder.assume_same(operand, frozenset([cut.whole])) and assume_exact(builder, cut)
        )

    def _over_pieces(self, node: Node, cut: Cut) -> Node:
        slots, name, shape = self._slots, node.detail.function.name, frozenset(cut.pieces[:1])
        pieces = [self._applied(slots[piece], node.operands[0], frozenset([piece])) for piece in cut.pieces]
        reduced = slots.add(ShapeOp.REDUCED, cut.pieces[0], *slots[node.detail.slot].operands[1:])

        def apply(function: str, *operands: Node) -> Node:
            own = frozenset([reduced]) if graph.tensors_of(operands) == {reduced} else shape
            return graph.shaped(Role.PRIMITIVE, library()[function], operands, Typed(node.common, own))

        def over_all(terms: list[Node], function: str = "_sum") -> Node:
            combined = reduce(partial(apply, _COMBINED_BY[function]), terms)
            return rebuilt(node, [combined], frozenset([reduced]), Reduction(library()[function], reduced))

        def shares(terms: list[Node], count: Node) -> list[Node]:
            """Each is divided first, so that a sum overflows only if the mean does."""
            return [apply("mul", term, graph.on_host("div", graph.constant(1), count)) for term in terms]

        if name in _COMBINED_BY:
            return over_all(pieces, name)
        count = graph.reduced_count(node.detail.slot)
        if name == "_mean_high":
            return over_all(shares(pieces, count))
        shifted = [apply("_sub", piece, over_all(shares(pieces, count))) for piece in pieces]
        low = apply("_true_divide", over_all(shifted), count)
        if name == "_mean_low":
            return low
        deviations = [apply("_sub", piece, low) for piece in shifted]
        weighted = shares(deviations, node.operands[1]) if name == "_var" else deviations
        return over_all([apply("mul", *factors) for factors in zip(deviations, weighted, strict=True)])

"""Dimensions that a formula cuts into equal pieces, such as the halves or the pairs of a rotary embedding.

A kernel that runs over one piece has all the pieces' elements at hand. So it can reduce the whole dimension,
and join the pieces again, from one read of each.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from opgen.frontend import views
from opgen.frontend.known_sizes import KnownSizes, folded
from opgen.ir import graph
from opgen.ir.graph import Node, Role
from opgen.ir.slots import ShapeOp, ShapeValue
from opgen.passes.fusion.builder import ScheduleBuilder
from opgen.passes.fusion.rewriting import everywhere, rebuilt, surface, with_ends

_MOST_PIECES = 8
_SAMPLE_SIZE = 840  # which every count of pieces divides
_ONE, _LAST = graph.constant(1), graph.constant(-1)


@dataclass(frozen=True)
class Cut:
    whole: int
    dim: Node
    pieces: tuple[int, ...]  # their slots, in order
    is_interleaved: bool


class _NoSample(Exception):
    pass


def _sampled(number: Node, size: int) -> Node:
    """Its value if every size and every integer argument were `size`."""
    if number.role is Role.QUERY and number.detail.what in ("size", "size_at", "number"):
        return graph.constant(size)
    if number.role is Role.CONSTANT:
        return number
    if number.role is not Role.HOST or not (
        value := folded(number, [_sampled(o, size) for o in number.operands])
    ):
        raise _NoSample
    return value


def _numbers(step: ShapeValue) -> list[Node]:
    return [operand for operand in step.operands[1:] if isinstance(operand, Node)]


def _elements(known: KnownSizes, step: ShapeValue, size: int) -> range:
    bounds = [int(_sampled(known.settled(bound), size).detail) for bound in _numbers(step)[1:]]
    if bounds[0] < 0 or (step.op is ShapeOp.SLICE and bounds[2] < 1):
        raise _NoSample
    return range(size)[slice(*bounds) if step.op is ShapeOp.SLICE else slice(bounds[0], sum(bounds))]


def _likely_cut(known: KnownSizes, whole: int, dim: Node, parts: set[int]) -> Cut | None:
    size = int(known.settled(views.size(whole, dim)).constant or _SAMPLE_SIZE)
    with suppress(_NoSample):
        taken = {_elements(known, known.slots[part], size): part for part in sorted(parts, reverse=True)}
        for count in (count for count in range(2, _MOST_PIECES + 1) if size % count == 0):
            runs = [range(at, at + size // count) for at in range(0, size, size // count)]
            for pieces in (runs, [range(at, size, count) for at in range(count)]):
                if all(piece in taken for piece in pieces):
                    steps = {_step_of(known.slots[taken[piece]]) for piece in pieces}
                    return Cut(whole, dim, tuple(map(taken.__getitem__, pieces)), steps != {_ONE})
    return None


def are_likely_disjoint(known: KnownSizes, parts: Sequence[int]) -> bool:
    """Of views of one shape."""
    steps = [known.slots[part] for part in parts]
    if any(step.op not in (ShapeOp.SLICE, ShapeOp.NARROW) for step in steps):
        return False
    dim, *others = {known.from_the_end(_numbers(step)[0], step.parent) for step in steps}
    size = int(known.settled(views.size(steps[0].parent, dim)).constant or _SAMPLE_SIZE)
    with suppress(_NoSample):
        taken = [_elements(known, step, size) for step in steps]
        return not others and sum(map(len, taken)) == len(set().union(*taken))
    return False


def _step_of(step: ShapeValue) -> Node:
    return _numbers(step)[-1] if step.op is ShapeOp.SLICE else _ONE


def likely_cuts(known: KnownSizes, roots: Sequence[Node]) -> dict[ShapeValue, Cut]:
    """By the step that takes each piece."""
    slots, parts = known.slots, defaultdict(set)
    for view in everywhere(roots, Role.VIEW):
        if (step := slots[view.detail]).op in (ShapeOp.SLICE, ShapeOp.NARROW):
            dim = known.from_the_end(_numbers(step)[0], step.parent)
            parts[view.operands[0], step.parent, dim].add(view.detail)
    cuts = (_likely_cut(known, whole, dim, own) for (_, whole, dim), own in parts.items() if len(own) > 1)
    return {slots[piece]: cut for cut in cuts if cut for piece in cut.pieces}


def _conditions(builder: ScheduleBuilder, cut: Cut) -> Iterator[Node]:
    length, count = views.size(cut.pieces[0], cut.dim), graph.constant(len(cut.pieces))
    yield graph.on_host("gt", length, graph.constant(0))
    yield graph.on_host("eq", graph.on_host("mul", length, count), views.size(cut.whole, cut.dim))
    for at, piece in enumerate(cut.pieces):
        step = builder.slots[piece]
        start = graph.on_host("mul", graph.constant(at), _ONE if cut.is_interleaved else length)
        yield graph.on_host("eq", _numbers(step)[1], start)
        yield graph.on_host("eq", _step_of(step), count if cut.is_interleaved else _ONE)
        yield graph.same_shape(piece, cut.pieces[0])


def assume_exact(builder: ScheduleBuilder, cut: Cut) -> bool:
    """That the pieces have one shape, and each element is in one of them."""
    if not all(map(builder.assume, _conditions(builder, cut))):
        return False
    builder.first_pieces |= dict.fromkeys(cut.pieces, cut.pieces[0])
    return True


def joined_dim(known: KnownSizes, cat: Node) -> tuple[Node, bool]:
    """And whether the pieces are interleaved along it."""
    step = known.slots[cat.detail]
    if step.op is ShapeOp.FLATTEN:
        return _LAST, True
    assert isinstance(step.operands[0], Node)
    return known.from_the_end(step.operands[0], cat.detail), False


def as_interleaving(known: KnownSizes, node: Node) -> Node:
    """stack(pieces, -1).flatten(-2) as one join, whose slot is that of the flatten. Any other node stays."""
    slots = known.slots
    if node.role is not Role.VIEW or (step := slots[node.detail]).op is not ShapeOp.FLATTEN:
        return node
    (stack,), merged = (
        node.operands,
        [known.from_the_end(dim, step.parent).constant for dim in _numbers(step)],
    )
    if merged != [-2, -1] or stack.role is not Role.CAT or joined_dim(known, stack) != (_LAST, False):
        return node
    pieces = []
    for piece in stack.operands:
        inner = piece.operands[0] if piece.role is Role.PROMOTE else piece
        if surface(piece, Role.VIEW) != [inner] or slots[inner.detail].op is not ShapeOp.UNSQUEEZE:
            return node
        if slots[inner.detail].operands[1] is not _LAST:
            return node
        pieces.append(with_ends(piece, lambda end: end.operands[0], inner.operands[0].tensors))
    return rebuilt(graph.shaped(Role.CAT, node.detail, (), node.typed), pieces)

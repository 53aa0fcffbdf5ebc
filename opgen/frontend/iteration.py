"""Going through a sequence while the formula is read, which unrolls a loop.

A length that only the call knows is a host-decided path for each value, so it needs a small bound.
"""

from collections.abc import Iterator
from itertools import count as counting

from opgen.dtypes import Category
from opgen.errors import FormulaFault
from opgen.frontend import pieces, views
from opgen.frontend.context import Context
from opgen.frontend.known_sizes import folded
from opgen.frontend.objects import (
    BROKEN,
    Chunks,
    IntegerList,
    Iteration,
    MutableList,
    Pieces,
    describe,
    is_tensor,
)
from opgen.frontend.sequences import MAX_ITEMS, within_limit
from opgen.graphs import in_dependency_order
from opgen.ir import graph
from opgen.ir.graph import Node, Role

MAX_LENGTHS = 8
UNBOUNDED = f"this length is known only at the call, and can have more than {MAX_LENGTHS} values"
_SAMPLES = (*range(-2, 66), 127, 128, 256, 1000, 1024, 4096, 2**20, 2**20 + 1)


def too_many_turns() -> FormulaFault:
    message = f"this takes more than the limit of {MAX_ITEMS} turns, and each is written out in the kernel"
    return FormulaFault(message, "work on whole tensors, with broadcasts and reductions")


def _parts(*numbers: Node) -> list[Node]:
    return in_dependency_order(numbers, lambda node: node.operands if node.role is Role.HOST else ())


def _likely_lengths(context: Context, length: Node) -> list[int]:
    """Those that the checks and decisions so far let through, of many that are tried. So it is no proof."""
    length = context.known.simplified(length)
    unknowns = [node for node in _parts(length) if node.role is Role.QUERY]
    unknown = unknowns[0] if len(unknowns) == 1 and unknowns[0].dtype.highest is Category.INTEGER else length
    facts = [*((check.condition, True) for check in context.checks), *context.decided.items()]
    facts = [(context.known.simplified(condition), holds) for condition, holds in facts]
    facts = [fact for fact in facts if unknown in _parts(fact[0])]
    order = _parts(length, *(condition for condition, _ in facts))
    named = {n.constant + step for n in order if type(n.constant) is int for step in (-1, 0, 1)}
    is_size = unknown.role is Role.QUERY and unknown.detail.what != "number"
    lowest = 0 if is_size and unknown.detail.position not in context.list_arguments else -(2**40)
    found = set()
    for sample in {number for number in (*_SAMPLES, *named) if lowest <= number < 2**40}:
        value = {unknown: graph.constant(sample)}
        for node in order:
            if node not in value:
                new = folded(node, [value[o] for o in node.operands]) if node.role is Role.HOST else None
                value[node] = new or node
        outcomes = ((value[condition].constant, holds) for condition, holds in facts)
        if all(outcome is None or bool(outcome) == holds for outcome, holds in outcomes):
            found.add(value[length].constant)
    return sorted(number for number in found if isinstance(number, int))


def _equal_length(context: Context, length: Node) -> Node:
    """The first of the lists that must be as long, so that they share their paths."""
    facts = [
        *(check.condition for check in context.checks),
        *(c for c, holds in context.decided.items() if holds),
    ]
    conjuncts = in_dependency_order(facts, lambda node: node.operands if node.detail == "logical_and" else ())
    pairs = [
        node.operands
        for node in conjuncts
        if node.detail == "eq" and all(o.role is Role.QUERY and o.detail.what == "dim" for o in node.operands)
    ]
    alike = {length}
    for _ in pairs:
        alike.update(*(pair for pair in pairs if alike.intersection(pair)))
    if len(alike) == 1:
        return length
    is_bounded = {each: len(_likely_lengths(context, each)) <= MAX_LENGTHS for each in alike}
    return min(alike, key=lambda each: (not is_bounded[each], each.detail.position))


def turns(context: Context, length: Node, within: range = range(2**62)) -> Iterator[int]:
    """0, 1 and so on below the length. It is lazy, since an error or a `break` may end the loop sooner."""

    def has(number: int) -> Node:
        return graph.on_host("eq", length, graph.constant(number))

    known = context.known.settled(length).constant
    if known is None:
        length = _equal_length(context, length)
        known = next((n for n in range(MAX_LENGTHS + 1) if context.decided.get(has(n))), None)
    if known is not None:
        if known > MAX_ITEMS:
            raise too_many_turns()
        yield from range(int(known))
        return
    lengths = [number for number in _likely_lengths(context, length) if number in within] or [within[0]]
    is_bounded = len(lengths) <= MAX_LENGTHS
    allowed = graph.constant(False) if is_bounded else graph.on_host("ge", length, graph.constant(lengths[0]))
    for number in lengths if is_bounded else ():
        allowed = graph.either(allowed, has(number))
    if is_bounded or lengths[0]:
        context.check(allowed, "a loop's length is none that the operator was generated for")
    context.has_counted |= len(lengths) > 1
    for at in counting():
        if is_bounded and at == lengths[-1]:
            return
        if (at in lengths if is_bounded else at >= lengths[0]) and context.decide(has(at)):
            return
        if at >= MAX_ITEMS:
            raise too_many_turns()
        if not is_bounded and at >= lengths[0] + MAX_LENGTHS - 1:
            raise FormulaFault(
                UNBOUNDED,
                "bound it, as by assert 1 <= n <= 4 or a number in 'shapes', or use a reduction",
            )
        yield at


def _of_list(context: Context, items: list[object] | tuple[object, ...]) -> Iterator[object]:
    for at, item in enumerate(items):  # which sees what is appended meanwhile
        if at >= MAX_ITEMS:
            raise too_many_turns()
        if isinstance(item, IntegerList) and item.is_starred:
            yield from iterate(context, item)
        else:
            yield item


def is_sequence(value: object) -> bool:
    return isinstance(value, tuple | MutableList | IntegerList | Pieces | Iteration)


def iterate(context: Context, value: object) -> Iterator[object]:
    if is_tensor(value):
        value = pieces.unbind(context, value, graph.constant(0))
    match value:
        case tuple():
            return _of_list(context, value)
        case MutableList(items):
            return _of_list(context, items)
        case Iteration(items):
            return items
        case Chunks(length, piece, asked):
            return map(piece, turns(context, length, range(1, asked + 1)))
        case Pieces(length, piece):
            return map(piece, turns(context, length))
        case IntegerList(slot):
            if value.is_optional:
                context.check(graph.presence(slot), "None cannot be iterated over")
            return (views.size(slot, graph.constant(at)) for at in turns(context, graph.rank(slot)))
    if value is BROKEN:
        return iter([BROKEN])
    raise FormulaFault(f"cannot iterate over {describe(value)}", "use a tuple, a list or range(...)")


def all_items(context: Context, value: object) -> tuple[object, ...]:
    return within_limit(iterate(context, value))

"""Reading the equation of einsum. products.formulas does the arithmetic."""

import re
from dataclasses import dataclass

from opgen.errors import FormulaFault
from opgen.frontend import views
from opgen.frontend.context import Context
from opgen.frontend.objects import Builtin, IntegerList
from opgen.frontend.permutations import movedim
from opgen.ir import graph
from opgen.ir.graph import Node
from opgen.ir.slots import ShapeOp

_EXAMPLE = "such as 'th,trh->tr'"


@dataclass(frozen=True)
class _Term:
    before: str
    has_ellipsis: bool
    after: str

    @property
    def labels(self) -> str:
        return self.before + self.after


def _term(text: str) -> _Term:
    if not (found := re.fullmatch(r"(?:([a-zA-Z]*)(\.\.\.))?([a-zA-Z]*)", text)):
        raise FormulaFault(f"'{text}' is no term of einsum", f"use letters and one ... at most, {_EXAMPLE}")
    term = _Term(found[1] or "", bool(found[2]), found[3])
    if len(set(term.labels)) < len(term.labels):
        raise FormulaFault(
            f"'{text}' has a label twice, and a diagonal is not supported",
            "use two labels, and mask with where(arange(n)[:, None] == arange(n), x, 0)",
        )
    return term


def _parsed(equation: object, count: int) -> tuple[list[_Term], _Term]:
    if not isinstance(equation, str):
        raise FormulaFault("the equation of einsum must be written in the formula", _EXAMPLE)
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = [_term(text) for text in left.split(",")]
    if len(terms) != count:
        raise FormulaFault(f"the equation has {len(terms)} term(s), for {count} operand(s)", _EXAMPLE)
    labels = "".join(term.labels for term in terms)
    once = "".join(sorted(label for label in labels if labels.count(label) == 1))
    output = _term(right) if arrow else _Term("", True, once)
    if missing := sorted(set(output.labels) - set(labels)):
        raise FormulaFault(f"no operand of einsum has the label '{missing[0]}'", _EXAMPLE)
    return terms, output


def _numbers(numbers: list[int] | range) -> tuple[Node, ...]:
    return tuple(map(graph.constant, numbers))


def _laid_out(context: Context, value: object, term: _Term, layout: str) -> object:
    """With its `...` first, and then a dimension for each label of the layout."""
    count, rank = len(term.labels), graph.rank(views.shape_slot(context, value))
    fits = graph.on_host("ge" if term.has_ellipsis else "eq", rank, graph.constant(count))
    message = f"an operand of einsum has not the dimensions of its labels, '{term.labels}'"
    context.check(context.known.settled(fits), message, is_about_shapes=True)
    ordered = sorted(term.labels, key=layout.index)
    if ordered != list(term.labels) or term.before:
        sources = [*range(len(term.before)), *range(-len(term.after), 0)]
        places = [ordered.index(label) - count for label in term.labels]
        value = movedim(context, value, _numbers(sources), _numbers(places))
    first = 0 if term.has_ellipsis else min(map(layout.index, term.labels), default=len(layout))
    for at in reversed(range(first, len(layout))):
        if layout[at] not in term.labels:
            value = views.view(context, ShapeOp.UNSQUEEZE, value, graph.constant(at - len(layout)))
    return value


def aligned(context: Context, equation: object, operands: tuple[object, ...]) -> tuple[object, ...]:
    """The operands, broadcastable, with the output's labels and then the others.

    That is the first one; the dimensions that the output lacks, or None; a function that puts the output's
    `...` in its place; and each further operand, with what to sum in the product so far, in it, and in both.
    """
    terms, output = _parsed(equation, len(operands))
    layout = "".join(dict.fromkeys(output.labels + "".join(term.labels for term in terms)))
    first, *others = (_laid_out(context, *pair, layout) for pair in zip(operands, terms, strict=True))

    def dims(labels: set[str]) -> tuple[Node, ...]:
        return _numbers(sorted(layout.index(label) - len(layout) for label in labels))

    steps, so_far = [], set(terms[0].labels)
    for at, operand in enumerate(others, 1):
        own, needed = set(terms[at].labels), set(output.labels).union(*(t.labels for t in terms[at + 1 :]))
        steps.append(
            (operand, dims(so_far - own - needed), dims(own - so_far - needed), dims(own & so_far - needed))
        )
        so_far = (so_far | own) & needed
    summed: tuple[object, ...] = dims(set(layout) - set(output.labels))
    has_ellipsis = any(term.has_ellipsis for term in terms)
    if has_ellipsis and not output.has_ellipsis:
        shape = context.slots.shape(views.shape_slot(context, value) for value in (first, *others))
        end = graph.constant(-len(layout)) if layout else views.END
        lead = context.slots.add(
            ShapeOp.SUBLIST, context.slots.add(ShapeOp.LAST_DIMS, shape), graph.constant(0), end
        )
        summed = (IntegerList(lead, is_starred=True), *summed)

    def finished(value: object) -> object:
        if not (has_ellipsis and output.before):
            return value
        places = range(len(output.before))
        return movedim(context, value, _numbers([at - len(output.labels) for at in places]), _numbers(places))

    return first, summed or None, Builtin(finished), tuple(steps)

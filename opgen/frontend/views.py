"""Views, subscripts without tensors, and the lists of integers that they take."""

from collections.abc import Sequence
from dataclasses import replace

from opgen.dtypes import Category
from opgen.errors import FormulaFault
from opgen.frontend import aliases
from opgen.frontend.context import Context, Refusal
from opgen.frontend.objects import (
    Alias,
    Chunks,
    IntegerList,
    ListLiteral,
    Pieces,
    as_number,
    has_starred,
    is_tensor,
    peek,
)
from opgen.frontend.sequences import within_limit
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, PYTHON_INT, Typed
from opgen.ir.graph import Node, Query, Role
from opgen.ir.slots import RESHAPES, Operand, ShapeOp

# The end of a slice that has none.
END = graph.constant(2**63 - 1)


def as_integer(context: Context, value: object, takes_bool: bool = False) -> Node:
    if is_tensor(value):
        raise FormulaFault("a shape or a dimension cannot depend on a tensor's values", "pass it as an int")
    if (number := as_number(value)).dtype.lowest is Category.FLOAT:
        raise FormulaFault("expected an integer, not a float", "divide with //, or use int(...)")
    if number.dtype is BOOL and not takes_bool:
        raise FormulaFault("expected an integer, not a bool", "name the flag, or use int(...)")
    is_whole = graph.on_host("logical_not", graph.is_floating(number.dtype))
    context.check(is_whole, "a size or a dimension must be an integer, not a float", is_about_shapes=True)
    return number


def shape_slot(context: Context, value: object) -> int:
    return context.slots.shape(peek(value).tensors)


def list_items(context: Context, value: object) -> list[Operand]:
    """One integer is a list of one, lists within a list are spliced, and None is empty."""
    if isinstance(value, tuple):
        return [item for part in value for item in list_items(context, part)]
    if value is None:
        return []
    return [value.slot if isinstance(value, IntegerList) else as_integer(context, value)]


def list_slot(context: Context, value: object) -> int:
    match list_items(context, value):
        case [int(slot)]:
            return slot
        case found:
            return context.slots.add(ShapeOp.LIST, *found)


def size(slot: int, dimension: object) -> Node:
    if type(index := as_number(dimension).constant) is int and abs(index) <= 64:
        return graph.query(Query("size", slot, operand=index), PYTHON_INT)
    return graph.node(Role.QUERY, Query("size_at", slot), [as_number(dimension)], PYTHON_INT)


def _restored(context: Context, slot: int) -> int | None:
    """The keepdim shape of a reduction, if this view surely puts back the dimensions that it lost."""
    slots, known, reduced, steps = context.slots, context.known, slot, []
    while slots.op(reduced) in RESHAPES:
        steps.append(slots[reduced])
        reduced = steps[-1].parent
    if not steps[1:] or slots.op(reduced) is not ShapeOp.REDUCED:
        return None
    if known.settled(graph.same_shape(slot, reduced)).constant:
        return reduced
    match [(step.op, step.operands[-1]) for step in steps]:
        case [(ShapeOp.UNSQUEEZE, Node() as dim), (ShapeOp.DROP_REDUCED, Node(constant=False))]:
            has_dims = known.settled(graph.rank(reduced)).constant  # a 0-dim tensor has none to lose
            return reduced if has_dims and known.sizes(slots[reduced].slot(1)) == (dim,) else None
    return None


def view(
    context: Context, op: ShapeOp, value: object, *operands: Operand, shaped_like: Node | None = None
) -> Node | Alias:
    """Given the very shape of another tensor, the planner can see that the two agree."""

    def take(node: Node) -> Node:
        parent, own = shape_slot(context, node), operands
        if op is ShapeOp.UNSQUEEZE and isinstance(operands[0], Node):
            own = (context.known.from_the_end(operands[0], parent, added=1),)
        slot = context.slots.add(op, parent, *own)
        shape = shaped_like.tensors if shaped_like else frozenset([_restored(context, slot) or slot])
        return graph.shaped(Role.VIEW, slot, [node], Typed(node.dtype, shape))

    return aliases.viewed(value, (op, operands), take)


def selected(context: Context, value: object, dim: Node, index: Node) -> Node | Alias:
    count, at = (context.known.settled(n).constant for n in (size(shape_slot(context, value), dim), index))
    if count is not None and at is not None and not -count <= at < count:
        raise Refusal(f"index {at} is out of bounds for a dimension of size {count}")
    one = view(context, ShapeOp.NARROW, value, dim, index, graph.constant(1))
    return view(context, ShapeOp.SQUEEZE, one, list_slot(context, dim))


def _bounds(context: Context, part: slice) -> list[Node]:
    ends = ((part.start, graph.constant(0)), (part.stop, END), (part.step, graph.constant(1)))
    bounds = [default if given is None else as_integer(context, given, True) for given, default in ends]
    if (step := bounds[-1].constant) is not None and step < 1:
        raise FormulaFault("the step of a slice must be above zero", "as in PyTorch")
    return bounds


def _subscripted(context: Context, value: object, part: object, dim: int) -> object:
    at = graph.constant(dim)
    if part is None:
        return view(context, ShapeOp.UNSQUEEZE, value, at)
    if isinstance(part, slice):
        return (
            value if part == slice(None) else view(context, ShapeOp.SLICE, value, at, *_bounds(context, part))
        )
    if isinstance(part, tuple | IntegerList):
        raise FormulaFault(
            "only a list that is written out as numbers can index a tensor", "pass the indices as a tensor"
        )
    if (position := as_integer(context, part, True)).dtype is BOOL:  # in PyTorch it adds a dimension
        raise FormulaFault("a bool cannot index a tensor", "use int(...) for a position")
    return selected(context, value, at, position)


def item(context: Context, owner: object, index: object) -> object:
    """Of anything but a tensor."""
    if isinstance(owner, tuple) and has_starred(owner):
        owner = IntegerList(
            list_slot(context, owner), python_type=list if isinstance(owner, ListLiteral) else tuple
        )
    if isinstance(owner, Pieces):
        at = None if isinstance(index, slice) else context.known.settled(as_number(index)).constant
        if type(at) is int and at >= 0:
            if at or not isinstance(owner, Chunks):
                context.check(graph.on_host("gt", owner.count, graph.constant(at)), f"there is no piece {at}")
            return owner.piece(at)
        if (count := context.known.settled(owner.count).constant) is None:
            raise FormulaFault(
                "the number of these pieces is known only at the call", "count from 0, or unpack them"
            )
        owner = within_limit(map(owner.piece, range(int(count))))
    if isinstance(owner, tuple):
        if not isinstance(place := place_in(context, len(owner), index), slice):
            return owner[place]
        return ListLiteral(owner[place]) if isinstance(owner, ListLiteral) else owner[place]
    if isinstance(owner, IntegerList):
        if not isinstance(index, slice):
            return size(owner.slot, as_integer(context, index))
        if index == slice(None, None, graph.constant(-1)):
            return replace(owner, slot=context.slots.add(ShapeOp.REVERSED, owner.slot), is_optional=False)
        if index.step is not None:
            raise FormulaFault(
                "a slice of a shape takes no step, but for [::-1]", "list the sizes one by one"
            )
        part = context.slots.add(ShapeOp.SUBLIST, owner.slot, *_bounds(context, index)[:2])
        return replace(owner, slot=part, is_optional=False)
    return basic_subscript(context, owner, parts_of(index))


def parts_of(index: object) -> list[object]:
    """As in PyTorch, x[[0, 1]] is not x[0, 1]."""
    is_one_part = isinstance(index, ListLiteral) and all(isinstance(i, Node) and i.on_host for i in index)
    return list(index) if isinstance(index, tuple) and not is_one_part else [index]


def basic_subscript(context: Context, value: object, parts: list[object]) -> object:
    """With no tensor among its parts, it is a view."""

    def consumed(parts: Sequence[object]) -> int:
        return sum(part not in (None, ...) for part in parts)

    rank = graph.rank(shape_slot(context, value))
    if parts.count(...) > 1:
        raise FormulaFault("a subscript has one ... at most", "remove the others")
    cut = parts.index(...) if ... in parts else len(parts)
    if slice(None) in parts or 0 < cut < len(parts) - 1:  # otherwise some step finds a dimension missing
        has_enough = graph.on_host("ge", rank, graph.constant(consumed(parts)))
        context.check(
            context.known.settled(has_enough),
            "too many indices for the tensor's dimensions",
            is_about_shapes=True,
        )
    # In this order, no step moves a dimension that a later one counts.
    for at in range(cut + 1, len(parts)):
        value = _subscripted(context, value, parts[at], -1 - consumed(parts[at + 1 :]))
    for at in reversed(range(cut)):
        value = _subscripted(context, value, parts[at], consumed(parts[:at]))
    return value


def place_in(context: Context, length: int, index: object) -> int | slice:
    """Of a tuple or a list."""

    def known(number: object) -> int | None:
        if number is None:
            return None
        if type(place := context.known.settled(as_number(number)).constant) is not int:
            raise FormulaFault("the place in a tuple must be a constant", "choose with 'if'")
        return place

    if isinstance(index, slice) and known(index.step) != 0:
        return slice(known(index.start), known(index.stop), known(index.step))
    if (at := known(index)) is None or not -length <= at < length:
        raise context.failure(f"there are only {length} values", "count from 0")
    return at

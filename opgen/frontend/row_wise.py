"""Calling a function on selections.

All rows are computed, and a store takes the live ones. So the function must treat each row apart, and must
not raise for the others, or give a gradient to them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from opgen.dtypes import Category
from opgen.errors import FormulaFault
from opgen.frontend import fallible, lookups, updates, views
from opgen.frontend.aliases import detached
from opgen.frontend.context import Context
from opgen.frontend.lookups import ZERO, applied
from opgen.frontend.objects import Alias, LiveRows, Pieces, Selection, with_items
from opgen.frontend.selections import ONE, check_dim, check_same_for_rows, rank_of, require, spread
from opgen.graphs import in_dependency_order
from opgen.ir import graph
from opgen.ir.dtype_rules import Typed
from opgen.ir.graph import FIRST_SLOT, Node, Role, Update
from opgen.ir.slots import PARTS, RESHAPES, Indexing, ShapeOp

Value = TypeVar("Value")

_CONVERSIONS = (Role.PROMOTE, Role.COPY, Role.CAST, Role.FLOAT8, Role.BITCAST)
_POINTWISE = (Role.PRIMITIVE, Role.DEFINED, Role.WHERE, *_CONVERSIONS)


@dataclass
class RowWise:
    """One call of a function on selections. It gets all the rows, and its results become selections again."""

    context: Context
    rows: LiveRows | None = None
    _given: dict[Node, Selection] = field(default_factory=dict)
    _plain: set[Node] = field(default_factory=set)
    _new: dict[Node, Node] = field(default_factory=dict)
    _selected: set[Node] = field(default_factory=set)

    def unwrapped(self, value: Value) -> Value:
        found: object = value
        if isinstance(value, Selection):
            if self.rows and self.rows.key != value.rows.key:
                raise FormulaFault(
                    "these rows were picked by two different masks or counts", "use one for all"
                )
            if value.viewed and value.viewed[0].read() is not value.viewed[1]:
                raise FormulaFault(
                    "this slice is a view of a tensor that has been written since", "slice it again"
                )
            self.rows, self._given[found := value.node] = value.rows, value
        elif isinstance(value, dict):
            found = {name: self.unwrapped(item) for name, item in value.items()}
        elif isinstance(value, list | tuple):
            found = with_items(value, list(map(self.unwrapped, value)))
        elif isinstance(value, Alias | Node):
            self._plain.add(value.node if isinstance(value, Alias) else value)
        return found  # type: ignore[return-value]

    def wrapped(self, result: object) -> object:
        if self.rows is None:
            return result
        if not self._plain.isdisjoint(self._given):
            raise FormulaFault("a tensor stands beside some of its own rows", "slice both alike")
        if isinstance(result, Pieces):
            return replace(result, piece=lambda at: self.wrapped(result.piece(at)))
        if isinstance(result, tuple):
            return with_items(result, list(map(self.wrapped, result)))
        if (
            not isinstance(result, Node | Alias)
            or (root := result.read() if isinstance(result, Alias) else result).on_host
        ):
            return result
        for node in in_dependency_order([root], lambda node: () if self._is_done(node) else node.operands):
            if node in self._given:
                self._selected.add(node)
            elif not self._is_done(node):
                self._new[node] = self._guarded(node)
        if root not in self._selected:
            return self._new.get(root, root)
        source = root
        while source not in self._given and source.role in (Role.VIEW, Role.CAST):
            (source,) = source.operands
        return Selection(
            self._new.get(root, root),
            self.rows,
            self._given[source].viewed if source in self._given else None,
        )

    def _is_done(self, node: Node) -> bool:
        return node.on_host or node in self._given or node in self._plain or node in self._new

    def _only_live(self, value: Node, otherwise: Node, like: Node) -> Node:
        assert self.rows
        operands = spread(self.context, self.rows.live, like), value, otherwise
        return graph.shaped(Role.WHERE, None, operands, Typed(value.dtype, like.tensors))

    def _takes_gradient_of_all_rows(self, operand: Node) -> bool:
        """Zero times a NaN in another row would reach it."""
        is_computed = operand in self._selected and operand not in self._given
        return not (operand.on_host or is_computed) and operand.dtype.highest is Category.FLOAT

    def _guarded(self, node: Node) -> Node:
        """Its operands are done."""
        context, picked = self.context, [operand in self._selected for operand in node.operands]
        operands = [self._new.get(operand, operand) for operand in node.operands]
        is_made = all(operand.on_host for operand in operands)  # from a shape, as by zeros_like
        if any(picked) or (
            is_made and any(node.tensors & other.tensors for other in (*self._given, *self._selected))
        ):
            if node.role is Role.UPDATE and not picked[0] and picked[2:] == [True]:
                return self._masked_store(node, operands, picked[1])
            self._selected.add(node)
            self._check(node, picked)
            for at, harmless in fallible.harmless_operands(node):
                if picked[at]:
                    like = operands[at] if node.role is Role.LOOKUP else node
                    operands[at] = self._only_live(operands[at], harmless, like)
            if context.is_differentiated and node.role in _POINTWISE:
                # The last operand of a defined function is its body.
                for at in range(len(operands) - (node.role is Role.DEFINED)):
                    if self._takes_gradient_of_all_rows(node.operands[at]):
                        operands[at] = self._only_live(operands[at], detached(operands[at]), node)
        return self._replaced(node, graph.shaped(node.role, node.detail, operands, node.typed, node.common))

    def _replaced(self, old: Node, new: Node) -> Node:
        if old in self.context.computed and new is not old:
            del self.context.computed[old]
            self.context.computed[new] = None
        return new

    def _check(self, node: Node, picked: list[bool]) -> None:
        context, slots = self.context, self.context.slots

        def have_same(what: Callable[[Node], Node], *others: Node) -> None:
            for other in others:
                if other.tensors != node.tensors:
                    require(context, graph.on_host("eq", what(other), what(node)))

        def rank(value: Node) -> Node:
            return rank_of(context, value)

        def rows(value: Node) -> Node:
            return views.size(views.shape_slot(context, value), ZERO)

        if node.role is Role.SORT_DIGIT:
            return
        if node.role is Role.TENSOR and node.detail < FIRST_SLOT:
            message = "random numbers cannot be drawn for rows whose count depends on a tensor's values"
            raise FormulaFault(message, "draw them for the whole tensor, and then pick the rows")
        step = slots[node.detail] if isinstance(node.detail, int) else None
        if node.role in _POINTWISE:
            for operand, is_picked in zip(node.operands, picked, strict=True):
                if is_picked:
                    have_same(rank, operand)
                else:
                    check_same_for_rows(context, operand, graph.on_host("sub", rank(node), ONE))
        elif node.role is Role.REDUCE:
            reduced = views.size(node.detail.slot, ZERO)
            require(context, graph.on_host("eq", reduced, rows(node.operands[0])))
        elif step and step.op is ShapeOp.RANKS:
            require(context, graph.on_host("eq", views.size(step.parent, ZERO), rows(node.operands[0])))
        elif step and step.op in PARTS - {ShapeOp.CROP}:
            check_dim(context, step.operands[1], node)
        elif step and step.op is ShapeOp.FLIP and (dims := context.known.sizes(step.slot(1))):
            for dim in filter(None, dims):
                check_dim(context, dim, node)
        elif step and step.op in (*RESHAPES, ShapeOp.EXPAND):
            have_same(rows, *node.operands)
            have_same(rank, *node.operands * (step.op is ShapeOp.EXPAND))
        elif step and step.op is ShapeOp.CONCATENATION and all(picked):
            check_dim(context, step.operands[0], node)
        elif step and step.op is ShapeOp.LOOKUP and all(picked) == (step.operands[-1] is Indexing.ALONG):
            check_dim(context, step.operands[2], node.operands[0], is_first=not picked[0])
        elif not (step and step.op is ShapeOp.POSITION):
            require(context, graph.constant(False))

    def _masked_store(self, node: Node, operands: list[Node], has_rows: bool) -> Node:
        """The index of a row that is not live becomes -1, which a store skips."""
        context, (base, values, index), update = self.context, operands, node.detail
        table, indices, dim, indexing = context.slots[update.steps[-1]].operands
        assert self.rows and isinstance(table, int) and isinstance(dim, Node)
        require(context, graph.constant(indexing in (Indexing.ROWS, Indexing.WRAPPED_ROWS) and dim is ZERO))
        rank = graph.rank(update.steps[-1])
        if has_rows:
            require(context, graph.on_host("eq", rank_of(context, values), rank))
        elif not all(operand.on_host for operand in values.operands) or not values.operands:
            check_same_for_rows(context, values, graph.on_host("sub", rank, ONE))
        source, size = node.operands[2], views.size(table, dim)
        while (
            source not in self._given
            and source.role is Role.VIEW
            and context.slots.op(source.detail) in RESHAPES
        ):
            (source,) = source.operands
        if source is not self.rows.signed:
            own = self._only_live(index, ZERO, index)
            own = lookups.wrapped(context, own, size) if indexing is Indexing.WRAPPED_ROWS else own
            index = self._only_live(applied(context, "_checked_index", own, size), graph.constant(-1), index)

        def store(rule: Indexing, values: Node, index: Node) -> Node:
            steps = (*update.steps[:-1], context.slots.add(ShapeOp.LOOKUP, table, indices, dim, rule))
            return graph.shaped(Role.UPDATE, Update(steps, update.mode), [base, values, index], node.typed)

        if not context.is_differentiated or values.dtype.highest is not Category.FLOAT:
            return self._replaced(node, store(Indexing.MASKED_ROWS, values, index))
        whole = graph.converted(Role.COPY, values, Typed(values.dtype, frozenset(update.steps[-1:])))
        live = store(Indexing.ROWS, self._only_live(values, ZERO, whole), self._only_live(index, ZERO, index))
        return updates.with_gradient_of(store(Indexing.MASKED_ROWS, detached(values), index), live)

"""The private names that bit_views.formulas is written with."""

from collections.abc import Callable
from functools import partial

from opgen.dtypes import Dtype, in_order
from opgen.frontend import aliases
from opgen.frontend.context import Context
from opgen.frontend.objects import as_node, as_tensor
from opgen.ir import graph
from opgen.ir.dtype_rules import DtypeRule, Typed, fixed
from opgen.ir.graph import Node, Role

_WORDS = {1: Dtype.UINT8, 2: Dtype.INT16, 4: Dtype.INT32, 8: Dtype.INT64}


def _decided(context: Context, rule: DtypeRule) -> Dtype:
    """Each dtype that the rule may give is a path."""
    *others, last = reversed(in_order(rule.possible))
    return next((dtype for dtype in others if context.decide(graph.same_dtype(rule, fixed(dtype)))), last)


def _bitcast(context: Context, value: object, dtype: DtypeRule) -> Node:
    """Between two dtypes of one size. An intermediate is rounded to its own first."""
    node = as_tensor(value)
    source, target = (fixed(_decided(context, rule)) for rule in (node.dtype, dtype))
    exact = graph.converted(Role.CAST, node, Typed(source, frozenset()))
    return exact if source is target else graph.node(Role.BITCAST, None, [exact], target, source)


def _retyped(value: object, result: object) -> object:
    always = graph.constant(True)
    return aliases.linked(value, aliases.Sharing.RETYPED, lambda _: as_node(result), always, "view")


def builtins(context: Context) -> dict[str, Callable[..., object]]:
    return {
        "_bitcast": partial(_bitcast, context),
        "_bytes": lambda dtype: graph.constant(_decided(context, dtype).size),
        "_is_float8": lambda dtype: graph.constant(dtype.is_float8),
        "_word": lambda dtype: fixed(_WORDS[_decided(context, dtype).size]),
        "_retyped": _retyped,
    }

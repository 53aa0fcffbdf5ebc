"""The names that Python implements, since the formula language cannot."""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial, reduce

from opgen.dtypes import FLOATS, INTEGERS, Category, Dtype
from opgen.errors import FormulaFault
from opgen.frontend import (
    aliases,
    arranging,
    bit_views,
    draws,
    index_intrinsics,
    plain_numbers,
    ranges,
    shape_intrinsics,
    sorts,
    strides,
    views,
    windows,
)
from opgen.frontend.context import Context
from opgen.frontend.library import KINDS
from opgen.frontend.objects import (
    Alias,
    Builtin,
    Extreme,
    IntegerList,
    Limits,
    Module,
    Pieces,
    TextArgument,
    as_node,
    as_number,
    as_tensor,
    describe,
    has_starred,
    is_tensor,
    peek,
)
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, PYTHON_FLOAT, PYTHON_INT, DtypeRule, Typed, restricted
from opgen.ir.graph import Node, Role

MODULES = ("torch", "F", "nn", "math")


def as_dtype(value: object) -> DtypeRule:
    if not isinstance(value, DtypeRule):
        raise FormulaFault(f"expected a dtype, not {describe(value)}", "such as torch.float32 or x.dtype")
    return value


def _number(convert: Callable[[str, Node], Node], name: str, value: object, /) -> Node:
    """Python's float(), int() and bool()."""
    if isinstance(value, str) and name == "float":
        try:
            return graph.constant(float(value))
        except ValueError as error:
            raise FormulaFault(f"'{value}' is not a number", "such as 'inf' or '-inf'") from error
    if not as_node(value).on_host:
        raise FormulaFault(f"{name}() takes a plain number", f"a tensor is converted with x.{name}()")
    return convert(name, as_node(value))


def _like(value: object, other: object) -> Node:
    return graph.converted(Role.COPY, as_node(value), peek(other).typed)


def _promoted(context: Context, *values: object) -> tuple[Node, ...]:
    operands = [as_node(value) for value in values]
    common = context.promoted(*operands)
    if not common.tensors:
        raise FormulaFault("this function needs a tensor, and these are plain numbers", "pass it a tensor")
    return tuple(graph.converted(Role.PROMOTE, operand, common) for operand in operands)


def _promoted_after_broadcast(context: Context, *values: object) -> tuple[Node, ...]:
    """A 0-dim tensor then counts as much as the others."""
    operands = [as_tensor(value) for value in values]
    tensors = graph.tensors_of(operands)
    common = Typed(context.promoter.promote(Typed(operand.dtype, tensors) for operand in operands), tensors)
    return tuple(graph.converted(Role.PROMOTE, operand, common) for operand in operands)


def _coefficient(context: Context, value: object, other: Node, name: str) -> Node:
    """A number that takes no part in promotion, and so must not be a float beside integers."""
    number = as_number(value)
    if number.dtype.highest is Category.FLOAT and other.dtype.lowest is not Category.FLOAT:
        is_float = [graph.is_floating(n.dtype) for n in (number, other)]
        context.check(graph.on_host("le", *is_float), f"{name} must not be a float beside integer tensors")
    is_bool = [graph.same_dtype(rule, BOOL) for rule in (number.dtype, other.dtype)]
    is_allowed = graph.either(graph.on_host("logical_not", is_bool[0]), is_bool[1])
    context.check(is_allowed, f"{name} can be a bool only beside bool tensors")
    ranges.check_fits(context, number, other.dtype, name)
    return _like(number, other)


def _scalar(context: Context, value: object, other: object, name: str, widened: object = None) -> Node:
    """A number that PyTorch converts to the other's dtype, with a check of its range."""
    ranges.check_fits(context, as_number(value), peek(other).dtype, name, widened)
    return _like(value, other)


def _limits(context: Context, name: str, dtype: object) -> Limits:
    rule, is_float = as_dtype(dtype), name == "finfo"
    if is_float and rule.is_float8:
        return Limits(rule, is_iinfo=False)
    if rule.possible.isdisjoint(FLOATS if is_float else INTEGERS):
        raise FormulaFault(
            f"{name}() takes no {min(d.value for d in rule.possible)}", "use the other of finfo and iinfo"
        )
    holds = graph.is_floating(rule)
    if not is_float:
        holds = graph.on_host("logical_not", graph.either(holds, graph.same_dtype(rule, BOOL)))
    context.check(holds, f"{name}() takes {'a float' if is_float else 'an integer'} dtype")
    return Limits(rule, is_iinfo=not is_float)


def _fault(message: str, hint: str) -> None:
    raise FormulaFault(message, hint)


def _of_kinds(kinds: Iterable[str]) -> frozenset[Dtype]:
    return frozenset().union(*(KINDS[kind] for kind in kinds))


def _require(context: Context, value: object, message: str, *kinds: str) -> Node:
    """The same value, now known to be of these kinds."""
    dtype = context.require((node := as_node(value)).typed, _of_kinds(kinds), message)
    return graph.converted(Role.PROMOTE, node, Typed(dtype, frozenset()))


def _known(dtype: DtypeRule, *kinds: str) -> DtypeRule:
    """The same dtype, on a path that has tested its kind."""
    if dtype.possible.isdisjoint(_of_kinds(kinds)):
        raise FormulaFault(
            f"this function gives no {min(d.value for d in dtype.possible)}", "convert its result"
        )
    return restricted(Typed(dtype, frozenset()), _of_kinds(kinds))


def _summable(context: Context, value: object) -> Node:
    """Integers and bools as int64."""
    node = as_tensor(value)
    if node.dtype.lowest is Category.FLOAT:
        return node
    dtype = context.promoter.promote([node.typed, Typed(PYTHON_INT, node.tensors)])
    return graph.converted(Role.PROMOTE, node, Typed(dtype, frozenset()))


def _length(context: Context, value: object, /) -> Node:
    if isinstance(value, tuple) and not has_starred(value):
        return graph.constant(len(value))
    if isinstance(value, Pieces):
        return value.count
    if is_tensor(value):
        return views.size(views.shape_slot(context, value), graph.constant(0))
    if not isinstance(value, tuple | IntegerList):
        raise FormulaFault(f"len() takes a tensor, a tuple or a shape, not {describe(value)}")
    return graph.rank(views.list_slot(context, value))


def is_absent(value: object) -> Node:
    if isinstance(value, IntegerList) and value.is_optional:
        return graph.on_host("logical_not", graph.presence(value.slot))
    return graph.constant(value is None)


def _truth(value: object) -> Node:
    node = as_node(value)
    return graph.on_host("bool", node) if node.on_host else cast(node, BOOL)


def cast(value: Node, dtype: DtypeRule) -> Node:
    return graph.converted(Role.CAST, value, Typed(dtype, frozenset()))


def cast_or_alias(context: Context, value: object, dtype: object) -> Node | Alias:
    """To its own dtype, PyTorch gives the tensor itself."""
    rule = as_dtype(dtype)
    is_own = graph.same_dtype(peek(value).dtype, rule)
    return aliases.linked(value, aliases.Sharing.CAST, lambda node: cast(node, rule), is_own)


@lru_cache(maxsize=2)
def _builtins(context: Context, in_library: bool) -> dict[str, Builtin]:
    """Names with a leading underscore serve the library, whose arithmetic on numbers raises nothing."""
    convert = graph.on_host if in_library else partial(plain_numbers.apply, context)
    functions: dict[str, Callable[..., object]] = {
        **{name: partial(_number, convert, name) for name in ("float", "int", "bool")},
        "finfo": lambda type: _limits(context, "finfo", type),
        "iinfo": lambda type: _limits(context, "iinfo", type),
        "_limits": Limits,
        "_cast": partial(cast_or_alias, context),
        "_copy": lambda value: strides.maybe_copied(context, as_node(value)),
        "_view_or_copy": lambda value, name: aliases.view_or_copy(strides.maybe_copied(context, value), name),
        "_checked_view": partial(strides.checked_view, context),
        "_scalar": partial(_scalar, context),
        "_plain": as_number,
        "_option": partial(ranges.option, context),
        "_length_of": lambda dims: _length(
            context, dims if isinstance(dims, tuple | IntegerList) else (dims,)
        ),
        "_check_fits": partial(ranges.check_fits, context),
        "_is_number": lambda value: ranges.given_number(context, value)[0],
        "_number_in": lambda value: ranges.given_number(context, value)[1],
        "_is_tensor": lambda value: graph.constant(is_tensor(value)),
        "_is_flag": lambda value: graph.constant(isinstance(value, Node) and value.dtype is BOOL),
        "_dtype_of": lambda *values: context.promoted(*map(as_node, values)).dtype,
        "_fault": _fault,
        "_settled": lambda number: context.known.settled(as_number(number)),
        "_like": _like,
        "_truth": _truth,
        "_promoted": partial(_promoted, context),
        "_promoted_after_broadcast": partial(_promoted_after_broadcast, context),
        "_coefficient": partial(_coefficient, context),
        "_require": partial(_require, context),
        "_where": lambda *operands: context.where(*map(as_node, operands)),
        "_is_constant": lambda value, number: graph.constant(value is number),
        "_is_text": lambda value: graph.constant(isinstance(value, str | TextArgument)),
        "_is_absent": is_absent,
        "_known": _known,
        "_summable": partial(_summable, context),
        "_check": lambda condition, message: context.check(as_number(condition), message),
        "_check_value": lambda condition, message: context.check(
            as_number(condition), message, is_about_values=True
        ),
        "_either": lambda *conditions: reduce(graph.either, map(as_number, conditions)),
        "_select": lambda *numbers: graph.on_host("select", *map(as_number, numbers)),
        "_extreme": Extreme,
        "_dtype_of_numbers": lambda *numbers: (
            context.promoted(graph.constant(0), *map(as_number, numbers)).dtype
        ),
        "len": partial(_length, context),
        "get_default_dtype": lambda: PYTHON_FLOAT,
        **shape_intrinsics.builtins(context),
        **sorts.builtins(context),
        **windows.builtins(context),
        **bit_views.builtins(context),
        **draws.builtins(context),
        **index_intrinsics.builtins(context),
        **arranging.builtins(context),
    }
    return {name: Builtin(function) for name, function in functions.items()}


def builtin(name: str, context: Context, in_library: bool) -> object | None:
    return Module(name) if name in MODULES else _builtins(context, in_library).get(name)

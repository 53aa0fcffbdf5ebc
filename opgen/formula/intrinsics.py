"""The names and attributes that Python implements, since the formula language cannot."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache, partial

from opgen.dtypes import BOOLS, FLOATS, INTEGERS, NOT_ON_AI_CORE, TORCH_NAMES, Category, Dtype
from opgen.formula import graph, shape_intrinsics, views
from opgen.formula.context import Context
from opgen.formula.dtype_rules import BOOL, PYTHON_FLOAT, PYTHON_INT, DtypeRule, Typed, fixed, restricted
from opgen.formula.graph import Node, Query, Role
from opgen.formula.library import KINDS
from opgen.formula.objects import (
    Builtin,
    Device,
    Extreme,
    IntegerList,
    Limits,
    Module,
    TextArgument,
    WrittenTensor,
    as_node,
    as_number,
    as_tensor,
    describe,
    is_tensor,
)
from opgen.formula.syntax import FormulaFault

MODULES = ("torch", "F", "nn", "math")
_SUBMODULES = ("nn", "functional", "special", "linalg")
_CONSTANTS = {"pi": math.pi, "e": math.e, "tau": math.tau, "inf": math.inf, "nan": math.nan}
_CAST_METHODS = {
    **{name: TORCH_NAMES[name] for name in "float half bfloat16 short int long bool".split()},
    "byte": Dtype.UINT8,
    "char": Dtype.INT8,
}


def as_dtype(value: object) -> DtypeRule:
    if not isinstance(value, DtypeRule):
        raise FormulaFault(f"expected a dtype, not {describe(value)}", "such as torch.float32 or x.dtype")
    return value


def _refuse_wide_dtype(name: str) -> None:
    if name in NOT_ON_AI_CORE:
        raise FormulaFault(f"the AI Core cannot compute in {name}", "use float32")


def _number(name: str, value: object) -> Node:
    """Python's float(), int() and bool()."""
    if isinstance(value, str) and name == "float":
        try:
            return graph.constant(float(value))
        except ValueError as error:
            raise FormulaFault(f"'{value}' is not a number", "such as 'inf' or '-inf'") from error
    if not as_node(value).on_host:
        raise FormulaFault(f"{name}() takes a plain number", f"a tensor is converted with x.{name}()")
    return graph.on_host(name, as_node(value))


def _like(value: object, other: object) -> Node:
    return graph.converted(Role.COPY, as_node(value), as_tensor(other).typed)


def _promoted(context: Context, *values: object) -> tuple[Node, ...]:
    operands = [as_node(value) for value in values]
    common = context.promoted(*operands)
    if not common.tensors:
        raise FormulaFault("this function needs a tensor, and these are plain numbers", "pass it a tensor")
    return tuple(graph.converted(Role.PROMOTE, operand, common) for operand in operands)


def _coefficient(context: Context, value: object, other: Node, name: str) -> Node:
    """A number that takes no part in promotion, and so must not be a float beside integers."""
    number = as_number(value)
    if number.dtype.highest is Category.FLOAT and other.dtype.lowest is not Category.FLOAT:
        is_float = [graph.is_floating(n.dtype) for n in (number, other)]
        context.check(graph.on_host("le", *is_float), f"{name} must not be a float beside integer tensors")
    return _like(number, other)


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


def _length(context: Context, value: object) -> Node:
    if isinstance(value, tuple) and not any(isinstance(item, IntegerList) for item in value):
        return graph.constant(len(value))
    if is_tensor(value):
        return views.size(views.shape_slot(context, value), graph.constant(0))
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


def _to(value: Node, dtype: object = None, device: object = None) -> Node:
    if dtype is None or isinstance(dtype, Device):
        return value
    return cast(value, as_tensor(dtype).dtype if is_tensor(dtype) else as_dtype(dtype))


@lru_cache(maxsize=1)
def _builtins(context: Context) -> dict[str, Builtin]:
    """Names with a leading underscore serve the library."""
    functions: dict[str, Callable[..., object]] = {
        "float": partial(_number, "float"),
        "int": partial(_number, "int"),
        "bool": partial(_number, "bool"),
        "finfo": lambda dtype: Limits(as_dtype(dtype)),
        "iinfo": lambda dtype: Limits(as_dtype(dtype)),
        "_like": _like,
        "_truth": _truth,
        "_promoted": partial(_promoted, context),
        "_coefficient": partial(_coefficient, context),
        "_require": partial(_require, context),
        "_where": lambda *operands: context.where(*map(as_node, operands)),
        "_is_constant": lambda value, number: graph.constant(as_node(value).constant == number.constant),
        "_is_text": lambda value, text: graph.constant(value == text),
        "_is_absent": is_absent,
        "_known": _known,
        "_summable": partial(_summable, context),
        "_check": lambda condition, message: context.check(as_number(condition), message),
        "_select": lambda *numbers: graph.on_host("select", *map(as_number, numbers)),
        "_extreme": Extreme,
        "_dtype_of_numbers": lambda *numbers: (
            context.promoted(graph.constant(0), *map(as_number, numbers)).dtype
        ),
        "len": partial(_length, context),
        "get_default_dtype": lambda: PYTHON_FLOAT,
        **shape_intrinsics.builtins(context),
    }
    return {name: Builtin(function) for name, function in functions.items()}


def builtin(name: str, context: Context) -> object | None:
    return Module(name) if name in MODULES else _builtins(context).get(name)


def _tensor_attribute(context: Context, value: Node, name: str) -> object | None:
    def ask(what: str) -> Node:
        return graph.query(Query(what, views.shape_slot(context, value)), PYTHON_INT)

    def size(dim: object = None) -> object:
        shape = views.shape_slot(context, value)
        return IntegerList(shape) if dim is None else views.size(shape, dim)

    _refuse_wide_dtype(name)
    match name:
        case "dtype":
            return value.dtype
        case "device":
            return Device()
        case "shape":
            return size()
        case "ndim":
            return ask("dim")
        case "dim" | "numel":
            return Builtin(lambda: ask(name))
        case "size":
            return Builtin(size)
        case "is_floating_point":
            return Builtin(lambda: is_floating(value.dtype))
        case "to" | "type" | "type_as":
            return Builtin(partial(_to, value))
    return Builtin(lambda: cast(value, fixed(_CAST_METHODS[name]))) if name in _CAST_METHODS else None


def is_floating(dtype: DtypeRule) -> Node:
    if dtype.possible <= FLOATS or dtype.possible <= INTEGERS | BOOLS:
        return graph.constant(dtype.possible <= FLOATS)
    return graph.is_floating(dtype)


def attribute(context: Context, owner: object, name: str) -> object | None:
    """None if the name is for the library to look up."""
    match owner:
        case Module(module):
            _refuse_wide_dtype(name)
            if name in _SUBMODULES:
                return Module(name)
            if name in _CONSTANTS:
                return graph.constant(_CONSTANTS[name])
            return fixed(TORCH_NAMES[name]) if module == "torch" and name in TORCH_NAMES else None
        case Limits(dtype) if name in ("min", "max", "eps", "tiny"):
            is_whole = dtype.highest is not Category.FLOAT
            kind = PYTHON_INT if is_whole else PYTHON_FLOAT
            return graph.query(Query(name, dtypes=(dtype,)), kind)
        case DtypeRule() if name == "is_floating_point":
            return is_floating(owner)
        case Extreme() if name in owner._fields:
            return owner[owner._fields.index(name)]
        case Node() | WrittenTensor() if not as_node(owner).on_host:
            return _tensor_attribute(context, as_node(owner), name)
    raise FormulaFault(f"{describe(owner)} has no attribute '{name}'", "call a function on it instead")


def are_equal(context: Context, left: object, right: object) -> Node | None:
    """Equality of what is neither tensor nor number. None if both are."""
    match left, right:
        case (Node() | WrittenTensor(), Node() | WrittenTensor()):
            return None
        case (TextArgument(position), str(text)) | (str(text), TextArgument(position)):
            return graph.query(Query("text_is", position, operand=text), BOOL)
        case (DtypeRule() as a, DtypeRule() as b):
            is_known = a is b or a.possible.isdisjoint(b.possible)
            return graph.constant(a is b) if is_known else graph.same_dtype(a, b)
        case (IntegerList() | tuple(), IntegerList() | tuple()):
            return graph.same_shape(views.list_slot(context, left), views.list_slot(context, right))
        case (str(), str()) | (None, _) | (_, None):
            return graph.constant(left == right)
    raise FormulaFault(f"cannot compare {describe(left)} with {describe(right)}", "compare like with like")

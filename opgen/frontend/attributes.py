"""What follows a dot: a module's names, and a tensor's dtype, shape and methods."""

import math

from opgen.dtypes import NOT_ON_AI_CORE, TORCH_NAMES, Category, Dtype
from opgen.errors import FormulaFault
from opgen.frontend import (
    aliases,
    intrinsics,
    overloads,
    permutations,
    plain_numbers,
    python_builtins,
    selections,
    unsupported,
    views,
    writes,
)
from opgen.frontend.context import Context
from opgen.frontend.float8 import float8_limit, is_floating_point
from opgen.frontend.objects import (
    Builtin,
    Device,
    Extreme,
    IntegerList,
    Limits,
    Module,
    MutableList,
    Overloaded,
    Selection,
    as_node,
    describe,
    is_tensor,
    peek,
)
from opgen.frontend.row_wise import RowWise
from opgen.ir import graph
from opgen.ir.dtype_rules import PYTHON_FLOAT, PYTHON_INT, DtypeRule, fixed
from opgen.ir.graph import Node, Query
from opgen.ir.slots import ShapeOp

_SUBMODULES = {
    ("torch", "nn"): "nn",
    ("nn", "functional"): "F",
    ("torch", "special"): "special",
    ("torch", "linalg"): "linalg",
}
_CONSTANTS = {"torch": ("pi", "e", "inf", "nan"), "math": ("pi", "e", "inf", "nan", "tau")}
_BUILTINS_IN_TORCH = ("finfo", "iinfo", "get_default_dtype")
_CAST_METHODS = {
    **{name: TORCH_NAMES[name] for name in "float half bfloat16 short int long bool".split()},
    "byte": Dtype.UINT8,
    "char": Dtype.INT8,
}


def _refuse_wide_dtype(name: str) -> None:
    if name in NOT_ON_AI_CORE:
        raise FormulaFault(f"the AI Core cannot compute in {name}", "use float32")


def _last_two(rank: Node) -> tuple[Node, Node]:
    """Of a 0-dim tensor, -1 twice."""
    return graph.on_host(
        "maximum", graph.constant(-2), graph.on_host("sub", graph.constant(-1), rank)
    ), graph.constant(-1)


def _tensor_attribute(context: Context, value: object, name: str) -> object | None:
    def ask(what: str) -> Node:
        return context.known.settled(graph.query(Query(what, views.shape_slot(context, value)), PYTHON_INT))

    def size(dim: object = None) -> object:
        shape = views.shape_slot(context, value)
        return IntegerList(shape) if dim is None else views.size(shape, views.as_integer(context, dim))

    _refuse_wide_dtype(name)
    match name:
        case "dtype":
            return peek(value).dtype
        case "device":
            return Device()
        case "shape":
            return size()
        case "data":
            return aliases.linked(value, aliases.Sharing.DETACHED, aliases.detached, graph.constant(True))
        case "T":
            return permutations.reversed_dims(context, value)
        case "mT":
            context.check(
                graph.on_host("ne", ask("dim"), graph.constant(1)), "mT of a vector is not defined", True
            )
            return views.view(context, ShapeOp.TRANSPOSE, value, *_last_two(ask("dim")))
        case "ndim":
            return ask("dim")
        case "dim" | "numel":
            return Builtin(lambda: ask(name))
        case "size":
            return Builtin(size)
        case "is_floating_point":
            return Builtin(lambda: is_floating_point(peek(value).dtype))
    if name in _CAST_METHODS:
        return Builtin(lambda: intrinsics.cast_or_alias(context, value, fixed(_CAST_METHODS[name])))
    return None


def _selection_attribute(context: Context, rows: Selection, name: str) -> object | None:
    if name in ("shape", "numel", "T", "mT"):
        message = f"'{name}' of these rows depends on a tensor's values"
        raise FormulaFault(message, "take sizes from the whole tensor, and write -1 for the rows")
    if name.endswith("_"):
        raise selections.not_writable(name)
    found = _tensor_attribute(context, rows.node, name)

    def size(dim: object) -> Node:
        at = views.as_integer(context, dim)
        selections.check_dim(context, at, rows.node)
        return views.size(views.shape_slot(context, rows.node), at)

    def cast() -> object:
        call = RowWise(context)
        return call.wrapped(intrinsics.cast(as_node(call.unwrapped(rows)), fixed(_CAST_METHODS[name])))

    return Builtin(size) if name == "size" else Builtin(cast) if name in _CAST_METHODS else found


def _module_attribute(context: Context, module: str, name: str) -> object | None:
    if (module, name) in _SUBMODULES:
        return Module(_SUBMODULES[module, name])
    if name in _CONSTANTS.get(module, ()):
        return graph.constant(getattr(math, name))
    if module == "math" and (function := plain_numbers.math_function(context, name)):
        return Builtin(function)
    if module != "torch":
        return None
    _refuse_wide_dtype(name)
    if name == "Tensor":
        return Module("Tensor")
    if name in _BUILTINS_IN_TORCH:
        return intrinsics.builtin(name, context, in_library=False)
    return fixed(TORCH_NAMES[name]) if name in TORCH_NAMES else None


def _built_in(context: Context, owner: object, name: str) -> object | None:
    """None if the name is one of PyTorch's functions or methods, or unknown."""
    match owner:
        case Module(module):
            return _module_attribute(context, module, name)
        case Limits(dtype, is_iinfo) if name in ("min", "max") or (name in ("eps", "tiny") and not is_iinfo):
            if dtype.is_float8:
                return float8_limit(dtype, name)
            kind = PYTHON_INT if is_iinfo or dtype.highest is not Category.FLOAT else PYTHON_FLOAT
            return graph.query(Query(name, dtypes=(dtype,)), kind)
        case DtypeRule() if name == "is_floating_point":
            return is_floating_point(owner)
        case Extreme() if name in owner._fields:
            return owner[owner._fields.index(name)]
        case Selection():
            return _selection_attribute(context, owner, name)
        case IntegerList(slot) if name == "numel" and owner.python_type is tuple:
            return Builtin(lambda: graph.query(Query("numel", slot), PYTHON_INT))
        case MutableList():
            return python_builtins.list_method(context, owner, name)
        case _ if is_tensor(owner):
            return _tensor_attribute(context, owner, name)
    raise FormulaFault(f"'{name}' of {describe(owner)} is not supported", "call a function on it instead")


def attribute(context: Context, owner: object, name: str) -> object:
    if (found := _built_in(context, owner, name)) is not None:
        return found
    if owner == Module("Tensor"):
        raise FormulaFault("a method is called on its tensor here", f"write x.{name}(...)")
    namespace = owner.name if isinstance(owner, Module) else "Tensor"
    if (namespace, name) not in overloads.overloads():
        raise unsupported.unknown_attribute(namespace, name)
    if name.endswith("_"):
        writes.as_target(owner, name)
    return Overloaded(namespace, name, None if isinstance(owner, Module) else owner)

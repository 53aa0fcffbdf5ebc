"""Python's arithmetic on plain numbers, with its types and its errors: operators, builtins and math."""

import math
from collections.abc import Callable
from functools import partial, reduce

from opgen.dtypes import Category
from opgen.errors import FormulaFault
from opgen.frontend.context import Context
from opgen.frontend.objects import IntegerList, as_number, is_tensor
from opgen.ir import graph
from opgen.ir.dtype_rules import BOOL, PYTHON_INT
from opgen.ir.graph import Node, Query
from opgen.ir.host_functions import HOST_FUNCTIONS, REAL_FUNCTIONS, REAL_FUNCTIONS_OF_TWO

_ZERO = graph.constant(0)
_ALWAYS_DEFINED = frozenset("tanh atan asinh erf erfc math.atan2 math.copysign".split())
_ROUNDINGS = ("int", "trunc", "floor", "ceil", "round")


def _check(context: Context, condition: Node, message: str) -> None:
    context.check(condition, message, is_about_values=True)


def _is_never_negative(number: Node) -> bool:
    is_size = isinstance(number.detail, Query) and number.detail.what in ("size", "size_at", "numel", "dim")
    return is_size or number.dtype is BOOL


def _real(context: Context, name: str, *numbers: Node) -> Node:
    result = graph.on_host(name, *numbers)
    if name not in _ALWAYS_DEFINED and not (name == "sqrt" and _is_never_negative(numbers[0])):
        is_defined = graph.on_host("is_defined", result, numbers[0], numbers[-1])
        _check(context, is_defined, f"math domain or range error in {name}")
    return result


def _power(context: Context, base: Node, exponent: Node) -> Node:
    """An integer to an integer power is an integer, unless the exponent is negative."""
    may_be_whole = Category.FLOAT not in (base.dtype.lowest, exponent.dtype.lowest)
    if may_be_whole and (
        _is_never_negative(exponent) or context.decide(graph.on_host("ge", exponent, _ZERO))
    ):
        is_whole = Category.FLOAT not in (base.dtype.highest, exponent.dtype.highest)
        if is_whole:
            return graph.on_host("whole_power", base, exponent)
        return _real(context, "whole_power", base, exponent)
    return _real(context, "pow", base, exponent)


def _extreme(context: Context, name: str, a: Node, b: Node) -> Node:
    """It is one of the two, with that one's type."""
    if a.dtype is b.dtype and a.dtype is not BOOL:
        return graph.on_host(name, a, b)
    return b if context.decide(graph.on_host("gt" if name == "maximum" else "lt", b, a)) else a


def apply(context: Context, name: str, *numbers: Node) -> Node:
    """One of HOST_FUNCTIONS. The operator raises where Python does."""
    if name == "pow":
        return _power(context, *numbers)
    if name in ("maximum", "minimum"):
        return _extreme(context, name, *numbers)
    if name in (*REAL_FUNCTIONS, "rsqrt") or name.startswith("math."):
        return _real(context, name, *numbers)
    result = graph.on_host(name, *numbers)
    if name in ("div", "floor_divide", "remainder"):
        _check(context, graph.on_host("ne", numbers[1], _ZERO), "division by zero")
    elif name in _ROUNDINGS and numbers[0].dtype.highest is Category.FLOAT:
        fits = graph.on_host(
            "lt", graph.on_host("abs", graph.on_host("float", *numbers)), graph.constant(2.0**63)
        )
        is_whole = graph.on_host("logical_not", graph.is_floating(numbers[0].dtype))
        _check(context, graph.either(is_whole, fits), f"{name}() of this float does not fit in int64")
    elif name.startswith("bitwise"):
        for number in numbers:
            is_whole = graph.on_host("logical_not", graph.is_floating(number.dtype))
            context.check(is_whole, f"{name} takes no floats")
        if name.endswith("shift"):
            _check(context, graph.on_host("ge", numbers[1], _ZERO), "negative shift count")
    return result


def _plain(value: object, function: str) -> Node:
    if is_tensor(value):
        raise FormulaFault(f"{function}() takes plain numbers", "use torch's function on a tensor")
    return as_number(value)


def _log(context: Context, number: Node, base: Node | None = None) -> Node:
    natural = apply(context, "log", number)
    return natural if base is None else apply(context, "div", natural, apply(context, "log", base))


def _math_functions(context: Context) -> dict[str, tuple[tuple[int, ...], Callable[..., Node]]]:
    """Each with the numbers of arguments that it takes."""

    def scaled(factor: float) -> Callable[[Node], Node]:
        return lambda number: graph.on_host("mul", number, graph.constant(factor))

    def absolute(number: Node) -> Node:
        return graph.on_host("abs", graph.on_host("float", number))

    of_one: dict[str, Callable[..., Node]] = {
        **{name: partial(apply, context, name) for name in (*REAL_FUNCTIONS, "trunc", "floor", "ceil")},
        "isfinite": partial(graph.on_host, "isfinite"),
        "isnan": lambda number: graph.on_host("ne", number, number),
        "isinf": lambda number: graph.on_host("eq", absolute(number), graph.constant(math.inf)),
        "fabs": absolute,
        "degrees": scaled(180 / math.pi),
        "radians": scaled(math.pi / 180),
    }
    return {
        **{name: ((1,), function) for name, function in of_one.items()},
        **{name: ((2,), partial(apply, context, f"math.{name}")) for name in REAL_FUNCTIONS_OF_TWO},
        "log": ((1, 2), partial(_log, context)),
    }


def _product(context: Context, items: object, /) -> Node:
    if not isinstance(items, tuple | IntegerList):
        raise FormulaFault("math.prod() takes a shape or a tuple of numbers", "use x.prod() on a tensor")
    factors = [
        graph.query(Query("numel", item.slot), PYTHON_INT)
        if isinstance(item, IntegerList) and (item is items or item.is_starred)
        else _plain(item, "math.prod")
        for item in (items if isinstance(items, tuple) else [items])
    ]
    return reduce(partial(graph.on_host, "mul"), factors, graph.constant(1))


def math_function(context: Context, name: str) -> Callable[..., Node] | None:
    if name == "prod":
        return partial(_product, context)
    if name not in (functions := _math_functions(context)):
        return None
    counts, function = functions[name]

    def call(*values: object) -> Node:
        if len(values) not in counts:
            raise FormulaFault(f"math.{name}() takes {counts[-1]} argument(s), not {len(values)}")
        return function(*(_plain(value, f"math.{name}") for value in values))

    return call


def by_bare_name(context: Context, name: str, numbers: list[Node]) -> Node | None:
    """Python's builtin of that name, or else math's function. None if there is neither."""
    if name in ("max", "min") and len(numbers) > 1:
        return reduce(partial(apply, context, f"{name}imum"), numbers)
    if name == "remainder":
        raise FormulaFault(
            "on plain numbers, math.remainder and torch.remainder differ",
            "write a % b, or math.remainder(a, b)",
        )
    if name not in ("pow", "prod") and (function := math_function(context, name)):
        return function(*numbers)
    return by_operator(context, name, numbers)


def by_operator(context: Context, name: str, numbers: list[Node]) -> Node | None:
    if name == "positive" and len(numbers) == 1:
        return graph.on_host("add", numbers[0], _ZERO)
    is_known = name in HOST_FUNCTIONS and name != "select" and HOST_FUNCTIONS[name].arity == len(numbers)
    return apply(context, name, *numbers) if is_known else None

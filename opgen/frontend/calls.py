"""Matching a call's arguments with a function's parameters."""

import ast
from collections.abc import Callable

from opgen.errors import FormulaFault, did_you_mean
from opgen.ir.function import Function

# PyTorch takes these too.
_NUMPY_NAMES = {"axis": "dim", "keepdims": "keepdim"}


def bind_arguments(
    function: Function,
    values: list[object],
    named: dict[str, object],
    evaluate: Callable[[ast.expr], object],
    spelling: str = "",
) -> dict[str, object]:
    """A value for each parameter, in the order of the definition."""
    parameters = function.definition.args
    if (
        not named
        and not parameters.vararg
        and len(values) == len(parameters.args) == len(function.parameters)
    ):
        return dict(zip(function.parameters, values, strict=True))

    def fault(message: str, hint: str = "") -> FormulaFault:
        usage = f"it is called as {function.name}({ast.unparse(parameters)})"
        return FormulaFault(f"{spelling or function.name} {message}", hint or usage)

    rest = {}
    if parameters.vararg:
        rest[parameters.vararg.arg] = tuple(values[len(parameters.args) :])
        values = values[: len(parameters.args)]
    if len(values) > len(parameters.args):
        own = spelling.startswith("x.")  # a method's tensor is no argument
        raise fault(f"takes {len(parameters.args) - own} positional argument(s), not {len(values) - own}")
    given = dict(zip(function.parameters, values, strict=False))
    for spelt, value in named.items():
        is_numpy_name = function.takes_numpy_names and _NUMPY_NAMES.get(spelt) in function.parameters
        name = _NUMPY_NAMES[spelt] if is_numpy_name else spelt
        if name not in function.parameters:
            raise fault(f"has no argument '{name}'", did_you_mean(name, function.parameters))
        if name in given:
            raise fault(f"is given '{name}' twice")
        given[name] = value
    for name in function.parameters:
        if name not in given:
            if name not in function.defaults:
                raise fault(f"needs the argument '{name}'")
            given[name] = evaluate(function.defaults[name])
    return {name: given[name] for name in function.parameters} | rest

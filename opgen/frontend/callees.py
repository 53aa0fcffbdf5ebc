"""Which function a call names, read from its text alone."""

import ast
from typing import NamedTuple

# By how a formula spells them, under the names that torch.signatures gives them.
_NAMESPACES = {
    **{name: name for name in ("torch", "F", "math")},
    **dict.fromkeys(["nn.functional", "torch.nn.functional"], "F"),
    **{f"torch.{name}": name for name in ("special", "linalg")},
}


class Callee(NamedTuple):
    namespace: str  # Tensor for a method, and "" for a bare name
    name: str
    operands: list[ast.expr]  # the positional ones, with a method's tensor first


def callee_of(call: ast.Call) -> Callee:
    if not isinstance(call.func, ast.Attribute):
        return Callee("", getattr(call.func, "id", ""), call.args)
    owner = call.func.value
    if isinstance(owner, ast.Name | ast.Attribute) and (namespace := _NAMESPACES.get(ast.unparse(owner))):
        return Callee(namespace, call.func.attr, call.args)
    return Callee("Tensor", call.func.attr, [owner, *call.args])

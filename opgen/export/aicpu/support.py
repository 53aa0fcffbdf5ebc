"""What an AI CPU kernel cannot compute. It has every function for real dtypes, and some for complex ones."""

import ast
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from opgen.dtypes import Dtype, WideDtype
from opgen.export.aicpu.element_code import device_nodes
from opgen.frontend.library import ALIASES, library
from opgen.frontend.syntax import COMPARISONS, OPERATORS, parse_formula
from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node, Role
from opgen.ir.operator import Branch, Operator
from opgen.passes.signatures import COMPLEX, Signature, signatures
from opgen.spec.source import Problem, Span

COMPLEX_FUNCTIONS = frozenset(
    "_add _add_scaled _multiply_add _sub mul _true_divide neg abs pow reciprocal sqrt rsqrt exp log "
    "sin cos tan sinh cosh tanh eq ne isnan isinf isfinite".split()
)
_CASTS = frozenset("to type type_as float half bfloat16 short int long byte char copy_ _like".split())
_HINT = "leave the complex dtypes out of the spec"


class Fault(NamedTuple):
    reason: str
    functions: frozenset[str]  # those that lead to it, by which its place in the formula is found


def _functions_named(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(name) | ast.Attribute(_, name):
            return [name, ALIASES.get(name, name), name.removesuffix("_")]
        case ast.BinOp(_, op) | ast.UnaryOp(op) | ast.AugAssign(_, op) if type(op) in OPERATORS:
            return [OPERATORS[type(op)]]
        case ast.Compare(_, ops):
            return [COMPARISONS[type(op)] for op in ops if type(op) in COMPARISONS]
    return []


def _calls_in(tree: ast.AST) -> Iterator[ast.expr | ast.stmt]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            yield node.func
        elif isinstance(node, ast.BinOp | ast.UnaryOp | ast.AugAssign | ast.Compare):
            yield node


@cache
def _reached_by(name: str) -> frozenset[str]:
    """The function, and those that the library writes it with."""

    def called(name: str) -> list[str]:
        body = library()[name].definition.body if name in library() else []
        return [other for line in body for call in _calls_in(line) for other in _functions_named(call)]

    return frozenset(in_dependency_order([name], called))


def _place_of(operator: Operator, functions: frozenset[str]) -> Span:
    """The first call in the formula that is one of these functions, or else that leads to one."""
    formula = parse_formula(operator.spec.compute)
    calls = [call for statement in formula.body for call in _calls_in(statement)]
    direct = [call for call in calls if functions.intersection(_functions_named(call))]
    indirect = [call for call in calls if any(functions & _reached_by(n) for n in _functions_named(call))]
    return next(map(formula.span, [*direct, *indirect]), operator.spec.compute.part(0, 1))


def _fault(node: Node, signature: Signature, takes_abs: bool) -> Fault | None:
    from_complex = any(signature.value_dtype(operand) in COMPLEX for operand in node.inputs)
    dtype = signature.value_dtype(node)
    if node.role is Role.PRIMITIVE and from_complex:
        name = node.detail.name
        if name == "pow" and not node.operands[1].on_host:
            return Fault("the exponent of a complex power must be a plain number", frozenset([name]))
        if name not in COMPLEX_FUNCTIONS:
            return Fault(f"it has no complex {name.lstrip('_')}", frozenset([name]))
    if node.role in (Role.CAST, Role.COPY):
        if from_complex and dtype not in (*COMPLEX, Dtype.BOOL):
            return Fault("this would discard the imaginary part", _CASTS)
        if dtype in COMPLEX and takes_abs and not from_complex:
            return Fault("beside abs, it cannot tell whether this dtype is complex or real", _CASTS)
    return None


def faults(signature: Signature, branch: Branch) -> list[Fault]:
    """Why this path cannot be computed in these dtypes."""
    if signature.main not in COMPLEX:
        return []
    nodes = device_nodes(branch)
    takes_abs = any(node.role is Role.PRIMITIVE and node.detail.name == "abs" for node in nodes)
    found = [fault for node in nodes if (fault := _fault(node, signature, takes_abs))]
    conditions = in_dependency_order(dict(branch.conditions), lambda node: node.operands)
    asks_dtype = any(node.role is Role.QUERY and node.detail.dtypes for node in conditions)
    if asks_dtype or "is_floating_point" in signature.operator.spec.compute.value:
        found.append(Fault("a formula cannot branch on a complex dtype", frozenset(["is_floating_point"])))
    return found


def problems(operator: Operator) -> list[Problem]:
    """None if some path serves complex numbers, as div's does without a rounding mode. The others raise."""
    dtypes = [dtype for dtype in map(WideDtype, operator.spec.aicpu_dtypes) if dtype in COMPLEX][:1]
    by_path = [
        faults(signature, branch)
        for signature in signatures(operator, dtypes)
        for branch in filter(signature.can_take, operator.branches)
    ]
    heading = f"an 'aicpu' kernel cannot serve {operator.name} in complex numbers"
    return [
        Problem(_place_of(operator, fault.functions), f"{heading}: {fault.reason}", _HINT)
        for found in (by_path if all(by_path) else ())
        for fault in found
    ]

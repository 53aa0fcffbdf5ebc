"""What the host works out, spelt much as in Python."""

from opgen.ir.dtype_rules import DtypeRule
from opgen.ir.graph import FIRST_SLOT, Node, Role
from opgen.ir.instructions import Kind, Op
from opgen.ir.operator import Operator
from opgen.ir.values import Value

_SYMBOLS = {
    **{"add": "+", "sub": "-", "mul": "*", "div": "/", "and": "&", "or": "|"},
    **{"eq": "==", "equal": "==", "ne": "!=", "lt": "<", "less": "<", "le": "<=", "less_equal": "<="},
    **{"gt": ">", "ge": ">=", "logical_and": "and", "logical_or": "or"},
}
# Shared operands would double the text at each level.
_DEPTH = 5


def slot_text(operator: Operator, slot: int) -> str:
    return operator.arguments[slot].name if slot < len(operator.arguments) else f"shape{slot - FIRST_SLOT}"


def dtype_text(operator: Operator, rule: DtypeRule, depth: int = _DEPTH) -> str:
    rule = rule.base
    if rule.argument is not None:
        return f"{slot_text(operator, rule.argument)}.dtype"
    if len(rule.possible) == 1:
        return next(iter(rule.possible)).value
    items = (dtype_text(operator, item.dtype, depth - 1) for item in rule.items)
    return f"{rule.op}({', '.join(items) if depth else '...'})"


def _applied(name: str, operands: list[str], depth: int) -> str:
    if name not in _SYMBOLS:
        return f"{name}({', '.join(operands)})"
    text = f" {_SYMBOLS[name]} ".join(operands)
    return text if depth == _DEPTH else f"({text})"


def node_text(operator: Operator, node: Node, depth: int = _DEPTH) -> str:
    if node.role is Role.CONSTANT:
        return repr(node.detail)
    operands = [node_text(operator, operand, depth - 1) if depth > 0 else "..." for operand in node.operands]
    if node.role is Role.HOST:
        return _applied(node.detail, operands, depth)
    query = node.detail
    subject = [] if query.position is None else [slot_text(operator, query.position)]
    if query.what == "number":
        return subject[0]
    dtypes = [dtype_text(operator, rule) for rule in query.dtypes]
    rest = [] if query.operand is None else [repr(query.operand)]
    return _applied(
        "eq" if query.what == "same_dtype" else query.what, [*subject, *dtypes, *operands, *rest], depth
    )


def scalar_text(operator: Operator, value: Value, depth: int = _DEPTH) -> str:
    """Of a uniform value."""
    if value.op is Op.CONSTANT:
        return f"{value.detail:.9g}" if value.kind is Kind.FLOAT else str(value.detail)
    if value.op is Op.PARAMETER:
        if value.detail.plane:
            return f"high_word({node_text(operator, value.detail.node)})"
        return node_text(operator, value.detail.node, depth)
    operands = [scalar_text(operator, o, depth - 1) if depth > 0 else "..." for o in value.operands]
    operands = operands[::-1] if value.op is Op.EQUAL and value.operands[0].op is Op.CONSTANT else operands
    detail = [] if value.detail is None else [str(getattr(value.detail, "name", value.detail)).lower()]
    return _applied(value.op.value, [*operands, *detail], depth)

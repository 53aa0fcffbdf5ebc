"""Which of a formula's tensors must be masks or integers, by how it uses them."""

import ast
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum

from opgen.frontend.callees import callee_of
from opgen.frontend.syntax import Formula
from opgen.graphs import in_dependency_order


@dataclass(frozen=True)
class InferredDtypes:
    own: Mapping[str, str]  # for `arg_dtypes`
    main: str | None = None  # for `dtypes`, if the other tensors cannot be floats


class Use(IntEnum):
    """A higher one says more."""

    BITS = 1  # of masks or of integers
    INTEGER = 2
    INDEX = 3
    MASK = 4


_INTEGERS = "int32, int64, int16, int8, uint8"
_DTYPES = {Use.BITS: "bool", Use.INTEGER: _INTEGERS, Use.INDEX: "int64, int32", Use.MASK: "bool"}
# The position of the operand, if the tensor of a method counts as the first.
_OPERANDS = {
    "where": (0, Use.MASK),
    "Tensor.where": (1, Use.MASK),
    "masked_fill": (1, Use.MASK),
    "embedding": (0, Use.INDEX),
    "torch.embedding": (1, Use.INDEX),
    "one_hot": (0, Use.INDEX),
    **dict.fromkeys(["take", "take_along_dim"], (1, Use.INDEX)),
    **dict.fromkeys(["index_select", "gather", "index_add", "index_copy", "scatter"], (2, Use.INDEX)),
}
_KEYWORDS = {"condition": Use.MASK, "mask": Use.MASK, "index": Use.INDEX, "indices": Use.INDEX}
_BITWISE = {
    "bitwise_not": ast.Invert,
    "bitwise_and": ast.BitAnd,
    "bitwise_or": ast.BitOr,
    "bitwise_xor": ast.BitXor,
    "bitwise_left_shift": ast.LShift,
    "bitwise_right_shift": ast.RShift,
}
_GIVE_A_MASK = frozenset(
    "eq ne lt le gt ge isnan isinf isfinite isposinf isneginf isclose signbit bool any all "
    "logical_and logical_or logical_xor logical_not".split()
)
_KEEP_THE_DTYPE = frozenset(
    "view view_as reshape flatten unflatten squeeze unsqueeze expand expand_as broadcast_to permute "
    "transpose t narrow select contiguous clone detach tril triu clamp".split()
)


def _bitwise(node: ast.AST) -> tuple[type[ast.AST], list[ast.expr]] | None:
    match node:
        case ast.UnaryOp(ast.Invert(), operand):
            return ast.Invert, [operand]
        case ast.BinOp(left, op, right) | ast.AugAssign(left, op, right) if type(op) in _BITWISE.values():
            return type(op), [left, right]
        case ast.Call() if (found := callee_of(node)).name in _BITWISE:
            return _BITWISE[found.name], found.operands
    return None


def is_a_size(node: ast.expr) -> bool:
    """Indexing it takes no tensor."""
    match node:
        case ast.Attribute(_, "shape") | ast.Call(ast.Attribute(_, "size")):
            return True
    return False


def _sources(node: ast.expr, use: Use) -> list[ast.expr]:
    """The operands whose kind of dtype it keeps."""
    if found := _bitwise(node):
        return found[1]
    match node:
        case ast.Subscript(value) | ast.Attribute(value, "T" | "mT"):
            return [value]
        case ast.IfExp(_, if_true, if_false):
            return [if_true, if_false]
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.FloorDiv() | ast.Mod(), right):
            return [left, right] if use in (Use.INTEGER, Use.INDEX) else []
        case ast.Call() if (call := callee_of(node)).name in _KEEP_THE_DTYPE:
            return call.operands[:1]
    return []


def _is_mask(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) or (
        isinstance(node, ast.Call) and callee_of(node).name in _GIVE_A_MASK
    )


class _Reader:
    def __init__(self, formula: Formula) -> None:
        self.assignments = [node for node in formula.nodes() if isinstance(node, ast.Assign)]

    def assigned(self, node: ast.expr) -> list[ast.expr]:
        """What a name was given before it is read there."""
        return [
            assignment.value
            for assignment in (self.assignments if isinstance(node, ast.Name) else [])
            if (assignment.end_lineno or 0, assignment.end_col_offset or 0) <= (node.lineno, node.col_offset)
            and ast.unparse(assignment.targets[0]) == ast.unparse(node)
        ]

    def alike(self, roots: list[ast.expr], use: Use) -> list[ast.expr]:
        """With all that gives them their dtype."""
        return in_dependency_order(roots, lambda node: self.assigned(node) or _sources(node, use))

    def _use_of_bits(self, operator: type[ast.AST], operands: list[ast.expr]) -> Use | None:
        if operator is ast.BitXor and isinstance(operands[-1], ast.Constant):
            return None  # more likely a power, which is refused with that advice
        parts = self.alike(operands, Use.BITS)
        has_number = any(isinstance(part, ast.Constant) and type(part.value) is int for part in parts)
        if has_number or operator in (ast.LShift, ast.RShift):
            return Use.INTEGER
        return Use.MASK if any(map(_is_mask, parts)) else Use.BITS

    def demands(self, node: ast.AST) -> Iterator[tuple[list[ast.expr], Use]]:
        if (found := _bitwise(node)) and found[1] and (use := self._use_of_bits(*found)):
            yield found[1], use
        match node:
            case ast.Subscript(value, index) if not is_a_size(value):
                yield index.elts if isinstance(index, ast.Tuple) else [index], Use.INDEX
            case ast.Call():
                namespace, name, operands = callee_of(node)
                if rule := _OPERANDS.get(f"{namespace}.{name}", _OPERANDS.get(name.removesuffix("_"))):
                    yield operands[rule[0] : rule[0] + 1], rule[1]
                yield from (([k.value], _KEYWORDS[k.arg]) for k in node.keywords if k.arg in _KEYWORDS)


def _uses(formula: Formula) -> dict[str, Use]:
    reader, uses = _Reader(formula), dict[str, Use]()
    for node in formula.nodes():
        for operands, use in reader.demands(node):
            for part in reader.alike(operands, use):
                if isinstance(part, ast.Name) and not reader.assigned(part):
                    uses[part.id] = max(use, uses.get(part.id, use))
    return uses


def infer_dtypes(formula: Formula, tensors: Collection[str], lists_floats: bool | None) -> InferredDtypes:
    """`lists_floats` is None if the spec's dtypes are not chosen yet."""
    found = _uses(formula)
    uses = {name: found[name] for name in tensors if name in found}
    of_bits = {name: use for name, use in uses.items() if use <= Use.INTEGER}
    others = {name: _DTYPES[use] for name, use in uses.items() if name not in of_bits}
    if lists_floats is False:
        return InferredDtypes(others)
    if lists_floats is None and of_bits and len(uses) == len(tensors):
        return InferredDtypes(others, _INTEGERS + ", bool" * (Use.INTEGER not in of_bits.values()))
    return InferredDtypes({name: _DTYPES[use] for name, use in uses.items()})

"""A piece of a formula as a custom node, whose constructor runs a register loop."""

from collections.abc import Hashable
from dataclasses import dataclass

from opgen.emit.check_code import trap
from opgen.emit.host_code import SCALAR_TYPES
from opgen.emit.loop_code import PLANE_TYPES, Plane, vector_function
from opgen.emit.scalars import Scalars
from opgen.emit.templates import fill
from opgen.export.atvoss.partition import Piece
from opgen.export.signatures import Unexportable
from opgen.ir.instructions import Kind, Op
from opgen.ir.operator import Operator
from opgen.ir.values import Value, load
from opgen.memory.loops import path_of
from opgen.memory.registers import Access, Loop
from opgen.passes.if_conversion import Variant, general_variant, rewritten, usual_variant

_ARITIES = ["Unary", "Binary", "Ternary", "Quaternary", "Quinary", *map(str, range(6, 12))]


@dataclass(frozen=True)
class CustomNode:
    text: str
    scalars: list[Value]  # its arguments after the tensors


def _loop(variant: Variant) -> Loop:
    stages = path_of(variant).stages
    if len(stages) > 1 or not isinstance(stages[0], Loop):
        raise Unexportable(
            "its work does not fit one register loop, and an ATVOSS node has no UB of its own to pass it on"
        )
    return stages[0]


def _plane(what: Hashable, kind: Kind) -> Plane:
    if what is Access.WATCH:
        return Plane("seen_bits", "uint32_t", "opgen::As<uint32_t>(dst)")
    name = f"src{what.detail}" if isinstance(what, Value) else "dst"
    return Plane(name, PLANE_TYPES[kind], name)


def _from_variable(value: Value, name: str, variable_kind: Kind) -> str:
    if value.kind is Kind.MASK:
        return f"{name} != 0"
    return name if value.kind is variable_kind else f"opgen::dag::FloatWithBits({name})"


def custom_node(operator: Operator, piece: Piece, name: str, variable_kind: Kind) -> CustomNode:
    sources = {value: load(at, value.kind) for at, value in enumerate(piece.inputs)}
    value, *failed = piece.value.operands if piece.value.op is Op.TRAP else [piece.value]
    new = rewritten([value, *failed], sources.get)
    results, scalars = [new[value]], Scalars(operator)
    usual = usual_variant((), results)
    variants = {"Loop": Variant((), usual.results, None)}
    if usual.missed is not None:
        variants |= {"Test": Variant((), (), usual.missed), "RareLoop": general_variant(results)}
    if failed:
        variants["Check"] = Variant((), (), general_variant([new[failed[0]]]).results[0])
    functions = {
        title: vector_function(name + title, _loop(variant), scalars.name, _plane, operator.spec.fast)
        for title, variant in variants.items()
    }
    arguments = [value for value in scalars.names if value.op is not Op.CONSTANT]
    if len(piece.inputs) + len(arguments) > len(_ARITIES):
        raise Unexportable(f"an ATVOSS node takes {len(_ARITIES)} tensors and scalars, and it needs more")
    holes = {
        "name": name,
        "arity": _ARITIES[len(piece.inputs) + len(arguments) - 1],
        "result": SCALAR_TYPES[piece.value.kind],
        "inputs": [SCALAR_TYPES[value.kind] for value in piece.inputs],
        "variable": SCALAR_TYPES[variable_kind],
        "scalars": [
            (SCALAR_TYPES[v.kind], scalars.names[v], _from_variable(v, f"var{at}", variable_kind))
            for at, v in enumerate(arguments)
        ],
        "functions": functions,
        "trap": trap(piece.value.detail) if failed else "",
    }
    return CustomNode(fill("atvoss/node.j2", holes), arguments)

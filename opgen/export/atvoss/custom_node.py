"""A piece of a formula as a custom node, whose constructor runs a register loop."""

from collections.abc import Hashable
from dataclasses import dataclass

from opgen.chips import DAV_3510
from opgen.emit.device_text import DeviceText
from opgen.emit.host_code import SCALAR_TYPES
from opgen.emit.templates import fill
from opgen.errors import Unexportable
from opgen.export.atvoss.partition import Piece
from opgen.ir.expressions import ELEMENT_OF, Expr, Scalar, Tensor, Var, viewed
from opgen.ir.instructions import Kind, Op
from opgen.ir.kernel import Call, Return, Statement, Trap, when
from opgen.ir.loops import Access, Loop
from opgen.ir.operator import Operator
from opgen.ir.values import Value, load
from opgen.memory.loops import path_of
from opgen.passes.if_conversion import Variant, general_variant, rewritten, usual_variant
from opgen.schedule.names import Namer
from opgen.schedule.scalars import literal, scalar_var
from opgen.schedule.scopes import Definitions
from opgen.schedule.vector_functions import LoopBuilder, LoopTensor, any_lane_set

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


def _from_variable(value: Value, name: str, variable_kind: Kind) -> str:
    if value.kind is Kind.MASK:
        return f"{name} != 0"
    return name if value.kind is variable_kind else f"opgen::dag::FloatWithBits({name})"


def custom_node(operator: Operator, piece: Piece, name: str, variable_kind: Kind) -> CustomNode:
    sources = {value: load(at, value.kind) for at, value in enumerate(piece.inputs)}
    value, *failed = piece.value.operands if piece.value.op is Op.TRAP else [piece.value]
    new = rewritten([value, *failed], sources.get)
    results, scalars, namer = [new[value]], dict[Value, Var](), Namer()
    target, definitions = Var("dst", Tensor(ELEMENT_OF[piece.value.kind])), Definitions()

    def scalar(value: Value) -> Expr:
        if value.op is not Op.CONSTANT and value not in scalars:
            scalars[value] = scalar_var(operator, value, namer)
        return scalars.get(value) or literal(value)

    def tensor(what: Hashable, kind: Kind) -> LoopTensor:
        if what is Access.WATCH:
            return LoopTensor("seen", viewed(target, Scalar.UINT32))
        own = Var(f"src{what.detail}", Tensor(ELEMENT_OF[kind])) if isinstance(what, Value) else target
        return LoopTensor(own.name, own)

    def call(title: str, variant: Variant) -> Call:
        builder = LoopBuilder(scalar, tensor)
        return builder.build(name + title, _loop(variant), Var("count", Scalar.UINT32), definitions)

    usual, seen, body = usual_variant((), results, {}), any_lane_set(target), list[Statement]()
    if failed:
        lanes = general_variant([new[failed[0]]], {}).results[0]
        body += [call("Check", Variant((), (), lanes)), when(seen, Trap(piece.value.detail))]
    if usual.missed is not None:
        body.append(call("Test", Variant((), (), usual.missed)))
        body.append(when(seen, call("RareLoop", general_variant(results, {})), Return()))
    body.append(call("Loop", Variant((), usual.results, None)))
    arguments, text = list(scalars), DeviceText(DAV_3510)
    if len(piece.inputs) + len(arguments) > len(_ARITIES):
        raise Unexportable(f"an ATVOSS node takes {len(_ARITIES)} tensors and scalars, and it needs more")
    holes = {
        "name": name,
        "arity": _ARITIES[len(piece.inputs) + len(arguments) - 1],
        "result": SCALAR_TYPES[piece.value.kind],
        "inputs": [SCALAR_TYPES[value.kind] for value in piece.inputs],
        "variable": SCALAR_TYPES[variable_kind],
        "scalars": [
            (SCALAR_TYPES[v.kind], scalars[v].name, _from_variable(v, f"var{at}", variable_kind))
            for at, v in enumerate(arguments)
        ],
        "functions": text.definitions(definitions.items),
        "body": text.block(tuple(body)),
    }
    return CustomNode(fill("atvoss/node.j2", holes), arguments)

"""A program, for the dtypes of one call, as the `using` lines of an ATVOSS graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from opgen.dtypes import FLOATS, Dtype
from opgen.emit import literals
from opgen.emit.host_code import SCALAR_TYPES
from opgen.errors import Unexportable
from opgen.export.atvoss.custom_node import custom_node
from opgen.export.atvoss.partition import LIBRARY, cone, partition
from opgen.ir.instructions import Kind, Op
from opgen.ir.operator import Operator
from opgen.ir.program import Form, Program
from opgen.ir.values import Value, instruction, load
from opgen.memory.loops import failed_lanes
from opgen.passes.if_conversion import rewritten
from opgen.schedule import scalars

_CPP_TYPES = {Dtype.BOOL: "uint8_t", Dtype.FLOAT16: "half", Dtype.FLOAT32: "float"}
# Cast takes its rounding mode as a number.
_EXACT, _NEAREST = 0, 1


@dataclass(frozen=True)
class Graph:
    """A template over the types of its inputs, then of its outputs."""

    lines: tuple[str, ...]
    inputs: tuple[int, ...]  # the arguments that it reads, by their position in the schema
    outputs: int
    variables: tuple[Value, ...]
    variable_kind: Kind

    @property
    def variable_type(self) -> str:
        return SCALAR_TYPES[self.variable_kind]

    @property
    def variable_array(self) -> str:
        """The member of the tiling data that brings the variables."""
        return "floats" if self.variable_kind is Kind.FLOAT else "ints"


def cpp_type(dtype: Dtype) -> str:
    return _CPP_TYPES.get(dtype, f"{dtype.value}_t")


class _Builder:
    """The scheduler numbers its variables by first use, in this same order: depth first, left to right."""

    def __init__(
        self, operator: Operator, dtypes: Mapping[int, Dtype], results: Sequence[Value], nodes: dict[str, str]
    ) -> None:
        self.operator, self.dtypes, self.nodes = operator, dtypes, nodes
        lanes = [value for result in results for value in cone(result)]
        self.inputs = sorted({value.detail.argument for value in lanes if value.op is Op.LOAD})
        numbers = [*results, *(operand for value in lanes for operand in value.operands)]
        kinds = {value.kind for value in numbers if value.uniform and value.op is not Op.CONSTANT}
        # SetVar converts every value through the first one's type.
        self.variable_kind = Kind.INT if kinds - {Kind.FLOAT} else Kind.FLOAT
        self.pieces = partition(results, self.variable_kind)
        self.names: dict[str, str] = {}  # by definition
        self.variables: list[Value] = []

    def using(self, stem: str, definition: str) -> str:
        return self.names.setdefault(definition, f"{stem}{len(self.names)}")

    def bind(self, stem: str, function: str, *arguments: str) -> str:
        return self.using(stem, f"Bind<{function}, {', '.join(arguments)}>")

    def cast(self, to: str, source: str, mode: int, node: str) -> str:
        return self.bind("Cast", f"Vec::Cast<{to}, {source}, {mode}>", node)

    def scalar(self, value: Value) -> str:
        if value.op is Op.CONSTANT:
            literal = literals.constant(scalars.literal(value))
            if value.kind is Kind.FLOAT:  # the host reads graphs too, and has none of the kernel's constants
                literal = literals.float32(value.detail, "__builtin_inff()", '__builtin_nanf("")')
            return self.using("Constant", f"MAKE_CONST({SCALAR_TYPES[value.kind]}, {literal})")
        if value not in self.variables:
            self.variables.append(value)
        return f"Placeholder::Var<{SCALAR_TYPES[self.variable_kind]}, {self.variables.index(value)}>"

    def loaded(self, value: Value) -> str:
        at, dtype = self.inputs.index(value.detail.argument), self.dtypes[value.detail.argument]
        stored, lane = f"T{at}", SCALAR_TYPES[value.kind]
        node = self.bind("Copied", f"Vec::CopyIn<{stored}>", f"Placeholder::In{at}<{stored}>")
        if value.kind is Kind.INT and dtype is Dtype.INT64:
            return self.bind("Word", f"opgen::dag::Word<{value.detail.plane}>", node)
        if dtype.size == 1:
            halves = self.cast("half", stored, _EXACT, node)
            return self.cast(lane, "half", _NEAREST if value.kind is Kind.INT else _EXACT, halves)
        is_rounded = value.kind is Kind.FLOAT and dtype in (Dtype.INT32, Dtype.INT64)
        return self.cast(lane, stored, _NEAREST if is_rounded else _EXACT, node)

    def node(self, value: Value) -> str:
        element = SCALAR_TYPES[value.kind]
        if value.uniform:
            return self.bind("Filled", f"Vec::Duplicate<{element}>", self.scalar(value))
        if value.op is Op.LOAD:
            return self.loaded(value)
        piece = self.pieces[value]
        if piece.is_library:
            arguments = [self.scalar(v) if v.uniform else self.node(v) for v in value.operands]
            function = LIBRARY[value.op] + ("s" if value.operands[-1].uniform else "")
            return self.bind(function, f"Vec::{function}<{element}>", *arguments)
        unnamed = custom_node(self.operator, piece, "", self.variable_kind)
        name = f"Formula{[*self.nodes, unnamed.text].index(unnamed.text)}"
        self.nodes.setdefault(unnamed.text, custom_node(self.operator, piece, name, self.variable_kind).text)
        return self.bind("Custom", name, *map(self.node, piece.inputs), *map(self.scalar, unnamed.scalars))

    def stored(self, at: int, form: Form, dtype: Dtype, planes: Sequence[Value]) -> str:
        stored, nodes = f"R{at}", list(map(self.node, planes))
        if form is Form.FLOAT:
            node = self.cast(stored, "float", _NEAREST, *nodes)
        elif dtype is Dtype.INT64:
            node = self.bind("Joined", "opgen::dag::Join", *nodes)
        elif dtype is Dtype.INT32:
            node = nodes[0]
        else:
            node = self.bind("Packed", f"opgen::dag::Pack<{stored}, {SCALAR_TYPES[planes[0].kind]}>", *nodes)
        return self.bind("Output", f"Vec::CopyOut<{stored}>", f"Placeholder::Out{at}<{stored}>", node)


def build_graph(
    operator: Operator,
    program: Program,
    inputs: Mapping[int, Dtype],
    outputs: Sequence[Dtype],
    nodes: dict[str, str],
) -> Graph:
    """Adds the custom nodes that it needs to `nodes`, by their text without a name."""

    def sign_extension(value: Value) -> Value | None:
        if value.op is not Op.LOAD:
            return None
        dtype = inputs[value.detail.argument]
        if dtype in FLOATS and value.kind is Kind.INT:
            raise Unexportable(
                "an ATVOSS graph cannot take integer tensors that meet before they meet a float"
            )
        is_absent = value.detail.plane == 1 and dtype is not Dtype.INT64
        return load(replace(value.detail, plane=0), Kind.INT) >> 31 if is_absent else None

    stores = [s for s in program.stores if (s.form is Form.FLOAT) == (outputs[s.result] in FLOATS)]
    new = rewritten([plane for store in stores for plane in store.planes], sign_extension)
    planes = [[new[p] for p in s.planes[: 2 if outputs[s.result] is Dtype.INT64 else 1]] for s in stores]
    if (failed := failed_lanes(program)) is not None:
        failed = rewritten([failed], sign_extension)[failed]
        messages = tuple(check.message for check in program.kernel_checks)
        planes[0][0] = instruction(Op.TRAP, planes[0][0].kind, planes[0][0], failed, detail=messages)
    builder = _Builder(operator, inputs, [plane for own in planes for plane in own], nodes)
    if any(all(plane.uniform for plane in own) for own in planes):
        raise Unexportable("an ATVOSS graph needs each result to depend on a tensor's elements")
    ends = [
        builder.stored(s.result, s.form, outputs[s.result], own)
        for s, own in zip(stores, planes, strict=True)
    ]
    lines = [f"using {name} = {definition};" for definition, name in builder.names.items()]
    lines.append(f"using OpDag = DAGSch<Elems<{', '.join(ends)}>, void, MemOptCfg<MemLevel::LEVEL_2>>;")
    return Graph(
        tuple(lines), tuple(builder.inputs), len(ends), tuple(builder.variables), builder.variable_kind
    )

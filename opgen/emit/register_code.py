"""A routine of hardware loops as Ascend C: its vector functions, and the function that picks among them."""

from collections.abc import Hashable
from functools import partial

from opgen.dtypes import Dtype
from opgen.emit import literals
from opgen.emit.check_code import trap
from opgen.emit.loop_code import PLANE_TYPES, Plane, vector_function
from opgen.emit.naming import result_name
from opgen.emit.scalars import Scalars
from opgen.ir.instructions import Kind, Op
from opgen.ir.operator import Operator
from opgen.ir.program import Form, Loaded
from opgen.ir.routine import Packing
from opgen.ir.values import Value
from opgen.memory.loops import LoopRoutine, Path
from opgen.memory.order import in_lanes
from opgen.memory.registers import Access, Loop

_INPUT_SUFFIXES = {Form.FLOAT: ["Addr"], Form.INT32: ["Int"], Form.INT64: ["Low", "High"]}
_OUTPUT_SUFFIXES = {
    Form.FLOAT: ["_addr"],
    Form.TRUTH: ["_addr"],
    Form.INT32: ["_int"],
    Form.INT64: ["_low", "_high"],
}
_PACKED_TYPES = {Packing.FIRST: "T", Packing.OTHERS: "U", Packing.TRUTH: "uint8_t"}
_HALF_TYPES = {Dtype.FLOAT16: "half", Dtype.BFLOAT16: "bfloat16_t"}


def _indented(lines: list[str]) -> list[str]:
    return [line and f"    {line}" for line in lines]


def compute_function(name: str, body: list[str]) -> list[str]:
    signature = f"__aicore__ inline void {name}(const opgen::TileBuffers& tile, const TilingData& tiling)"
    return [signature, "{", *_indented(body), "}"]


def _chain(cases: list[tuple[str, list[str]]]) -> list[str]:
    """The last case needs no test."""
    if len(cases) == 1:
        return cases[0][1]
    lines = []
    for at, (condition, body) in enumerate(cases):
        test = f"if ({condition}) " * (at < len(cases) - 1)
        lines += [f"{'} else ' * (at > 0)}{test}{{", *_indented(body)]
    return [*lines, "}"]


class LoopsWriter:
    """Users' names get a suffix with a capital and ours have none, so the two cannot clash."""

    def __init__(self, operator: Operator, routine: LoopRoutine, name: str) -> None:
        self.operator, self.routine, self.name = operator, routine, name
        self.scalars = Scalars(operator)
        self.vector_functions: list[str] = []

    def tensor(self, element: str, place: int) -> str:
        return f"tile.Get<{element}>({place})"

    def input_name(self, plane: Loaded) -> str:
        return self.operator.arguments[plane.argument].name + _INPUT_SUFFIXES[plane.form][plane.plane]

    def result_name(self, result: int) -> str:
        return result_name(self.operator, result)

    def _plane(self, path: Path, what: Hashable, kind: Kind) -> Plane:
        routine, element = self.routine, PLANE_TYPES[kind]
        if what is Access.WATCH:
            name, place = "seen_bits", len(routine.planes) + len(routine.shared_planes)
        elif isinstance(what, Value) and what.op is Op.LOAD:
            name, place = self.input_name(what.detail), routine.planes.index(what.detail)
            element = _PACKED_TYPES.get(routine.packings.get(what.detail, Packing.NEVER), element)
        else:
            register = path.homes[what] if isinstance(what, Value) else what
            assert isinstance(register, int)
            name, place = f"kept{register}", len(routine.planes) + register
            for output in (output for output in routine.outputs if register in output.registers):
                suffix = _OUTPUT_SUFFIXES[output.form][output.registers.index(register)]
                name = self.result_name(output.result) + suffix
                element = _PACKED_TYPES.get(routine.packings.get(output, Packing.NEVER), element)
        return Plane(name, element, self.tensor(element, place))

    def _calls(self, path: Path, title: str) -> list[str]:
        calls = []
        for number, stage in enumerate(path.stages):
            if isinstance(stage, Loop):
                name = f"{self.name}{title}{f'Part{number}' * (len(path.stages) > 1)}"
                plane_of = partial(self._plane, path)
                function = vector_function(name, stage, self.scalars.name, plane_of, self.operator.spec.fast)
                self.vector_functions += [*function.lines, ""]
                calls.append(f"{function.call()};")
            else:
                planes = (self._plane(path, in_lanes(v), Kind.INT).tensor for v in (stage, *stage.operands))
                calls.append(f"opgen::IntegerPowerBetweenLoops({', '.join(planes)}, {stage.detail}, count);")
        return calls

    def _if_seen(self, body: list[str]) -> list[str]:
        seen = self._plane(self.routine.paths[0], Access.WATCH, Kind.MASK).tensor
        return [f"if (opgen::AnyLaneSet({seen})) {{", *_indented(body), "}"]

    def stopping(self) -> list[str]:
        messages = [check.message for check in self.routine.program.kernel_checks]
        return self._if_seen([trap(messages)]) if messages else []

    def statements(self) -> list[str]:
        """They need `count`, and add to `vector_functions`."""
        routine, cases = self.routine, []
        for number, path in enumerate(routine.paths):
            tests = (f"{'!' * (not holds)}{self.scalars.name(test)}" for test, holds in path.conditions)
            calls = self._calls(path, f"Loop{number if len(routine.paths) > 1 else ''}")
            cases.append((" && ".join(tests), calls + ["return;"] * (routine.masks > 0 and not path.watches)))
        lines = _chain(cases)
        if routine.redo:
            lines += self._if_seen([*self._calls(routine.redo, "RareLoop"), *self.stopping()])
        elif not routine.checks_after_copy:
            lines += self.stopping()
        return ["const uint16_t repeats = opgen::Repeats(count);", *self.scalars.declarations(), "", *lines]


def _dispatch(routine: LoopRoutine, function: str, groups: int) -> list[str]:
    cases = []
    for dtype in routine.halves:
        for packed in range(groups, 0, -1):
            types = [_HALF_TYPES[dtype]] * packed + ["float"] * (groups - packed)
            test = f"tiling.layout.ub.packed[{packed - 1}] == {literals.dtype(dtype)}"
            cases.append((test, [f"{function}<{', '.join(types)}>(tile, tiling);"]))
    return _chain([*cases, ("", [f"{function}<{', '.join(['float'] * groups)}>(tile, tiling);"])])


def register_code(operator: Operator, routine: LoopRoutine, name: str) -> tuple[list[str], Scalars]:
    """The last of the functions is Compute<name>."""
    writer = LoopsWriter(operator, routine, name)
    body = ["const uint32_t count = tile.Count();", *writer.statements()]
    lines = writer.vector_functions
    if routine.halves:
        types = [_PACKED_TYPES[p] for p in (Packing.FIRST, Packing.OTHERS) if p in routine.packings.values()]
        lines.append(f"template <{', '.join(f'typename {t}' for t in types)}>")
        lines += [*compute_function(f"Run{name}", body), ""]
        body = _dispatch(routine, f"Run{name}", len(types))
    if routine.checks_after_copy:
        signature = f"__aicore__ inline void Check{name}(const opgen::TileBuffers& tile)"
        lines += [signature, "{", *_indented(writer.stopping()), "}", ""]
    return lines + compute_function(f"Compute{name}", body), writer.scalars

"""A stage's routine as the body of an Ascend C function."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from opgen.chips import Arch
from opgen.emit.device_code import INPUT_SUFFIXES, VectorWriter
from opgen.emit.host_code import SCALAR_TYPES
from opgen.emit.loop_code import Plane, vector_function
from opgen.ir.graph import FIRST_SLOT
from opgen.ir.instructions import Kind, Op
from opgen.ir.operator import Operator
from opgen.ir.program import Form, Origin
from opgen.ir.routine import Buffer, Move, Routine, Space, Step
from opgen.ir.slots import COUNTERS, Derive
from opgen.ir.stages import Stage
from opgen.ir.values import Value
from opgen.mathlib.reductions import ROUGH_MEAN
from opgen.memory.loop_fusion import buffer_of
from opgen.memory.row_work import is_narrow, pipeline_marks, repeatable_planes, tensor_inputs
from opgen.passes.row_operands import SQUARES, TAKES_NARROW, strided_ops

LOOP_NAME = "@"
_CALLS = {
    Op.FOLD: "tile.Reduce<opgen::rows::Operation::k{fold}>({0}, {1}, {2})",
    Op.SPREAD: "tile.Spread({0}, {1})",
    Op.FOLDED_COUNT: "AscendC::Duplicate({0}, tile.FoldedCount(), narrowCount)",
    Op.FOLD_WIDE_PRODUCT: "tile.MultiplyWide({0}, {1}, {2}, {detail})",
}
_SPECIAL_FOLDS = {ROUGH_MEAN: "RoughMean", SQUARES: "SumSquares"}
# The scalar unit would meet whatever the padding holds.
_READ_BY_SCALAR_UNIT = (Op.ANY, Op.INTEGER_POWER)
# The compiler orders these with calls on tensors, but not with register loops.
_RUN_BY_SCALAR_UNIT = (Op.FOLD_WIDE_PRODUCT, Op.INTEGER_POWER)
_WAIT = "opgen::Wait<AscendC::HardEvent::{}>()"
_PREFIXES = {
    Space.REGISTER: "t",
    Space.MASK: "mask",
    Space.NARROW_REGISTER: "n",
    Space.NARROW_MASK: "narrow_mask",
}


@dataclass
class Scalars:
    """What the host must put in the tiling data. The routines of one instance share it."""

    floats: list[Value] = field(default_factory=list)
    ints: list[Value] = field(default_factory=list)


def input_names(operator: Operator, stage: Stage) -> list[tuple[str, str]]:
    """What goes before and after each input's suffix."""
    slots, seen, names = operator.slots, Counter[str](), []
    for leaf in stage.inputs:
        root = slots.root(leaf.slot)
        root = slots.root(slots[root].parent) if slots.op(root) is Derive.LOOKUP else root
        if root < FIRST_SLOT:
            name = operator.arguments[root].name
        else:
            name = "index" if slots.op(root) in COUNTERS else "temp"
        names.append((name, f"_{seen[name]}" if seen[name] else ""))
        seen[name] += 1
    return names


class _StageWriter(VectorWriter):
    def __init__(
        self,
        operator: Operator,
        routine: Routine,
        arch: Arch,
        inputs: list[tuple[str, str]],
        loops: list[str],
    ) -> None:
        super().__init__(operator, routine, arch)
        self._inputs, self._loops = inputs, loops
        self._repeatable = repeatable_planes(routine, strided_ops(arch))

    def _buffer_name(self, buffer: Buffer) -> str:
        if buffer.space is not Space.INPUT:
            return f"{_PREFIXES[buffer.space]}{buffer.number}" + "_int" * (buffer.kind is Kind.INT)
        plane = self.routine.planes[buffer.number]
        if plane.origin is Origin.TENSOR:
            before, after = self._inputs[plane.argument]
            name = before + INPUT_SUFFIXES[plane.form][plane.plane] + after
        else:
            name = f"{plane.origin.name.lower()}{plane.argument}"
        return name if (buffer.kind is Kind.FLOAT) == (plane.form is Form.FLOAT) else name + "Bits"

    def _loop(self, step: Step) -> str:
        def plane(moved: Hashable, kind: Kind) -> Plane:
            buffer = step.detail.placed(buffer_of(moved), kind)
            return Plane(self.name(buffer), SCALAR_TYPES[buffer.kind], self.name(buffer))

        function = vector_function(LOOP_NAME, step.detail.loop, self.name, plane, self.operator.spec.fast)
        if (text := "\n".join(function.lines)) not in self._loops:
            self._loops.append(text)
        count = "narrowCount" if step.narrow else "count"
        named = replace(function, instance=f"Loop{self._loops.index(text)}")
        return named.call(count, f"opgen::Repeats({count})")

    def calls_for(self, step: Step) -> list[str]:
        if step.op is Move.LOOP:
            return [self._loop(step)]
        calls = self._calls_on_tensors(step)
        if step.op in _RUN_BY_SCALAR_UNIT and any(other.op is Move.LOOP for other in self.routine.steps):
            return [*calls[:-1], _WAIT.format("V_S"), calls[-1], _WAIT.format("S_V")]
        return calls

    def _calls_before(self) -> dict[int, str]:
        return {now: f"tile.Reach({now})" for now in pipeline_marks(self.routine)}

    def _strided_call(self, step: Step) -> str | None:
        """If one of the step's operands may have fewer lanes than the tile."""
        for at, source in enumerate(step.sources if step.op in TAKES_NARROW and not step.narrow else ()):
            if is_narrow(self.routine, source):
                function, last = "Apply", ""
            elif (
                isinstance(source, Buffer)
                and source.space is Space.INPUT
                and source.number in self._repeatable
            ):
                function = "ApplyInput"
                last = f", {tensor_inputs(self.routine).index(self.routine.planes[source.number])}"
            else:
                continue
            order = "" if at else ", /*kWideFirst=*/false"
            operands = ", ".join(map(self.name, (step.target, step.sources[1 - at], source)))
            return (
                f"tile.{function}<opgen::rows::Operation::k{step.op.name.title()}{order}>({operands}{last})"
            )
        return None

    def _calls_on_tensors(self, step: Step) -> list[str]:
        if strided := self._strided_call(step):
            return [strided]
        if step.op in _CALLS:
            names = [self.name(o) for o in (step.target, *step.sources, step.scratch) if o is not None]
            if step.detail in _SPECIAL_FOLDS:
                return [f"tile.{_SPECIAL_FOLDS[step.detail]}({', '.join(names)})"]
            fold = step.detail.name.title() if step.op is Op.FOLD else ""
            return [_CALLS[step.op].format(*names, fold=fold, detail=step.detail)]
        cleared = step.sources if step.op in _READ_BY_SCALAR_UNIT and not step.narrow else ()
        return [
            *(f"tile.ClearPadding({self.name(source)})" for source in dict.fromkeys(cleared)),
            self.call(step),
        ]

    def _takes_count(self, step: Step) -> bool:
        return (
            step.op is not Op.TRAP
            and (step.op not in _CALLS or step.op is Op.FOLDED_COUNT)
            and not self._strided_call(step)
        )

    def _counts(self) -> list[str]:
        counts = {False: "count = tile.Count()", True: "narrowCount = tile.NarrowCount()"}
        return [
            f"const uint32_t {count};"
            for narrow, count in counts.items()
            if any(step.narrow == narrow and self._takes_count(step) for step in self.routine.steps)
        ]


def stage_code(
    operator: Operator, stage: Stage, routine: Routine, arch: Arch, scalars: Scalars, loops: list[str]
) -> list[str]:
    """It adds to `loops` the vector functions that they lack, each with LOOP_NAME for Loop<its place>."""
    writer = _StageWriter(operator, routine, arch, input_names(operator, stage), loops)
    return writer.code(scalars.floats, scalars.ints).lines

"""The general kernels of a pointwise formula or a custom body: for any strides, or a row at a time."""

from opgen.chips import DAV_2201
from opgen.ir.expressions import Expr, Scalar
from opgen.ir.instructions import Op
from opgen.ir.kernel import Block, Function, Queueing, QueueOp
from opgen.ir.program import Loaded
from opgen.ir.routine import Output, Routine, Space
from opgen.memory.banks import place_in_banks
from opgen.memory.loops import LoopRoutine
from opgen.memory.row_banks import HighSide
from opgen.schedule.custom import CustomRoutine, Size
from opgen.schedule.custom_body import body_call
from opgen.schedule.general.code import OUT_BYTES, BodyRowCode, GeneralCode
from opgen.schedule.general.kernel import RELEASE_INPUTS, GeneralKernel
from opgen.schedule.general.operands import BODY_ROWS, BOXES, Role, Tensor, member
from opgen.schedule.kernel_class import invoke
from opgen.schedule.model import Kernel
from opgen.schedule.names import OperatorNames
from opgen.schedule.scopes import Definitions
from opgen.schedule.vector_functions import LoopsCode
from opgen.styles import VECTOR


def pointwise_tensor(names: OperatorNames, operand: Loaded | Output) -> Tensor:
    is_input = isinstance(operand, Loaded)
    stem = names.input(operand.argument) if isinstance(operand, Loaded) else names.result(operand.result)
    return Tensor(stem, names.tensors.index(stem), Role.INPUT if is_input else Role.OUTPUT)


def _sides(kernel: Kernel, routine: Routine) -> HighSide:
    has_sides = (
        kernel.arch.has_bank_sides and kernel.style is VECTOR and not isinstance(routine, CustomRoutine)
    )
    high = place_in_banks(routine).high if has_sides else frozenset()
    registers = frozenset(
        at for at in range(len(routine.shared_planes)) if routine.place_of(Space.REGISTER, at) in high
    )
    return HighSide(
        frozenset(
            plane.argument for at, plane in enumerate(routine.planes) if at in high and plane.plane == 0
        ),
        frozenset(output.result for output in routine.outputs if output.registers[0] in registers),
        (registers,),
    )


class PointwiseKernel(GeneralKernel):
    def __init__(
        self, kernel: Kernel, names: OperatorNames, routine: Routine, name: str, definitions: Definitions
    ) -> None:
        geometry, sides = BODY_ROWS if kernel.operator.has_row_body else BOXES, _sides(kernel, routine)
        super().__init__(
            kernel, names, name, definitions, geometry, [routine], sides, lambda o: pointwise_tensor(names, o)
        )
        self._routine = routine
        work = [
            Function("Compute", (self.tile,), self._compute()),
            self._copies_out(routine.outputs),
            *self._check(),
        ]
        loop = self._each_tile(*(invoke(method, *method.parameters) for method in work))
        self._finish((loop,), [*self._fetching(), work[0], *self._releasing(), *work[1:]])

    def _has_fixed_queues(self) -> bool:
        """A custom body may use the TPipe, as do a check's event and the library's calls on dav-3510."""
        (routine,) = self.routines
        is_plain = not isinstance(routine, CustomRoutine) and all(s.op is not Op.TRAP for s in routine.steps)
        return self.kernel.arch is DAV_2201 and is_plain

    def _formula(self) -> tuple[GeneralCode, Block]:
        if self.geometry is BODY_ROWS:
            rows = BodyRowCode(self._routine, self._around(0))

            def size(of: Size) -> Expr:
                return (
                    rows.width(of.operand) if of.name == "width" else member(self.tile, "row", Scalar.INT64)
                )

            return rows, body_call(rows, size)
        code = GeneralCode(self._routine, self._around(0))
        if isinstance(self._routine, CustomRoutine):
            return code, body_call(code)
        if isinstance(self._routine, LoopRoutine):
            return code, LoopsCode(code, self.name, self._definitions).statements()
        return code, code.statements()

    def _compute(self) -> Block:
        """A body's rows always leave their queue first, so that the next may come with a single buffer."""
        (code, formula), release = self._formula(), [RELEASE_INPUTS] * bool(self.copied_in)
        is_row = self.geometry is BODY_ROWS
        body = (
            *self._take_inputs(),
            *self._loads(self._routine),
            *release * is_row,
            QueueOp(Queueing.ALLOC, self.memory.out_queue, OUT_BYTES),
            *code.locals.declared((*formula, *self._stores(code))),
            QueueOp(Queueing.ENQUEUE, self.memory.out_queue, OUT_BYTES),
            *release * (not is_row),
        )
        return self._ordered(body, repeats=True)

    def _check(self) -> list[Function]:
        """No result depends on it, so the copy out need not wait for the scalar unit."""
        if not isinstance(self._routine, LoopRoutine) or not self._routine.checks_after_copy:
            return []
        code = GeneralCode(self._routine, self._around(0))
        return [Function("Check", (), code.locals.declared(LoopsCode(code, "", self._definitions).checks()))]

"""The host code that picks one of an operator's general kernels, and tells the shared tiler of it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from opgen.emit import literals
from opgen.emit.check_code import add_refusals
from opgen.emit.device_text import DeviceText
from opgen.emit.host_code import HostCode
from opgen.emit.plan_code import TilingFunction, add_scalars, add_work, work_literal
from opgen.emit.styles import options
from opgen.ir.expressions import Struct, Var
from opgen.ir.instructions import Kind
from opgen.ir.program import Form
from opgen.ir.routine import Routine
from opgen.memory.layout import Region, total
from opgen.memory.line_loops import line_work
from opgen.memory.row_work import row_work
from opgen.schedule.diagonal import Diagonal
from opgen.schedule.entries import GeneralFile
from opgen.schedule.general.kernel import GeneralKernel
from opgen.schedule.general.kernels import alike_stages
from opgen.schedule.general.memory import length_of
from opgen.schedule.general.operands import BOXES, Operand, Tensor
from opgen.schedule.general.passes import PassesKernel
from opgen.schedule.general.pointwise import PointwiseKernel
from opgen.schedule.general.rows import StageKernel
from opgen.schedule.general.sorts import SortKernel
from opgen.schedule.general.threads import ThreadsKernel
from opgen.schedule.model import Instance, StagedKernel, StageInstance
from opgen.spec.model import Policy

_SHARING = {Policy.ROWS: "kNever", Policy.REDUCE: "kEagerly"}
# Of a sort of 64 lanes, and the work on the few that it usually keeps.
_SORT_STARTS, _SORT_CYCLES = 25, 64
_LENGTHS = Var("lengths", Struct("Lengths"))


class _HostText(DeviceText):
    helpers: ClassVar = {"align_up": "opgen::RoundUp"}


def _tensor(code: GeneralFile, tensor: Tensor, form: Form) -> list[str]:
    """A stage's tensors are views, which only have numbers."""
    slot = f"/*{tensor.stem}=*/{tensor.slot}" if code.kernel.operator.has_stages else f"{tensor.stem}Slot"
    return [slot, f"Form::{form.value}"]


def _traits(built: GeneralKernel, operand: Operand) -> Iterator[str]:
    memory = built.memory
    holding = {
        "kHigh": memory.is_high(operand),
        "kOverwritten": memory.overwritten.get(operand) is True,
        "kOverwrittenDown": memory.overwritten.get(operand) is False,
        "kLent": operand in memory.lent,
        "kRepeatable": isinstance(built, StageKernel) and operand in built.repeatable,
        "kWeight": operand.tensor.is_weight and operand.is_copied_in,
        "kHasSiblings": operand.tensor.has_siblings,
        "kTemporary": not operand.is_input and operand not in memory.over,
    }
    yield from (f"opgen::{name}" for name, holds in holding.items() if holds)
    if isinstance(built, PassesKernel) and operand.is_copied_in:
        yield from (f"opgen::rows::InPass({at})" for at in built.passes_reading(operand))


def _uses(code: GeneralFile, built: GeneralKernel, is_input: bool) -> list[str]:
    def layout(operand: Operand) -> str:
        return f"&plan.{built.layouts.member}.{operand.layout.name}"

    def use(operand: Operand) -> str:
        over = [f"/*over=*/{layout(spent)}" for spent in filter(None, [built.memory.over.get(operand)])]
        traits = " | ".join(_traits(built, operand)) or "/*traits=*/0" * bool(over)
        fields = [
            layout(operand),
            *_tensor(code, operand.tensor, operand.form),
            *filter(None, [traits]),
            *over,
        ]
        return f"    {literals.braced(fields)},"

    uses = [use(operand) for operand in built.operands.values() if operand.is_input == is_input]
    name = "inputs" if is_input else "outputs"
    return [f"/*{name}=*/{{", *uses, "},"] if uses else [f"/*{name}=*/{{}},"]


def _description(code: GeneralFile, built: GeneralKernel, *rest: str) -> list[str]:
    """The members of a GeneralKernel."""
    text, used = _HostText(code.kernel.arch), built.temporaries
    lengths = (total(used.get(region, {}), lambda unit: length_of(unit, _LENGTHS)) for region in Region)  # type: ignore[arg-type]
    sizes = [
        f"/*{region.name.lower()}=*/{text.expression(size)}"
        for region, size in zip(Region, lengths, strict=True)
    ]
    return [
        f"{code.keys[built, '']},",
        *_uses(code, built, is_input=True),
        *_uses(code, built, is_input=False),
        f"[](const opgen::Lengths&{' lengths' * bool(used)}) {{",
        f"    return opgen::Temporaries{literals.braced(sizes)};",
        "},",
        *(f"{each}," for each in rest),
    ]


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _add_pointwise(host: HostCode, code: GeneralFile, built: PointwiseKernel) -> None:
    namespace = f"opgen::{built.geometry.namespace}"
    add_work(host, built.routines[0])
    host.add(f"const {namespace}::Kernel kernel{{", *_indented(_description(code, built, "work")), "};")
    function = "TileBoxes" if built.geometry is BOXES else "TileRows"
    host.add(f"return {namespace}::{function}(plan, problem, kernel, {options(code.kernel)});")


def _add_extras(host: HostCode, built: StageKernel) -> None:
    indices = len(built.operands)
    for operand in built.operands.values():
        if operand.extra:
            assert isinstance(operand.extra.type, Struct)
            rest = f", /*number=*/{indices}, plan.further.strides" * operand.has_indices
            value = f"{operand.extra.type.name}Of(problem, {operand.tensor.slot}{rest})"
            host.add(f"plan.{built.layouts.member}.{operand.extra.name} = {value};")
            indices += operand.has_indices
    host.add(
        *(f"plan.{built.layouts.member}.{each.name} = problem.{each.name};" for each in built.more_layouts)
    )


def _work(built: StageKernel, routines: Iterable[Routine]) -> tuple[int, int]:
    works = [
        line_work(r) if built.has_line_loops else (row_work(r).starts, row_work(r).cycles) for r in routines
    ]
    return sum(starts for starts, _ in works), sum(cycles for _, cycles in works)


def _stage_description(code: GeneralFile, built: StageKernel) -> list[str]:
    has_reduced = any(routine.reduced_registers for routine in built.routines) or any(
        operand.is_reduced for operand in built.operands.values()
    )
    starts, cycles = _work(built, built.routines)
    if isinstance(built, SortKernel):
        starts, cycles = starts + _SORT_STARTS, _work(built, built.routines[:1])[1] + _SORT_CYCLES
    flags = [f"/*hasReducedValues=*/{str(has_reduced).lower()}", "/*hasLineLoops=*/true"]
    return _description(
        code,
        built,
        work_literal(starts, cycles),
        f"/*holdsInputs=*/{built.holds_inputs:.2f}f",
        *flags[: 2 if built.has_line_loops else has_reduced],
    )


def _pass_work(built: PassesKernel) -> list[str]:
    """The members of a PassWork."""

    def work(name: str, numbers: Iterable[int]) -> str:
        return f"/*{name}=*/{work_literal(*_work(built, (built.routines[at] for at in numbers)))},"

    passes = range(built.passes)
    lines = [
        f"/*count=*/{built.passes},",
        work("reducing", (2 * at for at in passes if at not in built.totals)),
        work("merging", (2 * at + 1 for at in passes)),
        work("storing", [2 * built.passes]),
    ]
    if built.totals:
        lines += [
            f"/*totalsPasses=*/{built.totals_mask:#b},",
            work("totals", (2 * at for at in built.totals)),
        ]
    return lines


def _add_stage(host: HostCode, code: GeneralFile, kernels: Sequence[StageKernel], sharing: str) -> None:
    whole, *in_passes = kernels
    host.add("const opgen::rows::Kernel whole{", *_indented(_stage_description(code, whole)), "};")
    for built in in_passes:
        assert isinstance(built, PassesKernel)
        host.add(
            "const opgen::rows::PassKernel inPasses{{",
            *_indented(_stage_description(code, built)),
            f"}}, /*stateWords=*/{len(built.words)}, {{",
            *_indented(_pass_work(built)),
            "}};",
        )
    given = f"whole, {'&inPasses' if in_passes else 'nullptr'}, {options(code.kernel)}"
    host.add(f"opgen::rows::TileRows(plan, problem, {given}, opgen::rows::Sharing::{sharing});")
    if isinstance(whole, SortKernel):
        host.add("plan.sorting = opgen::rows::SortTilingOf(problem, plan.tiling);")
    # The two may differ in their operands, and so in the indices' places among the further strides.
    are_alike = len({built.layouts for built in kernels}) == 1
    for built in kernels[: 1 if are_alike else None]:
        if built.more_layouts or any(operand.extra for operand in built.operands.values()):
            with host.when("" if are_alike else f"plan.tiling.passes {'==' if built is whole else '>'} 0"):
                _add_extras(host, built)
    host.add("return;")


def _diagonal_argument(host: HostCode, diagonal: Diagonal) -> str:
    planes = [value for value in diagonal.elsewhere if repr(value.constant) not in ("0", "0.0")]
    host.works_on_lanes |= any(value.kind is Kind.FLOAT for value in planes)
    bits = (
        f"opgen::lane::Bitcast<int32_t>({host.scalar(v)})" if v.kind is Kind.FLOAT else host.scalar(v)
        for v in planes
    )
    is_zero = " && ".join(f"{word} == 0" for word in bits) or "true"
    return literals.braced([*diagonal.indices, f"/*isZeroElsewhere=*/{is_zero}"])


def _add_threads(host: HostCode, code: GeneralFile, built: ThreadsKernel) -> None:
    pairs = zip(built.tensors, built.routine.operands, strict=True)
    uses = [literals.braced(_tensor(code, tensor, operand.form)) for tensor, operand in pairs]
    inputs = len(built.routine.inputs)
    arguments = [
        *("plan", code.keys[built, ""], f"plan.{built.layout.member}", "problem"),
        *map(literals.braced, (uses[:inputs], uses[inputs:])),
        options(code.kernel),
        *([_diagonal_argument(host, built.diagonal)] if built.diagonal else []),
    ]
    host.add(f"return opgen::simt::TileThreads({', '.join(arguments)});")


def _tiling(
    code: GeneralFile, instances: Sequence[Instance | StageInstance], name: str, sharing: str
) -> TilingFunction:
    host = HostCode(code.kernel.operator)
    for instance in host.in_turn(instances):
        kernels = code.by_instance[id(instance)]
        add_refusals(host, (instance.routine if isinstance(instance, Instance) else instance.whole).program)
        for built in {built.scalar_data: built for built in kernels}.values():
            add_scalars(host, built)
        if isinstance(kernels[0], ThreadsKernel):
            _add_threads(host, code, kernels[0])
        elif isinstance(kernels[0], PointwiseKernel):
            _add_pointwise(host, code, kernels[0])
        else:
            _add_stage(host, code, [built for built in kernels if isinstance(built, StageKernel)], sharing)
    return TilingFunction.of(name, host, may_decline=False)


def general_tilings(code: GeneralFile) -> list[TilingFunction]:
    """One, or one for each of the host functions of stages."""
    kernel, policy = code.kernel, code.kernel.operator.spec.tiling.policy
    if not isinstance(kernel, StagedKernel):
        return [_tiling(code, kernel.instances, "TileGeneral", "")]
    sharing = (policy and _SHARING.get(policy[0])) or "kIfWorthIt"
    return [
        _tiling(code, kernel.stages[stages[0]], f"TileGeneral{at}", sharing)
        for at, stages in enumerate(alike_stages(kernel))
    ]

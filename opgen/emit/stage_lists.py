"""C++ that tells the host which stages a call runs, and on which views."""

from contextlib import ExitStack

from opgen.emit.literals import braced
from opgen.emit.shape_names import ShapeNames
from opgen.emit.slot_code import SlotCode
from opgen.ir.operator import Branch
from opgen.ir.slots import REMAPS
from opgen.ir.stages import Schedule, Stage
from opgen.passes.fusion.grouping import storages_used
from opgen.schedule.general.kernels import preparer_numbers
from opgen.schedule.joints import joint_stages, member_cycles
from opgen.schedule.launchers import launcher_of
from opgen.schedule.model import StagedKernel
from opgen.schedule.names import OperatorNames
from opgen.schedule.row_code import operand_stems


def _fields(first: str, *optional: tuple[str, object, object]) -> str:
    """Each optional one is a name, a value and its default. Those at the end that have that are left out."""
    given = max((at + 1 for at, (_, value, default) in enumerate(optional) if value != default), default=0)
    spelt = {True: "true", False: "false", None: "opgen::kNone"}
    return braced([first, *(f"/*{name}=*/{spelt.get(value, value)}" for name, value, _ in optional[:given])])  # type: ignore[call-overload]


def _listed(name: str, items: list[str]) -> list[str]:
    if len(items) < 2:
        return [f"    /*{name}=*/{braced(items)},"]
    return [f"    /*{name}=*/{{", *(f"        {item}," for item in items), "    },"]


class StageLists:
    def __init__(self, kernel: StagedKernel) -> None:
        self._kernel, self._operator = kernel, kernel.operator
        self._preparers = preparer_numbers(kernel)
        self._names = {stage: f"stage{at}" for at, stage in enumerate(kernel.all_stages)}

    @property
    def preparers(self) -> list[int]:
        return sorted(set(self._preparers.values()))

    @property
    def shared_kernels(self) -> list[str]:
        """Their names, which are those of their launchers' headers."""
        launchers = filter(None, (launcher_of(self._operator, stage) for stage in self._names))
        names = {each.name for launcher in launchers for each in (launcher, launcher.otherwise) if each}
        return sorted(names | {"remap" for stage in self._names if self._remaps(stage)})

    def _remaps(self, stage: Stage) -> bool:
        views = [*(leaf.slot for leaf in stage.inputs), *(output.slot for output in stage.outputs)]
        return any(step in REMAPS for view in views for step in self._operator.slots.steps(view))

    @property
    def scatters_gradients(self) -> bool:
        """Whether it is the gradient of a lookup."""
        outputs = (output for stage in self._names for output in stage.outputs if output.accumulates)
        return any(self._operator.slots.indexing(output.slot) for output in outputs)

    @property
    def joints(self) -> list[str]:
        """The members of each joint launch."""

        def member(stage: Stage) -> str:
            return f"{{&{self._names[stage]}::kStage, /*cycles=*/{member_cycles(self._kernel, stage)}}}"

        return [braced(map(member, stages)) for stages in joint_stages(self._kernel)]

    @property
    def definitions(self) -> list[str]:
        return [line for stage in self._names for line in self._definition(stage)][:-1]

    def _definition(self, stage: Stage) -> list[str]:
        def view(slot: int | None) -> str | None:
            return None if slot is None else shapes[slot]

        shapes, stems = ShapeNames(self._operator), operand_stems(OperatorNames(self._operator), stage)
        shared, remaps = launcher_of(self._operator, stage), self._remaps(stage)
        ins, outs = [f"{stem}Input" for stem in stems[0]], [f"{stem}Output" for stem in stems[1]]
        inputs = [
            _fields(
                shapes[leaf.slot],
                ("isReduced", leaf.is_reduced, False),
                ("precedesSort", leaf.precedes_sort, False),
                ("keepsSizes", leaf.operand is not None, False),
            )
            for leaf in stage.inputs
        ]
        outputs = [
            _fields(
                shapes[o.slot],
                ("reads", braced(ins[at] for at in o.reads), None),
                ("accumulates", o.accumulates, False),
                ("isReduced", o.is_reduced, False),
                ("copyOf", None if o.copy_of is None else ins[o.copy_of], None),
                ("isVerbatim", o.is_verbatim, False),
                ("isZeros", o.is_zeros, False),
            )
            for o in stage.outputs
        ]
        parts = [
            _fields(
                f"/*domain=*/{shapes[p.domain]}",
                ("outputs", braced(outs[at] for at in p.outputs), None),
                ("reduced", view(p.reduced), None),
                ("seed", None if p.seed is None else ins[p.seed], None),
                ("sorts", bool(stage.sort), False),
            )
            for p in stage.parts
        ]
        return [
            f"namespace {self._names[stage]} {{",
            *(f"enum {{ {', '.join(names)} }};" for names in (ins, outs) if names),
            "const opgen::Stage kStage{",
            f"    /*number=*/{list(self._names).index(stage)},",
            "    /*prepare=*/nullptr," if stage.shared else f"    Prepare{self._preparers[stage]},",
            f"    /*inputs=*/{braced(inputs)},",
            *_listed("outputs", outputs),
            *_listed("parts", parts),
            *[f"    /*scans=*/{str(stage.scans).lower()},"] * bool(stage.scans or shared or remaps),
            *(
                [f"    opgen::{shared.launcher.format(view(shared.slot))},"]
                if shared
                else ["    opgen::LaunchRows,"] * remaps
            ),
            *["    opgen::RemapInto,"] * remaps,
            "};",
            f"}}  // namespace {self._names[stage]}",
            "",
        ]

    def arguments_read(self) -> list[int]:
        """Those of the forward operator whose elements some stage reads."""
        read = storages_used(self._operator.slots, self._names)
        return [at for at in range(len(self._operator.spec.schema.arguments)) if at in read]

    def write(self, host: SlotCode, branch: Branch) -> None:
        with host.when("!call.HasValues()"):
            host.add("return;")
        first, count = len(self._operator.spec.schema.arguments), len(branch.differentiated)
        for result in range(count):
            with host.when(f"call.NumberOf({host.slot(first + count + result)})" if count > 1 else ""):
                host.add(f"call.GradientComesIn({result}, {host.slot(first + result)});")
        for schedule in self._kernel.schedules[branch]:
            self._write_schedule(host, schedule)

    def _write_schedule(self, host: SlotCode, schedule: Schedule) -> None:
        with ExitStack() as conditions:
            for condition in schedule.conditions:
                conditions.enter_context(host.when(host.truth(condition)))
            host.define(schedule.slots)
            host.add(*(f"call.AddStage({self._names[stage]}::kStage);" for stage in schedule.stages))
            if schedule.conditions:
                host.add("return;")

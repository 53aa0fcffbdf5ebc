"""A staged operator's files for one architecture. All its stages are instances of one kernel."""

from collections.abc import Hashable
from typing import Any

from opgen.emit.check_code import add_refusals
from opgen.emit.device_text import DeviceText
from opgen.emit.host_code import HostCode
from opgen.emit.stage_needs import stage_needs
from opgen.emit.styles import general_holes, options
from opgen.emit.templates import fill
from opgen.emit.thread_stages import ThreadRenderer
from opgen.ir.routine import Routine
from opgen.ir.slots import COUNTERS, Derive
from opgen.ir.stages import Stage
from opgen.memory.row_work import tensor_inputs
from opgen.schedule.model import StagedKernel, StageInstance
from opgen.schedule.names import Namer, OperatorNames, pascal
from opgen.schedule.row_code import stage_function
from opgen.schedule.scalars import ScalarArrays
from opgen.schedule.scopes import Definitions
from opgen.spec.model import Policy
from opgen.styles import SIMT

_SHARING = {Policy.ROWS: "kNever", Policy.REDUCE: "kEagerly"}


def preparer_numbers(kernel: StagedKernel) -> dict[Stage, int]:
    """Stages that differ only in the views that they take share a host function."""
    slots, numbers = kernel.operator.slots, dict[Hashable, int]()

    def kind(stage: Stage) -> Hashable:
        inputs = tuple((leaf.narrow, slots.op(slots.root(leaf.slot)) in COUNTERS) for leaf in stage.inputs)
        return stage.results, inputs, tuple(output.narrow for output in stage.outputs)

    return {stage: numbers.setdefault(kind(stage), len(numbers)) for stage in kernel.stages}


def _roles(instance: StageInstance) -> list[str]:
    passes = range(len(instance.in_passes) // 2 - 1)
    return [*(f"{role}{at}" for at in passes for role in ("Pass", "Merge")), "StoreWide", "StoreNarrow"]


class _Renderer:
    def __init__(self, kernel: StagedKernel, names: OperatorNames) -> None:
        self._kernel, self._names, self._definitions, self._namer = kernel, names, Definitions(), Namer()
        self._keys: dict[Hashable, str] = {}
        self._needs: dict[Hashable, str] = {}
        self.scalars: list[ScalarArrays] = []
        self.whole_keys: dict[str, None] = {}

    def _named(self, known: dict[Hashable, str], contents: Hashable, wanted: str) -> str:
        """Equal contents get one name."""
        return known.get(contents) or known.setdefault(contents, self._namer.new(wanted))

    def _key(self, stage: Stage, routines: dict[str, Routine], scalars: ScalarArrays, wanted: str) -> str:
        """Its contents are the function for each routine that has work to do."""
        cases, arch = [], self._kernel.arch
        for number, (name, routine) in enumerate(routines.items()):
            if routine.steps:
                function = stage_function(self._names, stage, routine, arch, scalars, self._definitions, name)
                cases.append((number, self._definitions.add(function)))
        return self._named(self._keys, tuple(cases), f"k{pascal(self._names.part)}{wanted}")

    def _instance(self, host: HostCode, stage: Stage, instance: StageInstance) -> None:
        name, scalars = instance.name, ScalarArrays()
        key = self._key(stage, {f"Compute{name}": instance.whole}, scalars, name)
        self.whole_keys[key] = None
        if instance.in_passes:
            routines = {name + role: r for role, r in zip(_roles(instance), instance.in_passes, strict=True)}
            other = self._key(stage, routines, scalars, f"{name}InPasses")
            key = f"plan.data.layout.split.passes == 0 ? {key} : {other}"
        self.scalars.append(scalars)
        add_refusals(host, instance.whole.program)
        host.pass_scalars("plan.data", scalars)
        needs = self._named(self._needs, stage_needs(instance, self._kernel.arch), f"k{name}Needs")
        host.add(
            f"plan.grid = opgen::rows::Tile(plan.data.layout, problem, {needs}, "
            f"{options(self._kernel)}, kSharing);",
            f"plan.key = {key};",
            "return plan;",
        )

    def tiling(self, stage: Stage) -> list[str]:
        host = HostCode(self._kernel.operator)
        for instance in host.in_turn(self._kernel.stages[stage]):
            self._instance(host, stage, instance)
        return host.lines

    def holes(self) -> dict[str, Any]:
        text = DeviceText(self._kernel.arch)
        return {
            "functions": text.definitions(self._definitions.items),
            **general_holes(self._kernel, text, "row_pipeline"),
            "cases": self._keys,
            "keys": list(self._keys.values()),
            "whole_keys": list(self.whole_keys),
            "needs": self._needs,
        }


def _layout_counts(kernel: StagedKernel) -> dict[str, int]:
    slots = kernel.operator.slots
    ways = [way for each in kernel.stages.values() for i in each for way in ((i.whole,), i.in_passes)]
    return {
        "tensors": max(
            len(s.inputs)
            + len(s.outputs)
            + sum(slots.op(slots.root(i.slot)) is Derive.LOOKUP for i in s.inputs)
            for s in kernel.stages
        ),
        "routines": max(map(len, ways)),
        "operands": max(sum(len(tensor_inputs(r)) + len(r.outputs) for r in way) for way in ways),
        "places": max(sum(r.place_count for r in way) for way in ways),
    }


def _brief_counts(kernel: StagedKernel, tensors: int) -> dict[str, int]:
    wholes = [instance.whole for each in kernel.stages.values() for instance in each]
    return {
        "tensors": tensors,
        "operands": max(len(routine.operands) for routine in wholes),
        "places": max(routine.place_count for routine in wholes),
    }


def staged_holes(kernel: StagedKernel, package: str, part: str = "") -> dict[str, Any]:
    """What the templates under staged/ are filled with."""
    names, counts = OperatorNames(kernel.operator, package, part), _layout_counts(kernel)
    tensors, policy = [f"tensor{at}" for at in range(counts["tensors"])], kernel.operator.spec.tiling.policy
    renderer = ThreadRenderer(kernel, names, tensors) if kernel.style is SIMT else _Renderer(kernel, names)
    first_stages = {number: stage for stage, number in reversed(preparer_numbers(kernel).items())}
    tilings = [renderer.tiling(first_stages[number]) for number in sorted(first_stages)]
    return {
        **renderer.holes(),
        "names": names,
        "sharing": _SHARING.get(policy[0], "kIfWorthIt") if policy else "kIfWorthIt",
        "tilings": tilings,
        "counts": counts,
        "brief_counts": _brief_counts(kernel, counts["tensors"]),
        "tensors": tensors,
        "float_count": max(len(scalars.floats) for scalars in renderer.scalars),
        "int_count": max(len(scalars.ints) for scalars in renderer.scalars),
    }


def staged_files(holes: dict[str, Any], stem: str) -> dict[str, str]:
    return {
        f"{stem}.asc": fill("staged/NAME.asc.j2", holes),
        f"{stem}_tiling.h": fill("staged/NAME_tiling.h.j2", holes),
        f"{stem}_tiling_data.h": fill("staged/NAME_tiling_data.h.j2", holes),
        f"{stem}_tiling_key.h": fill("op/NAME_tiling_key.h.j2", holes),
    }

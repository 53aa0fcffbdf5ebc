"""A staged operator's files for one architecture. All its stages are instances of one kernel."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any

from opgen.emit.check_code import add_refusals
from opgen.emit.host_code import HostCode
from opgen.emit.naming import OperatorNames
from opgen.emit.stage_code import LOOP_NAME, Scalars, stage_code
from opgen.emit.stage_needs import stage_needs
from opgen.emit.styles import style_holes
from opgen.emit.templates import fill
from opgen.emit.thread_stages import ThreadRenderer
from opgen.ir.routine import Routine
from opgen.ir.slots import COUNTERS, Derive
from opgen.ir.stages import Stage
from opgen.memory.row_work import tensor_inputs
from opgen.schedule.model import StagedKernel, StageInstance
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


@dataclass
class _Pool:
    """Gives equal contents one name."""

    names: dict[Any, str] = field(default_factory=dict)

    def name(self, contents: Hashable, wanted: str) -> str:
        if contents not in self.names:
            candidates = chain([wanted], (f"{wanted}_{at}" for at in count(1)))
            self.names[contents] = next(name for name in candidates if name not in self.names.values())
        return self.names[contents]


def _roles(instance: StageInstance) -> list[str]:
    passes = range(len(instance.in_passes) // 2 - 1)
    return [*(f"{role}{at}" for at in passes for role in ("Pass", "Merge")), "StoreWide", "StoreNarrow"]


class _Renderer:
    def __init__(self, kernel: StagedKernel) -> None:
        self._kernel = kernel
        self.functions, self.keys, self.needs = _Pool(), _Pool(), _Pool()
        self.scalars: list[Scalars] = []
        self.loops: list[str] = []
        self.whole_keys: dict[str, None] = {}

    def _key(self, stage: Stage, routines: dict[str, Routine], scalars: Scalars, wanted: str) -> str:
        """Its contents are the function for each routine that has work to do."""
        cases = []
        for number, (name, routine) in enumerate(routines.items()):
            if routine.steps:
                lines = stage_code(
                    self._kernel.operator, stage, routine, self._kernel.arch, scalars, self.loops
                )
                cases.append((number, self.functions.name(tuple(lines), name)))
        return self.keys.name(tuple(cases), wanted)

    def _instance(self, host: HostCode, stage: Stage, instance: StageInstance) -> None:
        name, scalars = instance.name, Scalars()
        key = self._key(stage, {f"Compute{name}": instance.whole}, scalars, f"k{name}")
        self.whole_keys[key] = None
        if instance.in_passes:
            routines = {name + role: r for role, r in zip(_roles(instance), instance.in_passes, strict=True)}
            other = self._key(stage, routines, scalars, f"k{name}InPasses")
            key = f"plan.data.layout.split.passes == 0 ? {key} : {other}"
        self.scalars.append(scalars)
        add_refusals(host, instance.whole.program)
        host.pass_scalars("plan.data", scalars.floats, scalars.ints)
        needs = self.needs.name(stage_needs(instance, self._kernel.arch), f"k{name}Needs")
        host.add(
            f"plan.grid = opgen::rows::Tile(plan.data.layout, problem, {needs}, kOptions, kSharing);",
            f"plan.key = {key};",
            "return plan;",
        )

    def tiling(self, stage: Stage) -> list[str]:
        host = HostCode(self._kernel.operator)
        for instance in host.in_turn(self._kernel.stages[stage]):
            self._instance(host, stage, instance)
        return host.lines

    def holes(self) -> dict[str, Any]:
        return {
            "loops": [text.replace(LOOP_NAME, f"Loop{at}") for at, text in enumerate(self.loops)],
            "functions": self.functions.names,
            "cases": self.keys.names,
            "keys": list(self.keys.names.values()),
            "whole_keys": list(self.whole_keys),
            "needs": self.needs.names,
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


def staged_holes(kernel: StagedKernel, package: str) -> dict[str, Any]:
    """What the templates under staged/ are filled with."""
    holes, counts = style_holes(kernel.style, kernel.arch), _layout_counts(kernel)
    tensors, policy = [f"tensor{at}" for at in range(counts["tensors"])], kernel.operator.spec.tiling.policy
    renderer = ThreadRenderer(kernel, tensors) if kernel.style is SIMT else _Renderer(kernel)
    first_stages = {number: stage for stage, number in reversed(preparer_numbers(kernel).items())}
    tilings = [renderer.tiling(first_stages[number]) for number in sorted(first_stages)]
    return {
        **holes,
        **renderer.holes(),
        "headers": [name.replace("pipeline", "row_pipeline") for name in holes["headers"]],
        "mixed": [],
        "names": OperatorNames(kernel.operator, package),
        "kernel": kernel,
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

"""C++ that tells the host which stages a call runs, and on which views."""

from contextlib import ExitStack

from opgen.emit.literals import braced, place_set
from opgen.emit.slot_code import SlotCode
from opgen.emit.staged_files import preparer_numbers
from opgen.ir.operator import Branch
from opgen.ir.stages import Schedule, Stage
from opgen.passes.fusion.grouping import storages_used
from opgen.schedule.model import StagedKernel
from opgen.schedule.names import argument_name


def _fields(*values: object) -> str:
    def spelt(value: object) -> object:
        if isinstance(value, bool):
            return "true" if value else "false"
        return "opgen::kNone" if value is None else value

    return braced(map(spelt, values))


class StageLists:
    def __init__(self, kernel: StagedKernel) -> None:
        self._kernel, self._operator = kernel, kernel.operator
        self._preparers = preparer_numbers(kernel)
        self._names = {stage: f"kStage{at}" for at, stage in enumerate(kernel.stages)}

    @property
    def preparers(self) -> list[int]:
        return sorted(set(self._preparers.values()))

    @property
    def definitions(self) -> list[str]:
        return [line for stage in self._kernel.stages for line in self._definition(stage)]

    def _definition(self, stage: Stage) -> list[str]:
        def name(slot: int | None) -> str | None:
            return None if slot is None else argument_name(self._operator, slot)

        inputs = [_fields(name(leaf.slot), leaf.narrow) for leaf in stage.inputs]
        outputs = [
            _fields(name(o.slot), o.narrow, o.deposits, place_set(o.reads), o.copy_of) for o in stage.outputs
        ]
        parts = [_fields(name(p.domain), name(p.reduced), place_set(p.outputs), p.seed) for p in stage.parts]
        return [
            f"const opgen::Stage {self._names[stage]}{{",
            f"    Prepare{self._preparers[stage]},",
            f"    /*inputs=*/{braced(inputs)},",
            f"    /*outputs=*/{braced(outputs)},",
            f"    /*parts=*/{braced(parts)}}};",
        ]

    def arguments_read(self) -> list[int]:
        """Those of the forward operator whose elements some stage reads."""
        read = storages_used(self._operator.slots, self._kernel.stages)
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
            host.add(*(f"call.AddStage({self._names[stage]});" for stage in schedule.stages))
            if schedule.conditions:
                host.add("return;")

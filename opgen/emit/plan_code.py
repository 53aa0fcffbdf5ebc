"""The parts of the host's tiling that all kinds of kernel have: their scalars, and their work."""

from collections.abc import Mapping
from typing import NamedTuple

from opgen.emit.check_code import all_of
from opgen.emit.host_code import HostCode
from opgen.ir.routine import Routine
from opgen.ir.values import Value
from opgen.passes.generalise import with_parameters
from opgen.schedule.kernel_class import ClassBuilder
from opgen.schedule.scalars import Stride
from opgen.schedule.workload import workload


class TilingFunction(NamedTuple):
    """It takes a problem, and fills in a plan."""

    name: str
    lines: list[str]
    may_decline: bool  # it then returns false
    comment: str = ""
    shapes: frozenset[int] = frozenset()  # those that it names
    reads_call: bool = True
    works_on_lanes: bool = False

    @classmethod
    def of(cls, name: str, host: HostCode, may_decline: bool, comment: str = "") -> "TilingFunction":
        lines = host.lines[: -1 if host.lines[-1] == "return;" else None]
        return cls(name, lines, may_decline, comment, frozenset(host.shapes), True, host.works_on_lanes)


def add_scalars(host: HostCode, built: ClassBuilder, parameters: Mapping[Value, Value] | None = None) -> None:
    for what, field in built.scalars.fields.items():
        assert built.scalar_data
        if isinstance(what, Stride):
            value = f"{what.between}Stride(problem, {what.tensor})"
        else:
            value = host.scalar(with_parameters(what, parameters) if parameters else what)
        host.add(f"plan.{built.scalar_data.member}.{field.name} = {value};")


def work_literal(instructions: int, cycles: int) -> str:
    return f"{{/*instructions=*/{instructions}, /*cycles=*/{cycles}}}"


def add_work(host: HostCode, routine: Routine) -> None:
    """Declares `work`."""
    shares = workload(routine)
    always = shares.pop(())
    host.add(f"{'const ' * (not shares)}opgen::Work work{work_literal(always.instructions, always.cycles)};")
    for guard, work in shares.items():
        with host.when(all_of(host, guard)):
            host.add(f"work.Add(/*instructions=*/{work.instructions}, /*cycles=*/{work.cycles});")

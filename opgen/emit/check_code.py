"""C++ for a program's checks that the host can make."""

from opgen.emit import literals
from opgen.emit.host_code import HostCode
from opgen.ir.program import Program
from opgen.ir.values import Guard


def all_of(host: HostCode, guard: Guard) -> str:
    return " && ".join("!" * (not holds) + host.scalar(test) for test, holds in guard)


def add_refusals(host: HostCode, program: Program) -> None:
    for check in program.host_checks:
        with host.when(all_of(host, check.guard)), host.when(host.scalar(check.failed)):
            host.add(f"call.Refuse({literals.string(check.message)});")

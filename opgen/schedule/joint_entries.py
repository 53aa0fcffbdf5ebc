"""The function that a joint launch starts. By its block's number, each core runs one member's kernel."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from opgen.ir.expressions import BYTES, Callee, Scalar, Var, test
from opgen.ir.kernel import Block, Call, Function, If, Let, Unit
from opgen.ir.stages import Stage
from opgen.schedule.entries import KEY, Case, Entry, SpecialisedFile
from opgen.schedule.general.kernels import preparer_numbers
from opgen.schedule.joints import joint_stages
from opgen.schedule.kernel_class import BLOCK, BLOCK_INDEX
from opgen.schedule.model import StagedKernel, Typing
from opgen.schedule.names import Namer
from opgen.schedule.rows import RowsKernel

Cases = tuple[Case, ...]  # one for each member


@dataclass(frozen=True)
class JointEntry:
    function: Function
    cases: tuple[Cases, ...]  # the first member's key selects among them

    @property
    def argument_bytes(self) -> int:
        members = self.cases[0]
        starts = BYTES[Scalar.UINT32] * (len(members) - 1)
        return starts + sum(Entry(self.function, (case,)).argument_bytes for case in members)


@dataclass(frozen=True)
class Joint:
    preparers: tuple[int, ...]  # the numbers of its members' host functions
    entries: tuple[JointEntry, ...]


def _instances(code: SpecialisedFile, stage: Stage) -> Iterator[tuple[Typing, Case]]:
    cases = {case.key: case for case in code.cases}
    for built in code.kernels:
        if isinstance(built, RowsKernel) and any(calls.stage == stage for calls in built.special.calls):
            for typing in built.special.typings:
                yield typing, cases[code.keys[built, built.template.label(typing)]]


def _usual_cases(code: SpecialisedFile, stages: tuple[Stage, ...]) -> list[Cases]:
    """The members usually have one dtype. For other calls the host launches each by itself."""
    first, *others = (list(_instances(code, stage)) for stage in stages)
    found: dict[str, Cases] = {}
    for typing, case in first:
        alike = (max(each, key=lambda own: (own[0] == typing, own[0][0] == typing[0])) for each in others)
        found.setdefault(case.key, (case, *(own for _, own in alike)))
    return list(found.values())


def _parameters(case: Case, member: int) -> list[Var]:
    own = *case.addresses, *(data.parameter for data in case.data)
    return [replace(var, name=f"{var.name}{member}") for var in own]


def _function(code: SpecialisedFile, name: str, alike: list[Cases]) -> Function:
    starts = [Var(f"start{member}", Scalar.UINT32) for member in range(1, len(alike[0]))]

    def run(case: Case, member: int) -> Block:
        op, block = Var("op", case.kernel), BLOCK - starts[member - 1] if member else BLOCK
        return (
            Let(op),
            Call(Callee("Init", receiver=op), (code.pipe, *_parameters(case, member), block)),
            Call(Callee("Process", receiver=op)),
        )

    def by_block(cases: Cases) -> Block:
        tests = [*(test("<", BLOCK, start) for start in starts), None]
        return (If(tuple((tests[member], run(case, member)) for member, case in enumerate(cases))),)

    arms = tuple((test("==", KEY, Var(cases[0].key, Scalar.UINT32)), by_block(cases)) for cases in alike)
    parameters = [var for member, case in enumerate(alike[0]) for var in _parameters(case, member)]
    body = *code.prologue, Let(BLOCK, BLOCK_INDEX), If(arms, is_static=True)
    return Function(name, (*parameters, *starts), body, (KEY,), Unit.ENTRY)


def joints(code: SpecialisedFile) -> list[Joint]:
    """In the order of joint_stages."""
    found, namer = [], Namer()
    for stages in joint_stages(code.kernel):
        assert isinstance(code.kernel, StagedKernel)
        by_arguments = defaultdict(list)
        for cases in _usual_cases(code, stages):
            by_arguments[tuple((case.addresses, case.slots, case.data) for case in cases)].append(cases)
        entries = (
            JointEntry(_function(code, namer.new(f"{code.names.stem}_joint_kernel"), alike), tuple(alike))
            for alike in by_arguments.values()
        )
        found.append(Joint(tuple(map(preparer_numbers(code.kernel).__getitem__, stages)), tuple(entries)))
    return found

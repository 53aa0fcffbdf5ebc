"""A program as loops over registers. Only what passes from one loop to another gets a place in UB.

A hardware loop may hold no branch, and has 32 vector and 8 mask registers. So:

- A condition that the host decides gets a loop for each outcome, or else a Select (passes/if_conversion.py).
- A rare path is left out, and the loop notes whether a lane needed it. Only then is the tile done again.
- Too many live values, or a chain so long that the trips would not overlap, make several loops.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_, or_

from opgen.ir.instructions import ON_SCALAR_UNIT, Op
from opgen.ir.loops import Access, Loop
from opgen.ir.program import Form, Program
from opgen.ir.routine import Output, Routine
from opgen.ir.values import Guard, Value
from opgen.memory.allocate import input_planes
from opgen.memory.chains import in_short_chains
from opgen.memory.order import in_lanes, schedule
from opgen.memory.registers import Task, hardware_loop, longest_fitting
from opgen.passes.if_conversion import Variant, general_variant, usual_variants


@dataclass(frozen=True)
class Path:
    """A variant's loops. A Value among them is an instruction that the scalar unit runs on UB."""

    conditions: Guard
    stages: tuple[Loop | Value, ...]
    homes: Mapping[Value, int]  # the UB registers of the values that pass between stages

    @property
    def watches(self) -> bool:
        return any(isinstance(stage, Loop) and stage.watches for stage in self.stages)


@dataclass(frozen=True)
class LoopRoutine(Routine):
    """It has paths in place of steps. Its first UB registers are the results' planes."""

    paths: tuple[Path, ...] = ()
    # For a tile in which a path has seen a rare lane. What the last of the two sees has failed a check.
    redo: Path | None = None

    def converts(self, form: Form) -> bool:
        """Whether its loads and stores take a tensor of up to 32 bits as it is, unlike the scalar unit."""
        if form is not Form.INT32:
            return form is not Form.INT64
        paths = (*self.paths, *filter(None, [self.redo]))
        return all(isinstance(stage, Loop) for path in paths for stage in path.stages)

    @property
    def checks_after_copy(self) -> bool:
        """If no result depends on what a loop has seen, the copy out need not wait for the scalar unit."""
        return not self.redo and all(path.watches for path in self.paths)


def _tasks(variant: Variant) -> list[Task]:
    ends: dict[Value, list[Task]] = defaultdict(list)
    for register, result in enumerate(variant.results):
        ends[in_lanes(result)].append(Task(Access.STORE, result, register))
    if variant.missed is not None:
        ends[variant.missed].append(Task(Access.WATCH, variant.missed))
    tasks = []
    for value in (scheduled.value for scheduled in schedule([(end, ()) for end in ends])):
        tasks += [Task(value.op, value, value.detail, variant.labels.get(value)), *ends.pop(value, [])]
    return tasks + [task for rest in ends.values() for task in rest]


def _first_run(tasks: list[Task]) -> list[Task]:
    """As long as the registers allow. An instruction for the scalar unit stands alone."""
    most = next((at for at, task in enumerate(tasks) if task.op in ON_SCALAR_UNIT), len(tasks))
    return tasks[: max(longest_fitting(most, lambda count: tasks[:count]), 1)]


def _cut(tasks: list[Task]) -> list[list[Task]]:
    runs = []
    while tasks:
        runs.append(_first_run(tasks))
        tasks = tasks[len(runs[-1]) :]
    return runs


def path_of(variant: Variant, is_usual: bool = False) -> Path:
    """Only a usual path is worth the further code and UB of short chains."""
    runs, fitting = [], _cut(_tasks(variant))
    for run in (chain for whole in fitting for chain in in_short_chains(whole)) if is_usual else fitting:
        # The scalar unit's routine takes planes only.
        if run[0].op in ON_SCALAR_UNIT and (numbers := [v for v in run[0].operands if v.uniform]):
            runs.append([Task(Access.STORE, number) for number in dict.fromkeys(numbers)])
        runs.append(run)
    last_run = {in_lanes(v): at for at, run in enumerate(runs) for task in run for v in task.operands}
    homes: dict[Value, int] = {}
    busy_until: dict[int, int] = {}

    def home(value: Value, at: int) -> int:
        # Never one that this run reads: nothing orders a load and a store within a loop.
        if value not in homes:
            free = (register for register, until in busy_until.items() if until < at)
            homes[value] = next(free, len(variant.results) + len(busy_until))
            busy_until[homes[value]] = last_run[value]
        return homes[value]

    stages: list[Loop | Value] = []
    for at, run in enumerate(runs):
        if run[0].op in ON_SCALAR_UNIT:
            home(run[0].value, at)
            stages.append(run[0].value)
            continue
        tasks = []
        for task in run:
            if task.op is Access.STORE and task.detail is None:
                task = Task(Access.STORE, task.value, home(task.value, at))
            tasks.append(task)
            if isinstance(task.op, Op) and last_run[task.value] > at:
                tasks.append(Task(Access.STORE, task.value, home(task.value, at)))
        stages.append(hardware_loop(tasks))
    return Path(variant.conditions, tuple(stages), homes)


def _registers(paths: Sequence[Path], results: int) -> int:
    return max([results, *(home + 1 for path in paths for home in path.homes.values())])


def failed_lanes(program: Program) -> Value | None:
    """One mask for all that the kernel checks."""
    masks = [
        reduce(and_, (condition if holds else ~condition for condition, holds in check.guard), check.failed)
        for check in program.kernel_checks
    ]
    return reduce(or_, masks) if masks else None


def allocate_loops(program: Program) -> LoopRoutine:
    results = program.planes
    failed = failed_lanes(program)
    checked = [*results, *([] if failed is None else [failed])]

    def path(variant: Variant, is_usual: bool = True) -> Path:
        if failed is None:
            return path_of(variant, is_usual)
        *own, mask = variant.results
        watched = mask if variant.missed is None else mask | variant.missed
        missed = None if watched.constant is False else watched
        return path_of(replace(variant, results=tuple(own), missed=missed), is_usual)

    variants = usual_variants(checked, program.labels)
    paths = list(map(path, variants))
    redo = (
        path(general_variant(checked, program.labels), is_usual=False)
        if any(each.missed is not None for each in variants)
        else None
    )
    numbers = iter(range(len(results)))
    return LoopRoutine(
        program,
        planes=tuple(input_planes(checked)),
        outputs=tuple(
            Output(s.result, s.form, tuple(next(numbers) for _ in s.planes)) for s in program.stores
        ),
        shared_planes=(None,) * _registers([*paths, *filter(None, [redo])], len(results)),
        masks=int(any(each.watches for each in paths)),
        steps=(),
        paths=tuple(paths),
        redo=redo,
    )

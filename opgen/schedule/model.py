"""A planned kernel for one architecture: its routines, and the tiling that they obey."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum

from opgen.chips import Arch
from opgen.dtypes import Dtype
from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node
from opgen.ir.instructions import ON_SCALAR_UNIT, REDUCING, Op
from opgen.ir.operator import Branch, Operator
from opgen.ir.program import Program
from opgen.ir.routine import Routine
from opgen.ir.stages import Schedule, Stage
from opgen.ir.values import Guard, Value
from opgen.memory.banks import Banks
from opgen.styles import REG, SIMT, Style

Typing = tuple[Dtype, ...]  # what a routine's inputs are stored in, and then its results
MOST_TRIAL_BUFFERS = 4


@dataclass(frozen=True)
class Instance:
    """A branch for one class of dtypes."""

    name: str
    path: str  # the part of the name that tells its branch from the others
    branch: Branch
    conditions: tuple[tuple[Node, bool], ...]  # the first instance whose conditions hold serves a call
    routine: Routine


@dataclass(frozen=True)
class Specialisation:
    """An instance for contiguous tensors in some listed dtypes, with no branch that other dtypes take."""

    name: str
    instance: Instance
    conditions: Guard  # beyond the instance's
    routine: Routine
    typings: tuple[Typing, ...]
    banks: Banks
    is_one_instruction: bool  # which float16 can take as it is


@dataclass(frozen=True)
class Kernel:
    operator: Operator
    arch: Arch
    instances: tuple[Instance, ...]
    min_elems_per_core: int
    max_cores: int | None
    buffers: int
    tile_elems: int | None
    style: Style
    specialisations: tuple[Specialisation, ...] = ()
    is_tunable: bool = False  # it reads its tiling choices from the environment, for `opgen tune`

    @property
    def as_called(self) -> "Kernel":
        """For making up calls, which give a random operator no bits."""
        return replace(self, operator=self.operator.as_called)

    @property
    def routines(self) -> list[Routine]:
        return [*(each.routine for each in self.instances), *(each.routine for each in self.specialisations)]

    @property
    def estimates_cores(self) -> bool:
        """Whether the host chooses the cores by their cost, and not by `min_elems_per_core`."""
        return self.operator.spec.tiling.min_elems_per_core is None and self.style is not SIMT


def has_line_loops(kernel: Kernel, stage: Stage) -> bool:
    """Whether the stage's general kernels have register loops that follow its lines."""
    return kernel.style is REG and stage.reduces and not stage.sort


@dataclass(frozen=True)
class StageInstance:
    """For one class of dtypes. Each of its two ways to run has a tiling key."""

    name: str
    conditions: tuple[tuple[Node, bool], ...]
    whole: Routine
    in_passes: tuple[Routine, ...]  # as in StagePrograms; none without a reduction
    before_sort: Routine | None = None


class Access(Enum):
    """What a kernel takes a stage's tensor to be. The values are those in _common/tiling/whole_rows.h."""

    ROWS = "kRows"
    SHARED_ROW = "kSharedRow"  # one row for all, as a weight is
    PER_ROW = "kPerRow"  # one value for each row
    PICKED_ROW = "kPickedRow"  # a row of a table for each group of rows
    GROUP_ROW = "kGroupRow"  # the next row of a tensor for each group, and after its last the first again
    SUMMED_ROW = "kSummedRow"  # the gradient of a shared row, to which every row adds


FOR_GROUPS = (Access.PICKED_ROW, Access.GROUP_ROW)


@dataclass(frozen=True)
class RowCalls:
    """Some of those that a row specialisation serves."""

    stage: Stage
    instance: StageInstance
    conditions: Guard  # beyond the instance's
    program: Program
    parameters: Mapping[Value, Value]  # what these calls have in place of some of the routine's


@dataclass(frozen=True)
class RowSpecialisation:
    """A stage for matrices in some listed dtypes, whose rows fit a tile."""

    name: str
    path: str
    routine: Routine
    typings: tuple[Typing, ...]
    accesses: tuple[Access, ...]  # by operand of the routine
    calls: tuple[RowCalls, ...]  # the routine is that of the first
    in_groups: bool  # its rows have two levels, as a token's heads do

    @property
    def cuts_rows(self) -> bool:
        """Whether a tile may be a piece of a row: the vector unit computes each element by itself."""
        values = in_dependency_order(self.routine.program.roots, lambda value: value.operands)
        is_apart = all(value.op not in REDUCING | {Op.ANY, *ON_SCALAR_UNIT} for value in values)
        inputs = len(self.routine.inputs)
        whole = {*self.accesses[:inputs]} - {Access.PER_ROW} | {*self.accesses[inputs:]}
        is_plain = whole == {Access.ROWS} and not self.in_groups
        return is_plain and is_apart and not self.routine.program.kernel_checks


@dataclass(frozen=True)
class StagedKernel(Kernel):
    """It has no `instances` of its own."""

    schedules: Mapping[Branch, tuple[Schedule, ...]] = field(default_factory=dict)
    stages: Mapping[Stage, tuple[StageInstance, ...]] = field(default_factory=dict)
    row_specialisations: tuple[RowSpecialisation, ...] = ()

    @property
    def all_stages(self) -> list[Stage]:
        """With those that a shared kernel serves, which `stages` lacks."""
        listed = (stage for each in self.schedules.values() for schedule in each for stage in schedule.stages)
        return list(dict.fromkeys(listed))

    @property
    def routines(self) -> list[Routine]:
        instances = (instance for each in self.stages.values() for instance in each)
        general = (
            routine
            for instance in instances
            for routine in filter(None, (instance.before_sort, instance.whole, *instance.in_passes))
        )
        return [*general, *(each.routine for each in self.row_specialisations)]

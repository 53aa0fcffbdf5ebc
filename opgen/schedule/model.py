"""A planned kernel for one architecture: its routines, and the tiling that they obey."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from opgen.chips import Arch
from opgen.ir.graph import Node
from opgen.ir.operator import Branch, Operator
from opgen.ir.routine import Routine
from opgen.ir.stages import Schedule, Stage
from opgen.styles import SIMT, Style


@dataclass(frozen=True)
class Instance:
    """One value of the tiling key."""

    name: str
    branch: Branch
    conditions: tuple[tuple[Node, bool], ...]  # the first instance whose conditions hold serves a call
    routine: Routine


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

    @property
    def estimates_cores(self) -> bool:
        """Whether the host chooses the cores by their cost, and not by `min_elems_per_core`."""
        return self.operator.spec.tiling.min_elems_per_core is None and self.style is not SIMT


@dataclass(frozen=True)
class StageInstance:
    """For one class of dtypes. Each of its two ways to run has a tiling key."""

    name: str
    conditions: tuple[tuple[Node, bool], ...]
    whole: Routine
    in_passes: tuple[Routine, ...]  # as in StagePrograms; none without a reduction


@dataclass(frozen=True)
class StagedKernel(Kernel):
    """It has no `instances` of its own."""

    schedules: Mapping[Branch, tuple[Schedule, ...]] = field(default_factory=dict)
    stages: Mapping[Stage, tuple[StageInstance, ...]] = field(default_factory=dict)

"""Which general kernels an operator has: one for each instance, and another if that may need passes."""

from collections.abc import Hashable
from functools import partial

from opgen.ir.stages import Stage
from opgen.schedule.general.passes import PassesKernel
from opgen.schedule.general.pointwise import PointwiseKernel, pointwise_tensor
from opgen.schedule.general.rows import (
    WholeKernel,
    has_live_rows,
    input_role,
    output_role,
    stage_tensor,
    with_siblings,
)
from opgen.schedule.general.sorts import SortKernel
from opgen.schedule.general.threads import ThreadsKernel
from opgen.schedule.kernel_class import ClassBuilder
from opgen.schedule.model import Instance, Kernel, StagedKernel, StageInstance
from opgen.schedule.names import Namer, OperatorNames
from opgen.schedule.scopes import Definitions
from opgen.styles import SIMT

# By the instance's identity, since a routine has no hash.
GeneralKernels = dict[int, list[ClassBuilder]]


def preparer_numbers(kernel: StagedKernel) -> dict[Stage, int]:
    """Stages that differ only in the views that they take share their kernels and a host function."""
    names, numbers = OperatorNames(kernel.operator), dict[Hashable, int]()

    def kind(stage: Stage) -> Hashable:
        inputs = tuple(
            (leaf.is_reduced, input_role(names, stage, at)) for at, leaf in enumerate(stage.inputs)
        )
        outputs = tuple((o.is_reduced, output_role(names, stage, at)) for at, o in enumerate(stage.outputs))
        traits = with_siblings(names, stage), has_live_rows(names, stage), stage.reduces
        return stage.results, inputs, outputs, traits

    return {stage: numbers.setdefault(kind(stage), len(numbers)) for stage in kernel.stages}


def alike_stages(kernel: StagedKernel) -> list[list[Stage]]:
    """By their host function's number."""
    numbers = preparer_numbers(kernel)
    return [[stage for stage in numbers if numbers[stage] == at] for at in range(1 + max(numbers.values()))]


def general_kernels(kernel: Kernel, names: OperatorNames, definitions: Definitions) -> GeneralKernels:
    namer = Namer()

    def pointwise(instance: Instance) -> list[ClassBuilder]:
        given = kernel, names, instance.routine, namer.new(instance.name), definitions
        is_simt = kernel.style is SIMT
        return [
            ThreadsKernel(*given, partial(pointwise_tensor, names)) if is_simt else PointwiseKernel(*given)
        ]

    def staged(stage: Stage, instance: StageInstance) -> list[ClassBuilder]:
        name = namer.new(instance.name)
        if kernel.style is SIMT:
            tensor_of = partial(stage_tensor, names, stage)
            return [ThreadsKernel(kernel, names, instance.whole, name, definitions, tensor_of)]
        if instance.before_sort:
            return [SortKernel(kernel, names, stage, instance, f"{name}Sort", definitions)]
        built: list[ClassBuilder] = [WholeKernel(kernel, names, stage, instance.whole, name, definitions)]
        if instance.in_passes:
            built.append(
                PassesKernel(
                    kernel, names, stage, instance.in_passes, f"{name}InPasses", definitions, built[0].scalars
                )
            )
        return built

    if not isinstance(kernel, StagedKernel):
        return {id(instance): pointwise(instance) for instance in kernel.instances}
    firsts = [stages[0] for stages in alike_stages(kernel)]
    return {id(instance): staged(stage, instance) for stage in firsts for instance in kernel.stages[stage]}

"""What may be several launches in the torch package is, in the registry, the steps of one.

The tiling function plans them with the torch package's own code, so both choose the same kernels.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from opgen.chips import Arch
from opgen.emit.file_holes import host_holes
from opgen.emit.shape_names import shape_enum
from opgen.emit.shared_kernels import SUM_SPECS, general_kernel
from opgen.emit.stage_lists import StageLists
from opgen.emit.templates import fill
from opgen.emit.torch_file import inference
from opgen.errors import Unexportable
from opgen.export.interface import Interface
from opgen.export.kernel_headers import file_headers, header_name, kernel_headers, key_header
from opgen.export.step_count import most_steps
from opgen.ir.operator import Operator
from opgen.schedule.entries import GeneralFile, KernelFile, KernelFiles
from opgen.schedule.model import Kernel, StagedKernel
from opgen.schedule.names import camel, pascal
from opgen.styles import SIMT

# With the header of each one's tiling data, and the number of its views.
_SHARED_KERNELS = {
    "bag": ("bag_layout", 8),
    "copy": ("copy_layout", 2),
    "filter": ("window_layout", 4),
    "pool": ("window_layout", 2),
    "sample": ("sample_layout", 3),
    "gather": ("slab_layout", 3),
    "remap": ("remap_layout", 2),
    "scatter": ("indexed_layout", 4),
    "listed_scatter": ("indexed_layout", 4),
    "slab_scatter": ("slab_layout", 4),
    "sort": ("sort_layout", 6),
}


@dataclass(frozen=True)
class _Family:
    """The kernels that have one kind of plan."""

    name: str
    header: str
    data_header: str
    plan_type: str
    slot_count: int
    views: str  # as its function takes them
    scope: str = ""
    keys: tuple[tuple[str, ...], ...] = ()  # the last of each group can run them all
    takes_turns: bool = False

    @property
    def kernel(self) -> str:
        """Its value of Kernel, in _common/registry/step.h."""
        return f"k{pascal(self.name)}"

    @property
    def function(self) -> str:
        """That runs it, if it has no keys."""
        return f"opgen::Run{pascal(self.name)}"

    @property
    def member(self) -> str:
        return camel(self.name)

    @property
    def is_own(self) -> bool:
        return self.name in ("specialised", "general")


class _Launcher(NamedTuple):
    headers: list[str]
    statement: str


def _each_view(count: int) -> str:
    return ", ".join(f"views[{at}]" for at in range(count))


def _shared_kernel(name: str) -> _Family:
    """One that is no formula's."""
    (data, views), plan = _SHARED_KERNELS[name], f"opgen::{pascal(name)}Tiling"
    return _Family(
        name, f"_common/kernel/{name}_kernel.h", f"_common/tiling/{data}.h", plan, views, _each_view(views)
    )


def has_steps(operator: Operator, is_gradient: bool) -> bool:
    """A pointwise gradient has them for the sums of broadcast tensors."""
    if is_gradient and operator.backward:
        return operator.backward.is_staged or sum(argument.is_tensor for argument in operator.arguments) > 1
    return operator.is_staged


def _family(
    name: str, code: KernelFile, header: str, data_header: str, scope: str, key_scope: str
) -> _Family:
    is_staged, alike = isinstance(code.kernel, StagedKernel), defaultdict(list)
    for case in code.cases:
        alike[case.kernel, case.slots, tuple(d for d in case.data if d != code.further)].append(
            key_scope + case.key
        )
    count = code.slot_count if is_staged else len(code.names.addresses)
    return _Family(
        name,
        header,
        data_header,
        f"{scope}Plan",
        count,
        "views" if is_staged else _each_view(count),
        scope,
        tuple(map(tuple, alike.values())),
        takes_turns=is_staged and isinstance(code, GeneralFile) and code.kernel.style is not SIMT,
    )


def _own_family(interface: Interface, code: KernelFile) -> _Family:
    name = "general" if isinstance(code, GeneralFile) else "specialised"
    scope = f"{code.names.part}::" * bool(code.names.part)
    return _family(name, code, header_name(interface, code), f"{code.names.stem}_tiling_data.h", scope, "")


@cache
def _shared_family(name: str, arch: Arch) -> tuple[_Family, Mapping[str, str]]:
    """With its files."""
    code = KernelFiles.of(*general_kernel(name, SUM_SPECS[name], arch))
    (general,), folder = code.all, f"_common/{arch.name}/"
    scope = f"{general.names.namespace}::"
    family = _family(name, general, f"{folder}{name}.h", f"{folder}{name}_tiling_data.h", scope, scope)
    holes = host_holes(code) | {"family_of": lambda _: family, "keys": code.keys}
    files = file_headers(general, f"{name}.h", {}) | {
        f"{name}_tiling_key.h": fill("kernel/NAME_tiling_key.h.j2", holes),
        f"{name}_tiling.h": fill("export/steps/shared_tiling.h.j2", holes),
    }
    own_include = re.compile(f'(?<=#include ")(?={name}_)')
    return family, {folder + each: own_include.sub(folder, text) for each, text in files.items()}


def _launcher(operator: Operator, stages: StageLists | None) -> _Launcher:
    given = "call.Op(), call, call.Outputs()"
    if not operator.is_staged:
        return _Launcher(
            ["registry/pointwise_gradients"], "opgen::registry::PointwiseGradients(call, Prepare);"
        )
    if not operator.is_backward:
        return _Launcher(["host/stage_launcher"], f"opgen::Stages({given});")
    if stages and stages.scatters_gradients:
        return _Launcher(["host/lookup_gradients"], f"opgen::LookupGradientStages({given});")
    return _Launcher(["host/gradient_launcher"], f"opgen::GradientStages({given});")


def _stage_holes(kernel: Kernel) -> dict[str, Any]:
    operator = kernel.operator
    if not isinstance(kernel, StagedKernel):
        inputs = sum(argument.is_tensor for argument in operator.arguments)
        return {
            "stages": None,
            "tensor_counts": f", /*inputs=*/{inputs}, /*outputs=*/{operator.result_count}",
        }
    if not kernel.all_stages:
        raise Unexportable("no call has anything to compute")
    fewest = min(len(schedule.stages) for each in kernel.schedules.values() for schedule in each)
    if kernel.style is SIMT and fewest > 1:
        raise Unexportable(
            f"it takes {fewest} steps, and a 'simt' kernel runs alone: others would use the UB of its cache"
        )
    stages = StageLists(kernel)
    listing = inference(operator, stages)
    return {"stages": stages, "listing": listing.lines, "listed_shapes": shape_enum(operator, listing.shapes)}


def step_files(interface: Interface, kernel: Kernel) -> dict[str, str]:
    """Raises Unexportable."""
    operator, stage_holes = kernel.operator, _stage_holes(kernel)
    has_own = not isinstance(kernel, StagedKernel) or bool(kernel.stages)
    code = KernelFiles.of(kernel, interface.names, with_general=has_own)
    capacity = most_steps(kernel)
    own = {id(each): _own_family(interface, each) for each in code.all}
    needed = list(SUM_SPECS) if operator.is_backward else []
    shared = [_shared_family(name, kernel.arch) for name in needed]
    families = [*own.values(), *(family for family, _ in shared)]
    stages = stage_holes["stages"]
    others = sorted({*stages.shared_kernels, *["scatter"] * stages.scatters_gradients}) if stages else []
    kernels = [name for name in others if name in _SHARED_KERNELS]
    further = [
        *["listed_scatter", "slab_scatter"] * ("scatter" in others),
        *["copy"] * bool(capacity and operator.is_staged),
    ]
    families += map(_shared_kernel, [*kernels, *further])
    launcher = _launcher(operator, stages)
    headers = [*launcher.headers, "registry/copy_step", "registry/row_steps"]
    headers += [f"{kernel.arch.name}/{name}_tiling" for name in needed]
    headers += [*(f"host/{name}" for name in others), *(f"registry/{name}_step" for name in kernels)]
    holes = (
        (host_holes(code) if has_own else {"names": interface.names, "files": [], "preparers": {}})
        | stage_holes
        | {
            "op": interface,
            "families": families,
            "family_of": lambda each: own[id(each)],
            "view_count": max(family.slot_count for family in families),
            "most_steps": capacity,
            "launcher": launcher._replace(headers=sorted(f"_common/{header}.h" for header in headers)),
            "is_simt": kernel.style is SIMT,
        }
    )
    stem = interface.names.stem
    return {
        **(kernel_headers(interface, code, {}) if has_own else {}),
        **key_header(interface, code.keys, has_barriers=bool(capacity)),
        **{path: text for _, files in shared for path, text in files.items()},
        f"op_kernel/{stem}_steps.h": fill("export/steps/NAME_steps.h.j2", holes),
        f"op_kernel/{stem}_steps_tiling_data.h": fill("export/steps/NAME_steps_tiling_data.h.j2", holes),
        f"op_kernel/{interface.stem}.cpp": fill("export/steps/NAME.cpp.j2", holes),
        f"op_host/{interface.stem}_tiling.cpp": fill("export/steps/NAME_tiling.cpp.j2", holes),
    }

"""What fills the templates under kernel/: a file of kernels, its tiling data, and the host's tiling."""

from typing import Any, NamedTuple

from opgen.emit.custom_body import body_headers
from opgen.emit.device_text import DeviceText
from opgen.emit.elementwise_tiling import elementwise_tiling
from opgen.emit.general_tiling import general_tilings
from opgen.emit.plan_code import TilingFunction
from opgen.emit.rows_tiling import kernel_tiling, stage_tiling
from opgen.emit.shape_names import shape_enum
from opgen.emit.styles import device_pass, style_alias
from opgen.ir.expressions import Scalar, Struct, Var
from opgen.schedule.entries import Entry, GeneralFile, KernelFile, KernelFiles, SpecialisedFile
from opgen.schedule.general.kernels import alike_stages
from opgen.schedule.general.sorts import SORT_TILING
from opgen.schedule.joint_entries import JointEntry, joints
from opgen.schedule.model import StagedKernel
from opgen.schedule.rows import RowsKernel
from opgen.schedule.rows_memory import ROW_GROUPS
from opgen.styles import SIMT

# What a launch should pass at most, if it has few enough tensors for that. Toolchains take 4,096 bytes.
_ARGUMENT_LIMITS = (256, 1024, 4096)


class _Shared(NamedTuple):
    """Stems in _common/tiling/."""

    data: list[str]
    tiler: str


def _shared(code: KernelFile) -> _Shared:
    operator = code.kernel.operator
    if not isinstance(code, GeneralFile):
        groups = ["row_groups"] * any(data.struct == ROW_GROUPS for data in code.data)
        return (
            _Shared([*groups, "row_sizes"], "whole_rows")
            if operator.is_staged
            else _Shared([], "elementwise")
        )
    if code.kernel.style is SIMT:
        return _Shared(["thread_layout"], "thread_stages" if operator.is_staged else "thread_tiler")
    if operator.has_row_body:
        return _Shared(["body_layout"], "body_rows")
    if SORT_TILING in code.data:
        return _Shared(["row_layout", "sort_layout"], "row_sorts")
    return (
        _Shared(["row_layout"], "general_rows")
        if operator.is_staged
        else _Shared(["strided_layout"], "strided_tiler")
    )


def _takes_launches(code: KernelFile) -> bool:
    return _shared(code).tiler in ("general_rows", "row_sorts")


def _limit(entry: Entry | JointEntry) -> int | None:
    return next((limit for limit in _ARGUMENT_LIMITS if entry.argument_bytes <= limit), None)


def kernel_holes(code: KernelFile, in_registry: bool = False) -> dict[str, Any]:
    """No host compiler reads a registry's kernel."""
    kernel = code.kernel
    guard = "" if in_registry else device_pass(kernel.style, kernel.arch)
    text = DeviceText(kernel.arch, guard)
    counts = ["key", "cores", *["lastCores"] * _takes_launches(code), *["dynamicUb"] * (kernel.style is SIMT)]
    members = (
        *(Var(name, Scalar.UINT32) for name in counts),
        *(Var(d.member, d.parameter.type) for d in code.data),
    )
    joint = joints(code) if isinstance(code, SpecialisedFile) and not in_registry else []
    launched: list[Entry | JointEntry] = [*code.entries, *(entry for each in joint for entry in each.entries)]
    entries = [code.registry_entry] if in_registry else [entry.function for entry in launched]
    has_stages, named = kernel.operator.has_stages, list(code.names.addresses)
    slots = sorted({slot for case in code.cases for slot in case.slots})
    return {
        "names": code.names,
        "kernel": kernel,
        "device_pass": guard,
        "alias": style_alias(kernel.style),
        "definitions": text.definitions(code.definitions),
        "entry_functions": text.definitions(entries),
        "headers": text.headers,
        "body_headers": body_headers(kernel),
        "entries": code.entries,
        "joints": joint,
        "limit": _limit,
        "tensors": {slot: f"tensor{slot}" if has_stages else named[slot] for slot in slots},
        "dynamic_ub": "plan.dynamicUb" if kernel.style is SIMT else "nullptr",
        "data_headers": _shared(code).data,
        "structs": text.definitions(data.struct for data in code.data if not data.struct.size),
        "plan_members": text.definition(Struct("Plan", members))[1:-1],
    }


class _Attempt(NamedTuple):
    """A function that tiles, and the file whose kernels it is for."""

    function: TilingFunction
    file: KernelFile

    @property
    def scope(self) -> str:
        return f"{self.file.names.part}::" * bool(self.file.names.part)


def host_holes(files: KernelFiles) -> dict[str, Any]:
    own, general, first = files.specialised, files.general, files.all[0]
    kernel = first.kernel
    helpers: list[_Attempt] = []
    tried: list[TilingFunction | None] = []
    if own and isinstance(kernel, StagedKernel):
        helpers = [_Attempt(kernel_tiling(own, b), own) for b in own.kernels if isinstance(b, RowsKernel)]
        tried = [stage_tiling(own, *each) for each in enumerate(alike_stages(kernel))]
    elif own:
        tried = [elementwise_tiling(own)]
    columns = [
        *([[each and _Attempt(each, own) for each in tried]] if own else []),
        *([[_Attempt(each, general) for each in general_tilings(general)]] if general else []),
    ]
    attempts = [list(filter(None, row)) for row in zip(*columns, strict=True)]
    operator = kernel.operator
    return {
        "names": first.names,
        "kernel": kernel,
        "files": files.all,
        "joints": joints(own) if own else [],
        "tilers": sorted(_shared(each).tiler for each in files.all),
        "problem": f"opgen::{'rows::' if operator.has_stages else 'body::' * operator.has_row_body}Problem",
        "shapes": shape_enum(
            operator, (slot for row in attempts for each in row for slot in each.function.shapes)
        ),
        "takes_launches": _takes_launches,
        "has_whole_rows": bool(helpers),
        "has_general": bool(general),
        "functions": [*helpers, *(attempt for row in attempts for attempt in row)],
        # By the end of a Prepare function's name, what it tries in turn.
        "preparers": {str(at) * operator.has_stages: row for at, row in enumerate(attempts)},
    }

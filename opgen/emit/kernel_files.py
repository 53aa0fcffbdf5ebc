"""An operator's files for one architecture: the kernel, its tiling data, its tiling key and its tiling."""

from dataclasses import dataclass, replace
from typing import Any

from opgen.emit.body_rows import body_row_files
from opgen.emit.custom_body import body_files, body_headers
from opgen.emit.dense_kernel import dense_kernel
from opgen.emit.naming import OperatorNames
from opgen.emit.staged_files import staged_files, staged_holes
from opgen.emit.styles import DeviceFunctions, device_functions, style_holes
from opgen.emit.templates import fill
from opgen.emit.thread_code import WIDE_INDEX
from opgen.emit.tiling_code import Served, tiling_code
from opgen.memory.banks import Banks, place_in_banks
from opgen.schedule.model import Instance, Kernel, StagedKernel
from opgen.styles import SIMT, VECTOR

_NAME_HOLE = "@"  # device functions hold no user's text but identifiers


@dataclass(frozen=True)
class _Function:
    key: str
    code: DeviceFunctions
    is_mixed: bool

    @property
    def text(self) -> str:
        return "\n".join(self.code.lines)


def _functions(kernel: Kernel, names: OperatorNames) -> list[_Function]:
    """One for each instance. Those that differ only in what the host gives them share a key."""
    keys: dict[tuple[str, ...], str] = {}
    functions = []
    for instance in kernel.instances:
        unnamed = device_functions(kernel, names, instance.routine, _NAME_HOLE)
        name = keys.setdefault(tuple(unnamed.lines), instance.name)
        code = replace(unnamed, lines=[line.replace(_NAME_HOLE, name) for line in unnamed.lines])
        functions.append(_Function(f"k{name}", code, instance.routine.program.is_mixed))
    return functions


def _served(kernel: Kernel, instance: Instance, function: _Function) -> Served:
    has_sides = kernel.arch.has_bank_sides and kernel.style is VECTOR
    banks = place_in_banks(instance.routine) if has_sides else Banks()
    return Served(instance.conditions, instance.routine, banks, function.key, function.code)


def kernel_holes(kernel: Kernel, package: str, with_dense: bool = False) -> dict[str, Any]:
    """What the templates under op/ are filled with."""
    names = OperatorNames(kernel.operator, package)
    functions = _functions(kernel, names)
    distinct = list({function.key: function for function in functions}.values())
    routines = [instance.routine for instance in kernel.instances]
    widths = ["", WIDE_INDEX] if kernel.style is SIMT else [""]
    served = [_served(kernel, *pair) for pair in zip(kernel.instances, functions, strict=True)]
    dense = dense_kernel(kernel, served, names) if with_dense else None
    style = style_holes(kernel.style, kernel.arch)
    return {
        **style,
        "headers": sorted([*style["headers"], *["dense_pipeline"] * bool(dense)]),
        "body_headers": body_headers(kernel),
        "dense": dense,
        "keys": [function.key + width for function in distinct for width in widths],
        "names": names,
        "kernel": kernel,
        "functions": distinct,
        "checked_keys": [function.key for function in distinct if function.code.checks_after_copy],
        "mixed": [function for function in distinct if function.is_mixed],
        "tiling": tiling_code(kernel, served, names),
        "input_count": max(1, *(len(routine.inputs) for routine in routines)),
        "output_count": max(len(routine.outputs) for routine in routines),
        "place_count": max(routine.place_count for routine in routines),
        "float_count": max(len(function.code.floats) for function in functions),
        "int_count": max(len(function.code.ints) for function in functions),
    }


def _pointwise_files(kernel: Kernel, package: str, with_dense: bool) -> dict[str, str]:
    holes = kernel_holes(kernel, package, with_dense)
    suffixes = [".asc", "_tiling_data.h", "_tiling_key.h", "_tiling.h"]
    if holes["mixed"]:
        suffixes.append("_mixed.h")
    own = {kernel.operator.name + suffix: fill(f"op/NAME{suffix}.j2", holes) for suffix in suffixes}
    return own | body_files(kernel)


def kernel_files(kernel: Kernel, package: str, with_dense: bool = True) -> dict[str, str]:
    if kernel.operator.has_row_body:
        files = body_row_files(kernel, package)
    elif isinstance(kernel, StagedKernel):
        files = staged_files(staged_holes(kernel, package), kernel.operator.name) if kernel.stages else {}
    else:
        files = _pointwise_files(kernel, package, with_dense)
    return {
        f"csrc/{kernel.operator.spec.name}/{kernel.arch.name}/{name}": text for name, text in files.items()
    }

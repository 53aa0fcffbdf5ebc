"""The source that wraps an operator's kernel file: its macros, its instances, and the table of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from opgen.sim.cann_definition import BrokenRule, Definition, Record
from opgen.sim.cann_dtypes import GE_DTYPES
from opgen.sim.cann_keys import Instance, compiled_instances
from opgen.sim.cann_macros import MacroCall, PreprocessedText
from opgen.sim.cann_tiling_structs import tiling_structs

BINARY_SYMBOL = "cann_kernel_binary"
_PRELUDE = '#include "opgen_sim/cann/kernel_prelude.h"'


@dataclass(frozen=True)
class KernelFile:
    """A kernel file, as it is compiled for one row of the dtype lists."""

    path: Path
    definition: Definition
    dtypes: Sequence[str]  # empty if one build serves all rows

    def survey_source(self) -> str:
        """To be preprocessed for `entry_source`."""
        return "\n".join(["#define ASCENDC_TPL_PRE", _PRELUDE, *self._dtype_macros(), self._include(), ""])

    def entry_source(self, survey: PreprocessedText, record: Record) -> str:
        entry, is_template, has_c_name = self._entry(survey)
        inputs = len(self.definition.inputs)
        instances = compiled_instances(
            survey, {"INPUT": self.dtypes[:inputs], "OUTPUT": self.dtypes[inputs:]}
        )
        if is_template != bool(survey.calls("ASCENDC_TPL_ARGS_DECL")):
            raise entry.broken(
                "kernel-entry", "must be a template if, and only if, there is an ASCENDC_TPL key"
            )
        structs = tiling_structs(survey, instances, record)
        sizes = ", ".join(["size_t(0)", *(f"sizeof({struct})" for struct in structs.names)])
        here = f"#line {entry.line} {_c_string(entry.path)}\n"
        lines = [
            "#define ASCENDC_TPL_KERNEL",
            _PRELUDE,
            *self._dtype_macros(),
            *structs.declarations,
            *(f"#define OPGEN_SIM_DEFAULT_TILING {name}" for name in structs.names[:1]),
            # CANN renames the entry too, so it may be called sqrt.
            f"#define {entry.name} {entry.name}_entry" if has_c_name else "",
            self._include(),
            "static const opgen_sim::cann::KernelInstance opgen_sim_instances[] = {",
            *(here + _table_row(instance, entry) for instance in instances),
            "{}};",
            f'{here}extern "C" __attribute__((visibility("default"))) const opgen_sim::cann::KernelBinary '
            f"{BINARY_SYMBOL}{{__NPU_ARCH__, {{__FILE__, __LINE__}}, opgen_sim::cann::Largest({{{sizes}}}), "
            f"opgen_sim_instances, {len(instances)}, &opgen_sim::cann::launch_state}};",
        ]
        return "\n".join([*lines, ""])

    def _include(self) -> str:
        return f'#include "{self.path.name}"'

    def _dtype_macros(self) -> list[str]:
        return [
            f"#define {prefix}_{name} {value}"
            for name, dtype in zip(macro_names(self.definition), self.dtypes, strict=False)
            for prefix, value in (
                ("DTYPE", GE_DTYPES[dtype].kernel_type),
                ("ORIG_DTYPE", dtype),
                ("FORMAT", "FORMAT_ND"),
            )
        ]

    def _entry(self, survey: PreprocessedText) -> tuple[MacroCall, bool, bool]:
        """The kernel function, whether it is a template, and whether it is extern "C"."""
        name = self.definition.settings.get("opInterface.value", snake_case(self.definition.name))
        entries = []
        for call in survey.calls(re.escape(name)):
            head = re.split(r"[;{}]", survey.text[max(call.offset - 2000, 0) : call.offset])[-1]
            if "__global__" not in head:
                continue
            tensors = [tensor.name for tensor in (*self.definition.inputs, *self.definition.outputs)]
            expected = [*tensors, "workspace", "tiling"]
            if len(call.arguments) != len(expected):
                what = f"has {len(call.arguments)} parameters, and is passed {', '.join(expected)}"
                raise call.broken("kernel-entry", what)
            entries.append((call, bool(re.search(r"\btemplate\b", head)), 'extern "C"' in head))
        if not entries:
            raise BrokenRule(self.path, "kernel-entry", f"there is no __global__ function named {name}")
        has_key = bool(survey.calls("ASCENDC_TPL_ARGS_DECL"))
        return next((entry for entry in entries if entry[1] == has_key), entries[0])


def snake_case(op_type: str) -> str:
    """CANN's default name for the kernel's file and function."""
    return re.sub(r"(?<=[^A-Z_])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", op_type).lower()


def macro_names(definition: Definition) -> list[str]:
    """What follows DTYPE_ for each tensor. An output with an input's name is written in place."""
    inputs = [tensor.name.upper() for tensor in definition.inputs]
    outputs = [tensor.name.upper() for tensor in definition.outputs]
    return [*inputs, *(f"{name}_REF" if name in inputs else name for name in outputs)]


def _table_row(instance: Instance, entry: MacroCall) -> str:
    arguments = instance.template_arguments
    callee = entry.name + (f"<{', '.join(arguments)}>" if arguments else "")
    addresses = ", ".join(f"static_cast<GM_ADDR*>(all)[{i}]" for i in range(len(entry.arguments)))
    run = f"[](void* all) {{ {callee}({addresses}); }}"
    kind = f"opgen_sim::KernelKind::{instance.kind}"
    return (
        f'{{{instance.key}u, "{callee}", {kind}, {run}, OPGEN_SIM_STATES_OWN_ORDER, OPGEN_SIM_IS_GENERATED}},'
    )


def _c_string(path: Path) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in bytes(path)) + '"'

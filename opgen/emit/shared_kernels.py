"""The kernels with which every package sums and adds gradients. They come from formulas like any other."""

from dataclasses import replace
from functools import cache

from opgen.chips import Arch
from opgen.emit.kernel_files import named_kernel_files
from opgen.frontend.analyse import analyse
from opgen.schedule.model import StagedKernel
from opgen.schedule.names import OperatorNames
from opgen.schedule.planner import plan_kernel
from opgen.spec.load import load_spec
from opgen.spec.model import Spec
from opgen.spec.source import Source
from opgen.styles import VECTOR

_SPEC = """
schema: "{name}(Tensor addends, Tensor before, int[] dims) -> Tensor"
dtypes: [float32]
arg_dtypes: {{addends: [float32], before: [float32]}}
backward: none
tiling: {{policy: {policy}}}
compute: {formula}
"""
# Their inputs' order and shapes are what _common/host/row_launch.cpp passes.
_FORMULAS = {"add_to": ("rows", "addends + before"), "sum_to": ("auto", "sum(addends, dims) + before")}
SUM_SPECS = {
    name: _SPEC.format(name=name, policy=policy, formula=formula)
    for name, (policy, formula) in _FORMULAS.items()
}


class _SharedNames(OperatorNames):
    @property
    def namespace(self) -> str:
        return f"opgen::{self.operator.name}"


def general_kernel(name: str, text: str, arch: Arch) -> tuple[StagedKernel, OperatorNames]:
    """That of a spec's first stage, in opgen's own namespace."""
    spec = load_spec(Source(name, text), [])
    assert isinstance(spec, Spec)
    kernel = plan_kernel(analyse(spec), arch, VECTOR)
    assert isinstance(kernel, StagedKernel)
    fused = next(iter(kernel.stages))
    general = replace(kernel, stages={fused: kernel.stages[fused]}, row_specialisations=())
    return general, _SharedNames(kernel.operator)


@cache
def shared_kernel_files(arch: Arch) -> dict[str, str]:
    files: dict[str, str] = {}
    for name, text in SUM_SPECS.items():
        files |= named_kernel_files(*general_kernel(name, text, arch))
    return {f"csrc/_common/{arch.name}/{name}": text for name, text in files.items()}

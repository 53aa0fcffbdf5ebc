"""The kernels with which every package sums and adds gradients. They come from formulas like any other."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

from opgen.chips import Arch
from opgen.emit.staged_files import staged_files, staged_holes
from opgen.emit.wrapping import within_columns
from opgen.frontend.analyse import analyse
from opgen.schedule.model import StagedKernel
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
# Their inputs' order and narrowness are what _common/host/row_launch.cpp passes.
_FORMULAS = {"add_to": ("rows", "addends + before"), "sum_to": ("auto", "sum(addends, dims) + before")}


@cache
def shared_kernel_files(arch: Arch) -> dict[str, str]:
    files: dict[str, str] = {}
    for name, (policy, formula) in _FORMULAS.items():
        spec = load_spec(Source(name, _SPEC.format(name=name, policy=policy, formula=formula)), [])
        assert isinstance(spec, Spec)
        kernel = plan_kernel(analyse(spec), arch, VECTOR)
        assert isinstance(kernel, StagedKernel)
        fused = next(iter(kernel.stages))
        holes = staged_holes(replace(kernel, stages={fused: kernel.stages[fused]}), "")
        holes["names"] = SimpleNamespace(
            stem=name,
            part="",
            operator=kernel.operator,
            namespace=f"opgen::{name}",
            formula=formula,
            arguments=[],
        )
        files |= staged_files(holes, f"csrc/_common/{arch.name}/{name}")
    return {path: within_columns(text) for path, text in files.items()}

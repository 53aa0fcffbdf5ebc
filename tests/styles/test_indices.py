"""SIMT's 64-bit indices, which only tensors of over 2**31 elements would reach."""

import json
import sys

from styles.sample import write_project
from support.specs import REPOSITORY, spec

from opgen.chips import find_soc
from opgen.project.compile import render_project
from opgen.project.project import open_project
from opgen.project.sync import synchronise
from opgen.sim import build, process
from opgen.toolchain.request import BuildRequest

SOC = find_soc("ascend950")
TILER = "csrc/_common/tiling/thread_tiler.h"
SCRIPT = """if True:
    import torch, torch_npu, wide_ops
    for shape in [(7, 9, 5), (3, 127, 11), (33, 2, 129), (8, 16, 32)]:
        x = torch.arange(torch.Size(shape).numel(), dtype=torch.int32).reshape(shape)
        y = 100_000 * torch.arange(shape[1], dtype=torch.int32)[:, None]
        assert torch.equal(wide_ops.plus(x.npu(), y.npu()).cpu(), x + y)
"""


def test_wide_indices_under_a_lowered_limit(tmp_path):
    text = spec("plus(Tensor x, Tensor y) -> Tensor", "x + y", ["int32"], kernel="simt")
    project = open_project(write_project(REPOSITORY / "build/tests/wide", {"plus": text}, "wide_ops"))
    files = render_project(project, [SOC.arch])
    files[TILER] = files[TILER].replace("kIndex32Limit = INT32_MAX", "kIndex32Limit = 1000")
    synchronise(project.generated, files)
    request = BuildRequest(project.generated, "wide_ops", ("plus",), SOC, project.build)
    folder, profile = build.build(request, lambda done, total, step: None), tmp_path / "profile.json"
    assert process.run([sys.executable, "-c", SCRIPT], soc=SOC, python_path=[folder], profile=profile) == 0
    # The table in UB is made of indices.
    narrow, *wide = (launch["ub_bytes"] for launch in json.loads(profile.read_text())["launches"])
    assert len(wide) == 3 and all(1.5 * narrow < table for table in wide)

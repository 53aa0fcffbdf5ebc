"""The IRs as `opgen explain --ir` prints them."""

import re

import pytest
from support.specs import FLOATS, REPOSITORY, plan, spec

from opgen.chips import DAV_2201, find_soc
from opgen.dtypes import Dtype
from opgen.emit.ir_listing import ir_sections
from opgen.emit.kernel_files import kernel_files
from opgen.schedule.planner import plan_kernel
from opgen.styles import REG, VECTOR

NORM = spec("f(Tensor x) -> Tensor", "peak = amax(x, -1, True)\nreturn exp(x - peak)", FLOATS)


def test_the_architectures_listings_are_the_real_ones():
    page = (REPOSITORY / "docs/architecture.md").read_text()
    kernel = plan(re.search(r"(?s)```yaml\n(.*?)```", page)[1])[0].kernels[0]
    printed = [line for section in ir_sections(kernel, [Dtype.FLOAT32]) for line in section.lines]
    printed += "".join(kernel_files(kernel, "ascend_ops").values()).splitlines()
    shown = "".join(re.findall(r"(?s)```(?:text|cpp)\n(.*?)```", page)).splitlines()
    assert len(shown) > 15
    assert {line.strip() for line in shown} <= {line.partition("  # ")[0].strip() for line in printed}


@pytest.mark.parametrize("style", [VECTOR, REG], ids=lambda style: style.name)
def test_each_ir_says_where_in_the_spec_a_step_comes_from(style):
    arch = DAV_2201 if style is VECTOR else find_soc("ascend950").arch
    sections = ir_sections(plan_kernel(plan(NORM)[0].operator, arch, style))
    line = NORM.splitlines().index(next(line for line in NORM.splitlines() if "exp(" in line)) + 1
    placed = {
        s.ir for s in sections if any(re.search(rf"exp\(.*op_specs/op.yaml:{line}:", t) for t in s.lines)
    }
    assert placed == {"graph", "fused group", "program", "routine", "kernel"}
    assert any("%peak" in text for section in sections if section.ir == "program" for text in section.lines)

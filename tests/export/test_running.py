"""Exported folders, compiled and run through the simulator's registry."""

import shlex
import sys
from pathlib import Path

import pytest
from support.exported import BLEND
from support.specs import spec

from opgen.chips import find_soc
from opgen.project.catalog import catalog
from opgen.sim import process
from opgen.sim.cann_build import build_operators

# A lookup, a view that starts inside its tensor, a reduction, and results of two shapes.
ROWS = spec(
    "rows(Tensor table, Tensor ids) -> (Tensor, Tensor)",
    "h = table[ids][..., 1:]\ntop = h.amax(-1, keepdim=True)\nreturn h - top, top",
    ["float16"],
    arg_dtypes={"ids": ["int32"]},
    shapes={"table": ["N", "D"]},
    backward="none",
)


@pytest.fixture(scope="module")
def exported(shared_project):
    shared_project.add("sqrt", blend=BLEND)
    output = shared_project.opgen("export", "--out", "ops", "--with-aicpu", "--test")
    return shared_project, output


def test_the_sample_passes_on_the_910b_and_its_ai_cpu(exported):
    _, output = exported
    for name in ("sqrt", "blend"):
        assert (
            f"ok      {name} (exported, vector)" in output and f"ok      {name} (exported, aicpu)" in output
        )


def test_calls_by_hand(exported):
    project, soc = exported[0], find_soc("ascend910b")
    kernels = [(name, engine) for name in ("sqrt", "blend") for engine in ("aicore", "aicpu")]
    libraries = build_operators([(project.root / "ops" / name, engine) for name, engine in kernels], soc)
    env = {
        f"{name}_{engine}".upper(): str(library)
        for (name, engine), library in zip(kernels, libraries, strict=True)
    }
    script = Path(__file__).with_name("on_device") / "calls.py"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--noconftest", str(script)]
    assert process.run(command, soc=soc, python_path=[], env=env) == 0


def test_a_wrong_edit_is_found(exported):
    """A float64 root taken in float32 would pass PyTorch's default tolerance."""
    project, _ = exported
    project.opgen("export", "sqrt", "--out", "edited", "--kernel", "aicpu")
    header = project.root / "edited/sqrt/op_kernel_aicpu/_common/cpu/elementary.h"
    wrong = (
        "if constexpr (kIsComplex<T>) { return std::sqrt(T(x.real(), x.imag() + 0)); }"
        "else { return x > 1e-30 && x < 1e30 ? std::sqrt(float(x)) : std::sqrt(x); }"
    )
    header.write_text(header.read_text().replace("return std::sqrt(x);", wrong))
    output = project.opgen("test", "--exported", "edited", status=1)
    assert "FAILED  sqrt (exported, aicpu)" in output and "    float64, " in output
    repeat = shlex.split(output.partition("To repeat: opgen ")[2].partition("\n")[0])
    assert "1 of 1 cases" in project.opgen(*repeat, status=1)


def test_a_generator_and_a_row_operator_on_the_950(project):
    output = project.add("eye", rows=ROWS).opgen(
        "export", "eye", "rows", "--out", "ops", "--soc", "ascend950", "--test"
    )
    assert "ok      eye (exported, simt)" in output and "ok      rows (exported, reg)" in output
    assert "several launches" not in output


@pytest.mark.parametrize("options", ["--with-gradient", "--soc ascend950 --with-gradient", "--kernel aicpu"])
def test_the_catalog(project, exhaustive, options):
    if not exhaustive:
        pytest.skip("needs --exhaustive")
    output = project.add(*catalog()).opgen("export", "--out", "ops", "--test", *options.split())
    assert " passed, 0 failed" in output and "Exported Sqrt" in output

"""The 950's styles, compiled and run. A process has one chip, so what needs the device is in on_device/."""

import json
import re
import sys
from pathlib import Path

import pytest
from styles.sample import from_catalog, specs, write_project
from support.specs import REPOSITORY, spec

from opgen.project.catalog import catalog
from opgen.sim.process import REFUSE_SLOW

ON_DEVICE = ["-m", "pytest", "-q", "--tb=short", "--noconftest", "-p", "no:cacheprovider"]
BUILD = REPOSITORY / "build" / "tests"


def test_sample_on_the_950(opgen, sample):
    checks = Path(__file__).with_name("on_device") / "sample_on_950.py"
    profile = sample / "profile.json"
    command = [sys.executable, *ON_DEVICE, checks]
    opgen(sample, "run", "--soc", "ascend950", "--profile", profile, "--", *command, **REFUSE_SLOW)
    assert json.loads(profile.read_text())["launches"]


def test_sample_as_atvoss_graphs(opgen, sample):
    output = opgen(sample, "test", "rsqrt", "lt", "--soc", "ascend950", "--kernel", "atvoss")
    assert "2 passed, 0 failed" in output


def test_the_910_93(opgen):
    texts = {"sqrt": from_catalog("sqrt", ["bfloat16"], variants=[], backward="none")}
    output = opgen(write_project(BUILD / "a3", texts), "test", "--soc", "Ascend910_9362")
    assert "Ascend910_9362" in output and "1 passed, 0 failed" in output


def test_scalar_work_waits_for_the_loops_around_it(opgen, tmp_path):
    """The simulator cannot see the second wait missing."""
    project = write_project(tmp_path, {"product": specs()["product"]})
    (project / "opgen.yaml").write_text("package: waiting\nsocs: [ascend950]\n")
    opgen(project, "generate")
    assert "MultiplyInt64" in (project / "generated/csrc/product/dav-3510/product.asc").read_text()
    helpers = (project / "generated/csrc/_common/kernel/tile_reductions.h").read_text()
    helper = re.search(r"(?s)void MultiplyInt64.*?\n}\n", helpers)[0]
    assert re.search(r"(?s)V_S>\(\);.*GetValue.*SetValue.*Wait<AscendC::HardEvent::S_V>", helper)


def test_what_an_atvoss_node_cannot_hold_is_refused(opgen, tmp_path):
    project = write_project(tmp_path, {"op": spec("op(Tensor x, Tensor y) -> Tensor", "x // y", ["int64"])})
    output = opgen(project, "test", "--soc", "ascend950", "--kernel", "atvoss", status=2)
    assert "op_specs/op.yaml:1:" in output and "in int64, its work does not fit one register loop" in output


@pytest.mark.parametrize(
    "choice",
    [["ascend950"], ["ascend910_93"], *(["ascend950", "--kernel", k] for k in ("vector", "simt", "atvoss"))],
    ids=" ".join,
)
def test_whole_catalog(opgen, exhaustive, choice):
    if not exhaustive:
        pytest.skip("needs --exhaustive")
    texts = {name: path.read_text(encoding="utf-8") for name, path in catalog().items()}
    project = write_project(BUILD / "catalog", texts, "ascend_ops")
    assert " passed, 0 failed" in opgen(project, "test", "--soc", *choice)

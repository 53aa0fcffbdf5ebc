"""What differs between releases of torch. CI runs this folder under the oldest in wide use too."""

import importlib.metadata
import shutil
import sys
from pathlib import Path

import pytest
from styles.sample import from_catalog, write_project
from support.specs import REPOSITORY, spec

from opgen.chips import find_soc
from opgen.project.fresh_tree import fresh_tree
from opgen.project.project import open_project
from opgen.sim import build, process
from opgen.toolchain.request import BuildRequest, no_progress

SOC = find_soc("ascend910b")
TORCH = importlib.metadata.version("torch")
SPECS = {
    "mul": from_catalog("mul", ["float32", "float16"]),
    "pair": spec(
        "pair(Tensor x) -> (Tensor, Tensor)",
        "return x + 1, x * 2",
        ["float32"],
        variants=["out"],
        backward="none",
    ),
    "centre": spec(
        "centre(Tensor x) -> Tensor", "x - x.mean(-1, keepdim=True)", ["float32"], variants=["out", "inplace"]
    ),
    "scale_": spec("scale_(Tensor(a!) x, Tensor y) -> Tensor(a!)", "x.mul_(y)\nreturn x", ["float32"]),
    "step": spec(
        "step(Tensor g, Tensor(a!) m, Tensor(b!) v) -> (Tensor(b!), Tensor(a!))",
        "m.add_(g)\nv.mul_(m)\nreturn v, m",
        ["float32"],
    ),
    "mixed": spec(
        "mixed(Tensor g, Tensor(a!) m, Tensor(b!) v) -> (Tensor(b!), Tensor)",
        "m.add_(g)\nv.mul_(m)\nreturn v, m - v",
        ["float32"],
    ),
}


@pytest.fixture(scope="module")
def package():
    root = write_project(REPOSITORY / "build" / "tests" / f"torch-{TORCH}", SPECS, "ascend_ops")
    tree = fresh_tree(open_project(root), SOC)
    return build.build(BuildRequest(tree, "ascend_ops", tuple(SPECS), SOC, root / "sim"), no_progress)


def test_on_device(package):
    script = Path(__file__).parent / "on_device" / "package.py"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "--show-capture=no",
        "--noconftest",
        "-p",
        "no:cacheprovider",
    ]
    assert process.run([*command, str(script)], soc=SOC, python_path=[package]) == 0


def test_a_package_for_another_torch_says_so(package, tmp_path, capfd):
    copy = shutil.copytree(package / "ascend_ops", tmp_path / "ascend_ops")
    assert (copy / "torch_version.txt").read_text().strip() == TORCH
    (copy / "torch_version.txt").write_text("2.6.0\n")
    (copy / "_C.abi3.so").write_text("this is never loaded")
    assert process.run([sys.executable, "-c", "import ascend_ops"], soc=SOC, python_path=[tmp_path]) == 1
    message = (
        f"ImportError: ascend_ops was built for torch 2.6.0, but this is torch {TORCH.partition('+')[0]}"
    )
    assert message in capfd.readouterr().err

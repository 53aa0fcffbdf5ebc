"""What an exported operator does with values that it cannot take, and with an argument that it writes."""

import sys
from pathlib import Path

from styles.sample import from_catalog
from support.specs import spec

from opgen.chips import find_soc
from opgen.sim import process
from opgen.sim.cann_build import build_operators

QUOTIENT = spec("quotient(Tensor x, Tensor y, int n=2) -> Tensor", "x // y // n", ["int32"])
TEMPERED = spec("tempered(Tensor(a!) x, Tensor t) -> ()", "x.div_(t[:, None])", ["float32"])


def run_calls(project, soc_name, kernels, *selection):
    soc = find_soc(soc_name)
    libraries = build_operators([(project.root / "ops" / name, engine) for name, engine in kernels], soc)
    env = {"_".join(kernel).upper(): str(library) for kernel, library in zip(kernels, libraries, strict=True)}
    script = Path(__file__).with_name("on_device") / "refused_values.py"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--noconftest", str(script)]
    assert process.run([*command, *selection], soc=soc, python_path=[], env=env) == 0


def test_on_the_910b_and_its_ai_cpu(project):
    others = {
        "embedding": from_catalog("embedding", ["float32"]),
        "arange": from_catalog("arange", ["float32", "int64"]),
        "tempered": TEMPERED,
    }
    project.add(quotient=QUOTIENT, **others).opgen("export", "quotient", "--out", "ops", "--with-aicpu")
    project.opgen("export", *others, "--out", "ops")
    kernels = [("quotient", "aicpu"), *((name, "aicore") for name in ("quotient", *others))]
    run_calls(project, "ascend910b", kernels)


def test_as_an_atvoss_graph(project):
    project.add(quotient=QUOTIENT).opgen("export", "--out", "ops", "--soc", "ascend950", "--kernel", "atvoss")
    run_calls(project, "ascend950", [("quotient", "aicore")], "-k", "divisor and aicore")

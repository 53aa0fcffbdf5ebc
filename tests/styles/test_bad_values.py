"""Indices out of range and integer divisors of zero, in each style that the torch package has."""

import sys
from pathlib import Path

import pytest
from styles.sample import from_catalog, write_project
from support.specs import REPOSITORY, spec

from opgen.sim.process import REFUSE_SLOW

BINARY, LOOKUP = "(Tensor x, Tensor y) -> Tensor", "(Tensor table, Tensor ids) -> Tensor"


def specs():
    def own(name, signature, compute, dtypes, **keys):
        return {name: spec(name + signature, compute, dtypes, backward="none", **keys)}

    def of_catalog(name, dtypes, **keys):
        return {name: from_catalog(name, dtypes, backward="none", **keys)}

    ids = {"arg_dtypes": {"ids": ["int64"]}}
    return {
        **of_catalog("floor_divide", ["float32", "int64", "int32", "uint8"]),
        **of_catalog("embedding", ["float32"]),
        **of_catalog("index_select", ["float32"]),
        **of_catalog("one_hot", ["int64"]),
        **own("guarded", BINARY, "where(y != 0, fmod(x, y), 0)", ["int32", "int16"]),
        **own("pair", "(Tensor x, Tensor y, Tensor z) -> (Tensor, Tensor)", "x // y, z + 1", ["int32"]),
        **own("reduced", BINARY, "(x // (x // y).amax(-1, keepdim=True)).sum(-1)", ["int32"]),
        **own("summed", BINARY, "(x // y).sum(-1)", ["int32"]),
        **own("sliced", BINARY, "(x // y)[:2]", ["int32"]),
        **own("unused", BINARY, "rest = x % y\nreturn x + 1", ["int32"]),
        **own("look_up", LOOKUP, "table[ids]", ["float32"], **ids),
        **own("later_rows", LOOKUP, "table[ids][1:]", ["float32"], **ids),
        **own("last_classes", "(Tensor x, int n) -> Tensor", "F.one_hot(x, n)[..., -3:]", ["int64"]),
        **own("ratio", BINARY, "x / y", ["float32"]),
        **own("row_ratio", BINARY, "x / y.amax(-1, keepdim=True)", ["float32"]),
    }


@pytest.mark.parametrize(
    "choice", ["ascend910b", "ascend950", "ascend950 --kernel simt", "ascend950 --kernel vector"]
)
def test_kernels_stop(opgen, exhaustive, choice):
    if choice.endswith("vector") and not exhaustive:
        pytest.skip("needs --exhaustive")
    project = write_project(REPOSITORY / "build" / "tests" / "raising", specs(), "raising_ops")
    checks = Path(__file__).with_name("on_device") / "bad_values.py"
    pytest_command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "--noconftest",
        "-p",
        "no:cacheprovider",
    ]
    opgen(project, "run", "--soc", *choice.split(), "--", *pytest_command, checks, **REFUSE_SLOW)

"""Kernels and their tiling under the optimiser's warnings. Host files are in test_real_headers.py."""

import os
import shutil
import subprocess

import pytest
import yaml
from styles.sample import write_project
from support.specs import REPOSITORY
from support.warnings import GCC, STRICT

from opgen.chips import find_soc
from opgen.project.catalog import catalog
from opgen.project.fresh_tree import fresh_tree
from opgen.project.project import open_project
from opgen.sim.recipes import INCLUDE
from opgen.sim.source_copies import copy_of

SAMPLES = {
    ("ascend910b", "vector"): ["masked_fill", "rms_norm", "embedding", "arange"],
    ("ascend950", "vector"): ["sqrt"],
    ("ascend950", "reg"): ["silu", "softmax"],
    ("ascend950", "simt"): ["mul", "eye"],
}


def warnings_in(root, soc, folders):
    csrc = fresh_tree(open_project(root), find_soc(soc)) / "csrc"
    arch = find_soc(soc).arch
    errors = ""
    for batch in (folders[start : start + 10] for start in range(0, len(folders), 10)):
        places = [csrc / name / arch.name for name in batch]
        sources = [path for place in places for kind in ("*.asc", "*.cpp") for path in place.glob(kind)]
        sources += csrc.glob("_common/kernel/*.asc")
        assert len(sources) >= len(batch)
        command = [GCC, "-std=c++17", *STRICT, f"-D__NPU_ARCH__={arch.number}"]
        command += [f"-I{csrc}", *(f"-iquote{place}" for place in places), f"-isystem{INCLUDE}"]
        unit = b"\n".join(copy_of(path, path.read_bytes()) for path in sources)
        result = subprocess.run(
            [*command, "-S", "-x", "c++", "-", "-o", os.devnull], input=unit, capture_output=True
        )
        errors += result.stderr.decode()
    return errors


def in_style(name, style, exhaustive):
    keys = yaml.safe_load(catalog()[name].read_text(encoding="utf-8")) | {"kernel": style}
    return yaml.safe_dump(keys if exhaustive else keys | {"dtypes": ["float16"]})


@pytest.mark.parametrize(("soc", "style"), SAMPLES)
def test_each_style(tmp_path, exhaustive, soc, style):
    names = SAMPLES[soc, style]
    write_project(tmp_path, {name: in_style(name, style, exhaustive) for name in names})
    (tmp_path / "opgen.yaml").write_text(f"socs: [{soc}]\n")
    assert warnings_in(tmp_path, soc, [*names, "_common"]) == ""


def test_the_code_around_custom_bodies(tmp_path):
    root = shutil.copytree(REPOSITORY / "tests/operators/own_project", tmp_path / "project")
    assert [warnings_in(root, "ascend910b", [name]) for name in ("running_sum", "scaled")] == ["", ""]


@pytest.mark.parametrize("soc", ["ascend910b", "ascend950"])
def test_the_whole_catalog(tmp_path, exhaustive, soc):
    if not exhaustive:
        pytest.skip("for --exhaustive; test_device_code.py has clang's warnings for all of it")
    write_project(tmp_path, {name: path.read_text(encoding="utf-8") for name, path in catalog().items()})
    assert warnings_in(tmp_path, soc, list(catalog())) == ""

"""These tests load the simulated device into pytest's own process, and run generated kernels on it."""

import importlib
import json
import os
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch
from support.specs import REPOSITORY, plan

from opgen.chips import DAV_2201, find_soc
from opgen.emit.tree import render_tree
from opgen.project.compile import plan_project
from opgen.project.fresh_tree import operators_in
from opgen.project.project import open_project
from opgen.project.sync import synchronise
from opgen.sim import build, process
from opgen.toolchain.request import BuildRequest
from opgen.verify.suite import cases_of, run_cases

SOC = find_soc("ascend910b")
BUILD = REPOSITORY / "build"


@pytest.fixture(scope="session")
def profile_file(tmp_path_factory):
    """Starts the device."""
    folder = tmp_path_factory.mktemp("device")
    (folder / "profile").touch()
    os.environ.update(
        process.device_settings(),
        OPGEN_SIM_SOC=SOC.model,
        OPGEN_SIM_PROFILE=str(folder / "profile"),
        OPGEN_SIM_FAULTS=str(folder / "faults"),
    )
    torch.set_num_threads(1)
    sys.path.append(str(process.STAND_IN))
    importlib.import_module("torch_npu")
    sys.path.remove(str(process.STAND_IN))
    return folder / "profile"


@pytest.fixture(autouse=True)
def _times_only_on_request(request, monkeypatch):
    """Timing takes up to half of a launch, so only the tests that ask for `profiled` have it."""
    if "profiled" not in request.fixturenames:
        monkeypatch.setenv("OPGEN_SIM_PROFILE", "")


def _load(tree, package, folder, planned):
    request = BuildRequest(tree, package, tuple(operators_in(tree)), SOC, folder)
    place = str(build.build(request, lambda done, total, step: None))
    sys.path.append(place)
    module = importlib.import_module(package)
    sys.path.remove(place)
    by_name = {entry.operator.name: entry for entry in planned}
    return SimpleNamespace(
        ops=getattr(torch.ops, package),
        module=module,
        planned=by_name,
        cases=lambda name: cases_of(by_name[name].kernels[0], SOC),
        run_cases=lambda name: run_cases(by_name[name], package, SOC),
    )


@pytest.fixture(scope="session")
def catalog(profile_file):
    """The repository's own generated/, as it is committed."""
    planned = plan_project(open_project(REPOSITORY), [DAV_2201])
    return _load(REPOSITORY / "generated", "ascend_ops", BUILD / DAV_2201.name / "sim", planned)


@pytest.fixture(scope="session")
def ops(catalog):
    return catalog.ops


@pytest.fixture(scope="session")
def build_package(profile_file):
    """Builds specs into a package of their own. `edit` may change the generated files first."""

    def make(package, texts, edit=lambda files: files):
        assert package not in sys.modules, "another test has loaded a package of this name"
        planned = plan(*texts)
        folder = BUILD / "tests" / package
        synchronise(folder / "generated", edit(render_tree(package, [DAV_2201], planned)))
        return _load(folder / "generated", package, folder / "sim", planned)

    return make


@pytest.fixture
def profiled(profile_file):
    """Gathers the launches and the fallback ops of a block."""

    @contextmanager
    def block():
        torch.npu.synchronize()
        start = profile_file.stat().st_size
        found = SimpleNamespace()
        yield found
        torch.npu.synchronize()
        with profile_file.open("rb") as file:
            file.seek(start)
            records = [json.loads(line) for line in file]
        found.launches = [SimpleNamespace(**record) for record in records if "kernel" in record]
        found.fallbacks = [record["fallback_op"] for record in records if "fallback_op" in record]

    return block

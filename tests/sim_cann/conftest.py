import os
import pickle
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from opgen.chips import find_soc
from opgen.sim import process
from opgen.sim.cann_build import build_operator

HERE = Path(__file__).parent
_MARK = re.compile(r"// fault (\w+): ([\w-]+): (.*)")


@dataclass(frozen=True)
class Mark:
    """A comment in an operator's source: this mistake breaks that rule, on the next line of code."""

    name: str
    rule: str
    text: str
    place: str

    def check(self, report):
        assert f"[{self.rule}]" in report, report
        assert re.search(rf"(^|from: |at: )/.*/{self.place}\b", report, re.MULTILINE), report
        assert self.text in re.sub(r"  source: .*", "", report), report


def read_marks(folder):
    marks = []
    for path in sorted(folder.rglob("*.cpp")):
        waiting = []
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if mark := _MARK.search(line):
                waiting.append(mark.groups())
            else:
                marks += [Mark(*fields, f"{path.name}:{number}") for fields in waiting]
                waiting = []
    assert marks, f"no marks in {folder}"
    return marks


def pytest_generate_tests(metafunc):
    """A test with the argument `affine_mark` runs for each mark in operators/affine."""
    for name in metafunc.fixturenames:
        if name.endswith("_mark"):
            marks = read_marks(HERE / "operators" / name.removesuffix("_mark"))
            metafunc.parametrize(name, marks, ids=[mark.name for mark in marks])


@pytest.fixture(scope="session")
def records(tmp_path_factory):
    """The files to which the simulator appends."""
    folder = tmp_path_factory.mktemp("records")
    for name in ("faults", "profile"):
        (folder / name).touch()
    return SimpleNamespace(faults=folder / "faults", profile=folder / "profile")


@pytest.fixture(scope="session")
def load(records):
    """Builds an operator folder. Gives a function of CPU tensors, which runs it in a worker on that chip."""

    @cache
    def worker(soc):
        env = {name: value for name, value in os.environ.items() if not name.startswith("OPGEN_SIM_")}
        env |= process.device_settings() | {
            "OPGEN_SIM_SOC": find_soc(soc).model,
            "OPGEN_SIM_FAULTS": str(records.faults),
            "OPGEN_SIM_PROFILE": str(records.profile),
            "PYTHONPATH": os.pathsep.join([str(process.STAND_IN), str(HERE.parents[1])]),
        }
        command = [sys.executable, HERE / "worker.py"]
        return workers.enter_context(
            subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )

    def load(folder, soc="ascend910b", engine="aicore", running_on=None, **options):
        runner = worker(running_on or soc)
        library = build_operator(HERE / "operators" / folder, find_soc(soc), engine, **options)

        def call(*inputs, cpu_cores="", **options):
            pickle.dump((library, inputs, options, str(cpu_cores)), runner.stdin)
            runner.stdin.flush()
            if isinstance(reply := pickle.load(runner.stdout), Exception):
                raise reply
            return SimpleNamespace(outputs=reply[0], y=reply[0][0], launch=reply[1], inputs=reply[2])

        return call

    with ExitStack() as workers:
        yield load


@pytest.fixture(scope="session")
def reference():
    if not (folder := os.environ.get("OPGEN_REFERENCE_DIR")):
        pytest.skip("OPGEN_REFERENCE_DIR is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def copy_of(tmp_path_factory):
    """An operator folder that a test may change."""
    return lambda name: Path(shutil.copytree(HERE / "operators" / name, tmp_path_factory.mktemp(name) / name))


@pytest.fixture
def fault_of(records):
    """Gives the report of a call that must fault. The fault must also be on record, to fail the command."""

    def fault_of(operator, *inputs, **options):
        with pytest.raises(RuntimeError, match="simulator fault") as caught:
            operator(*inputs, **options)
        assert records.faults.read_text().rstrip().endswith(str(caught.value))
        return str(caught.value)

    return fault_of

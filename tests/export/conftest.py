import os
import shutil
import subprocess
import sys

import pytest

from opgen.project.catalog import catalog


class Workplace:
    """A project, and the program run in it."""

    def __init__(self, root):
        self.root = root
        (root / "op_specs").mkdir()
        (root / "opgen.yaml").write_text("package: ascend_ops\n")

    def add(self, *catalog_names, **texts):
        for name in catalog_names:
            shutil.copy(catalog()[name], self.root / "op_specs")
        for name, text in texts.items():
            (self.root / "op_specs" / f"{name}.yaml").write_text(text)
        return self

    def opgen(self, *arguments, status=0):
        # Outside the device that other tests start.
        env = {k: v for k, v in os.environ.items() if not k.startswith(("ASCEND_", "OPGEN_SIM_"))}
        command = [sys.executable, "-m", "opgen", *map(str, arguments)]
        result = subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True)
        output = result.stdout + result.stderr
        assert result.returncode == status and "Traceback" not in output, output
        return output

    def files(self, folder):
        paths = (path for path in (self.root / folder).rglob("*") if path.is_file())
        return {path.relative_to(self.root / folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def project(tmp_path):
    return Workplace(tmp_path)


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    return Workplace(tmp_path_factory.mktemp("project"))

import os
import subprocess
import sys

import pytest
from styles.sample import specs, write_project
from support.specs import REPOSITORY


@pytest.fixture(scope="session")
def opgen():
    """Runs the program in a project, and checks how it ends."""

    def run(project, *arguments, status=0, **env):
        # As on a machine without CANN, and outside the device that other tests start.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("ASCEND_", "OPGEN_SIM_"))}
        command = [sys.executable, "-m", "opgen", *map(str, arguments)]
        result = subprocess.run(command, cwd=project, env=inherited | env, capture_output=True, text=True)
        output = result.stdout + result.stderr
        assert result.returncode == status, output
        assert "Traceback" not in output
        return output

    return run


@pytest.fixture(scope="session")
def sample():
    return write_project(REPOSITORY / "build" / "tests" / "styles", specs())

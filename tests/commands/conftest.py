import subprocess
import sys

import pytest
from support.manual import user_environment


@pytest.fixture
def opgen(tmp_path):
    """Runs the program in an empty folder, and checks how it ends."""

    def run(*arguments, status=0, cwd=tmp_path, **env):
        command = [sys.executable, "-m", "opgen", *map(str, arguments)]
        result = subprocess.run(
            command, cwd=cwd, env=user_environment() | env, capture_output=True, text=True
        )
        result.output = result.stdout + result.stderr
        assert result.returncode == status, result.output
        assert "Traceback" not in result.output or arguments[0] == "run"
        return result

    return run


@pytest.fixture
def snapshot(tmp_path):
    """Each file in the folder, with its content and the time that it was written."""

    def take(folder=tmp_path):
        files = (path for path in folder.rglob("*") if path.is_file())
        return {str(path.relative_to(folder)): (path.read_bytes(), path.stat().st_mtime_ns) for path in files}

    return take

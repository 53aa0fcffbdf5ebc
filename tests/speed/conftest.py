import subprocess
import sys
from types import SimpleNamespace

import pytest
from support.manual import user_environment


@pytest.fixture(scope="module")
def project(request, tmp_path_factory):
    """With the module's SPECS. `run` starts Python there, and checks how it ends."""
    root = tmp_path_factory.mktemp("a project")
    (root / "opgen.yaml").write_text("package: mine\n")
    (root / "op_specs").mkdir()
    for name, text in request.module.SPECS.items():
        (root / "op_specs" / f"{name}.yaml").write_bytes(text.encode())

    def run(*arguments, status=0, **more):
        command = [sys.executable, *map(str, arguments)]
        result = subprocess.run(
            command, cwd=root, env=user_environment() | more, capture_output=True, text=True
        )
        assert result.returncode == status and "Traceback" not in result.stderr, result.stdout + result.stderr
        return result

    return SimpleNamespace(root=root, run=run)

"""Commands that import torch in opgen's own process, where a real torch_npu may have no driver."""

import subprocess
import sys

from support.manual import user_environment


def test_from_torch(tmp_path):
    (tmp_path / "model.py").write_text("import torch\n\ndef gate(x, y):\n    return x * torch.sigmoid(y)\n")
    command = [sys.executable, "-m", "opgen", "new", "gate", "--from-torch", "model:gate"]
    result = subprocess.run(command, cwd=tmp_path, env=user_environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "x * torch.sigmoid(y)" in (tmp_path / "op_specs/gate.yaml").read_text()

"""examples/llama_block, run as its README says."""

import json
import os
import shutil
import subprocess
import sys

from support.specs import REPOSITORY

STEPS = 12


def test_the_llama_block_trains_as_in_pytorch(tmp_path):
    project = tmp_path / "llama_block"
    shutil.copytree(
        REPOSITORY / "examples/llama_block", project, ignore=shutil.ignore_patterns("build", "generated")
    )
    # Outside the device that the other tests start.
    env = {key: value for key, value in os.environ.items() if not key.startswith(("ASCEND_", "OPGEN_SIM_"))}
    command = [
        sys.executable,
        "-m",
        "opgen",
        "run",
        "--profile",
        "profile.json",
        "--",
        sys.executable,
        "train.py",
    ]
    result = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr

    losses = [float(line.split()[1]) for line in result.stdout.splitlines()[1:-1]]
    assert len(losses) == STEPS
    assert losses[-1] < losses[0] / 2
    kernels = [launch["kernel"] for launch in json.loads((project / "profile.json").read_text())["launches"]]
    for name in ("rms_norm", "rotary", "softmax", "swiglu"):
        for is_backward in (False, True):
            assert (
                sum(name in kernel and ("backward" in kernel) == is_backward for kernel in kernels) >= STEPS
            )

"""examples/transformers, run as its README says."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter

from support.specs import REPOSITORY

EXAMPLE = REPOSITORY / "examples/transformers"
# In one forward pass of both models
PLACES = {
    "add_layer_norm": 5,
    "add_rms_norm": 4,
    "apply_rotary_pos_emb": 4,
    "new_gelu": 2,
    "rms_norm": 1,
    "rotary_embedding": 1,
    "silu_mul": 2,
}
DECODED, TRAINED = 12, 4


def test_two_models_decode_and_train_as_in_pytorch(tmp_path):
    for name in ("models.py", "compare.py"):
        shutil.copy(EXAMPLE / name, tmp_path)
    # Outside the device that other tests start.
    env = {key: value for key, value in os.environ.items() if not key.startswith(("ASCEND_", "OPGEN_SIM_"))}
    for command in re.findall(r"(?m)^opgen .*", (EXAMPLE / "README.md").read_text()):
        words = command.replace("run --", "run --profile profile.json --").split()
        done = subprocess.run(
            [sys.executable, "-m", *words], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        if command == "opgen test":
            assert f"{len(PLACES)} passed, 0 failed" in done.stdout

    losses = [[*map(float, line.split())] for line in re.findall(r"losses (.*)", done.stdout)]
    assert [each[-1] < each[0] - 0.5 for each in losses] == [True, True]

    profile = json.loads((tmp_path / "profile.json").read_text())
    kernels = Counter(launch["kernel"] for launch in profile["launches"])
    for name, places in PLACES.items():
        forward = sum(n for kernel, n in kernels.items() if re.match(rf"{name}_(?!backward)", kernel))
        backward = sum(n for kernel, n in kernels.items() if kernel.startswith(f"{name}_backward"))
        assert forward == places * (DECODED + TRAINED), name
        assert backward >= places * TRAINED * (name != "rotary_embedding"), name
    assert not re.findall(
        r"aten::(?:rsqrt|silu|tanh|neg|cos|native_layer_norm)\b", str(profile["fallback_ops"])
    )

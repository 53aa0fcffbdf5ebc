import os
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from opgen.chips import find_soc
from opgen.sim.handwritten import Sources, build_program

KERNELS = Path(__file__).with_name("kernels")
REGION_BYTES = 32768


@cache
def _program(source: str, soc: str) -> Path:
    return build_program(Sources([KERNELS / source]), find_soc(soc))


@pytest.fixture(scope="session")
def run_program():
    """Runs a program from kernels/. Keyword arguments are settings: perturb="1" sets OPGEN_SIM_PERTURB."""

    def run(source, *arguments, soc="ascend910b", stdin=b"", **settings):
        env = {name: value for name, value in os.environ.items() if not name.startswith("OPGEN_SIM_")}
        env["OPGEN_SIM_SOC"] = settings.pop("running_on", find_soc(soc).model)
        env |= {f"OPGEN_SIM_{name.upper()}": str(value) for name, value in settings.items()}
        command = [_program(source, soc), *map(str, arguments)]
        return subprocess.run(command, input=stdin, env=env, capture_output=True, check=False)

    return run


@pytest.fixture(scope="session")
def instruction(run_program):
    """Runs one body through kernels/bodies.h. Gives all of dst, which is zero where nothing wrote."""

    def run(name, a, *integers, b=(), c=(), dst=(), result=None, source="instructions.asc", **settings):
        regions = [np.asarray(values).tobytes().ljust(REGION_BYTES, b"\0") for values in (dst, a, b, c)]
        body = name if "/" in name else f"{name}/{a.dtype}"
        process = run_program(source, body, *integers, stdin=b"".join(regions), **settings)
        assert process.returncode == 0, process.stderr.decode()
        return np.frombuffer(process.stdout, result or a.dtype)

    return run

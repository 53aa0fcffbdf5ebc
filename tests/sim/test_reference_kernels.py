"""The vendor's hand-written eye.h and arange.h, unchanged, behind the drivers in kernels/reference/."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opgen.chips import find_soc
from opgen.sim.handwritten import Sources, build_program
from opgen.sim.recipes import INCLUDE

REFERENCE = os.environ.get("OPGEN_REFERENCE_DIR")
DRIVERS = Path(__file__).with_name("kernels") / "reference"
TOOLKIT = INCLUDE / "opgen_sim" / "cann" / "toolkit"
pytestmark = pytest.mark.skipif(
    not REFERENCE, reason="set OPGEN_REFERENCE_DIR to the folder with the vendor's eye.h"
)


@cache
def _program(name, soc):
    sources = Sources([DRIVERS / f"{name}_driver.asc"], include_folders=[Path(REFERENCE), DRIVERS, TOOLKIT])
    return build_program(sources, find_soc(soc))


def run(name, soc, *arguments, perturb=0):
    env = {
        "PATH": os.environ["PATH"],
        "OPGEN_SIM_SOC": find_soc(soc).model,
        "OPGEN_SIM_PERTURB": str(perturb),
    }
    return subprocess.run(
        [_program(name, soc), *map(str, arguments)], env=env, capture_output=True, check=False
    )


@pytest.mark.parametrize("perturb", [0, 1], ids=["forwards", "backwards"])
@pytest.mark.parametrize("index_bits", [32, 64])
@pytest.mark.parametrize(
    ("shape", "cores"), [((1, 1, 1), 4), ((3, 7, 5), 2), ((1, 700, 900), 64), ((500, 3, 11), 3)]
)
def test_eye(shape, cores, index_bits, perturb):
    result = run("eye", "ascend950", *shape, cores, index_bits, perturb=perturb)
    assert (result.returncode, result.stderr) == (0, b"")
    expected = np.broadcast_to(np.eye(*shape[1:]), shape)
    assert_array_equal(np.frombuffer(result.stdout, "float32").reshape(shape), expected)


@pytest.mark.parametrize("soc", ["ascend910b", "ascend950"])
def test_arange_is_right_in_whole_blocks_and_overruns_its_output_otherwise(soc):
    assert_array_equal(np.frombuffer(run("arange", soc, 200).stdout, "float32"), 2 + np.arange(200) / 2)
    overrun = run("arange", soc, 201)
    assert overrun.returncode == 1
    assert re.match(
        rb"\S+/arange.h:\d+: .*\[gm-bounds\]: DataCopy writes bytes \[768, 832\), which is 28 past",
        overrun.stderr,
    )

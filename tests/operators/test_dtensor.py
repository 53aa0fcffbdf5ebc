"""Operators on DTensors, in two processes."""

import sys
from pathlib import Path

from support.specs import REPOSITORY

from opgen.chips import find_soc
from opgen.sim import process


def test_two_ranks(catalog, tmp_path):
    script = Path(__file__).parent / "on_ranks" / "dtensors.py"
    paths = [Path(catalog.module.__file__).parents[1], REPOSITORY / "tests"]
    command = [sys.executable, str(script), str(tmp_path / "store")]
    assert process.run(command, soc=find_soc("ascend910b"), python_path=paths) == 0

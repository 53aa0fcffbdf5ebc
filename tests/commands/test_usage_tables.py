"""The manual's tables of commands, options and probes are what the code gives."""

import subprocess
import sys

import pytest
from support.specs import REPOSITORY


@pytest.mark.parametrize("name", ["commands", "probes", "benchmark"])
def test_the_table_is_current(name):
    table = subprocess.check_output([sys.executable, REPOSITORY / f"tools/{name}_table.py"], text=True)
    page = REPOSITORY / f"docs/reference/{name}.md"
    assert page.read_text() == table, "its third line says how to regenerate it"

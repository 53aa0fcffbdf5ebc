"""The files that the float library's scripts write are up to date."""

import subprocess
import sys
from pathlib import Path

from support import float_accuracy as accuracy
from support.float_cases import CASES

from opgen.mathlib.floats import SHORT_FLOAT_FUNCTIONS

ROOT = Path(__file__).resolve().parents[2]


def run_tool(script, *arguments):
    command = [sys.executable, ROOT / "tools" / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def documented_rows(heading="## Every function"):
    page = (ROOT / "docs/reference/measured-errors.md").read_text()
    table = page.partition(heading)[2].partition("\n## ")[0]
    return [line for line in table.splitlines() if line.startswith("| `")]


def test_the_coefficients_are_what_the_script_fits():
    finished = run_tool("fit_coefficients.py", "--check")
    assert finished.returncode == 0, finished.stderr


def test_the_documented_instruction_counts_are_current():
    documented = [(row.split("`")[1], int(row.split("|")[-2])) for row in documented_rows()]
    assert documented == [(case.label, accuracy.usual_cost(case)) for case in CASES]


def test_the_documented_cycles_of_the_short_forms_are_current():
    cases = {case.name: case for case in CASES}
    assert documented_rows("## Short forms") == [
        f"| `{name}` | {accuracy.usual_cost(cases[name], SHORT_FLOAT_FUNCTIONS)} "
        f"| {accuracy.usual_cost(cases[name])} |"
        for name in SHORT_FLOAT_FUNCTIONS
    ]


def test_the_sweep_of_a_fast_form_prints_the_documented_row():
    finished = run_tool("measure_accuracy.py", "tanh", "--fast")
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.splitlines()[-1] in documented_rows("## `precision: fast`")


def test_the_sweep_prints_the_documented_row():
    finished = run_tool("measure_accuracy.py", "tanh")
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.splitlines()[-1] in documented_rows()

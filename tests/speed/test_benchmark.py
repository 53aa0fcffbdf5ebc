"""The kernel benchmarks, against each kind of baseline."""

import json
import math
import re
import shutil
from pathlib import Path

import pytest
from support.specs import REPOSITORY, spec

SPECS = {
    name: spec(f"{name}(Tensor x) -> Tensor", compute, ["float32"], backward="none")
    for name, compute in {"sqrt": "sqrt(x)", "root": "sqrt(x)", "twice": "x + x"}.items()
}
BENCHMARK = REPOSITORY / "benchmarks/kernel_speed.py"
EXTENSION = Path(__file__).parent / "baselines/one_core.asc"
PROGRAM = REPOSITORY / "benchmarks/simulator_speed.asc"


def cells(text):
    return [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line[:2] == "| "
    ]


def test_hand_written_baselines(project):
    baselines = [
        f"--baseline={op}={path}" for op, path in zip(SPECS, [PROGRAM, *2 * [EXTENSION]], strict=True)
    ]
    arguments = [f"--program-arg={word}" for word in ("{elements}", 64, 1)]
    result = project.run(BENCHMARK, *baselines, *arguments, "--sizes=1K,1M", "--json", status=1)
    report = json.loads(result.stdout)
    rows = {(row["op"], row["shape"]): row for row in report["rows"]}
    compared = [key for key, row in rows.items() if row["baseline_us"]]
    assert compared == [("sqrt", "1x1024"), ("sqrt", "1024x1024"), ("root", "1x1024")]
    assert "only 1024 elements" in rows["root", "1024x1024"]["note"]
    assert "results differ" in rows["twice", "1x1024"]["note"]
    ratios = [rows[key]["baseline_us"] / rows[key]["opgen_us"] for key in compared]
    assert report["geometric_mean"] == pytest.approx(math.prod(ratios) ** (1 / 3))
    assert ratios[1] > 2  # its tiles have 64 elements
    assert report["times"] == "modelled"


@pytest.mark.skipif(not all(map(shutil.which, ("valgrind", "g++"))), reason="needs g++ and Valgrind")
def test_the_footprint_counts_a_kernel_alone(project, monkeypatch, exhaustive):
    if not exhaustive:
        pytest.skip("needs --exhaustive")
    monkeypatch.setenv("CXX", "g++")
    script = BENCHMARK.with_name("kernel_footprint.py")
    arguments = ["sqrt", "root", f"--baseline=root={EXTENSION}", "--json"]
    rows = json.loads(project.run(script, *arguments).stdout)
    assert [(row["op"], row["source"]) for row in rows] == [
        ("sqrt", "opgen"),
        ("root", "opgen"),
        ("root", EXTENSION.name),
    ]
    first, twin, plain = rows
    assert first["instructions"] == twin["instructions"] > plain["instructions"]
    # It has no loop, so each instruction runs once at most. An instruction takes 1 to 15 bytes.
    assert plain["code_bytes"] / 15 < plain["instructions"] < plain["code_bytes"]
    assert (plain["argument_bytes"], plain["lines"]) == (16, len(EXTENSION.read_text().splitlines()))


def test_a_copy_is_a_hard_baseline(project):
    text = project.run(BENCHMARK, *SPECS, "--copy", "--sizes=4M").stdout
    _, *rows = cells(text)
    assert [(row[0], row[3]) for row in rows] == [(op, "32.0") for op in SPECS]
    # No kernel reads 16 MiB faster than GM's peak of 1.8 TB/s, and a plain one gains nothing on the copy.
    assert all(2**24 / 1.8e6 < float(row[5]) < 1.02 * float(row[4]) for row in rows)
    assert {row[7] for row in rows} == {"memory"}
    assert f"{sum(float(row[6]) <= 1.1 for row in rows)} of 3" in text and "Nothing ran on an NPU" in text


def test_the_steps_for_an_npu_run_and_are_not_called_measured(project):
    text = project.run(BENCHMARK, *SPECS, "--target=rehearsal", "--sizes=1K").stdout
    _, sqrt, root, *_ = cells(text)
    assert sqrt[-1] == "torch_npu" and float(sqrt[3]) > 0 and float(sqrt[4]) > 0
    assert "PyTorch has no root" in root[-1]
    assert "say nothing of a chip" in text and not re.search("measured|modelled", text, re.IGNORECASE)

"""examples/cann_bench, and its benchmark on a mock of cann-bench's checkout."""

import json
import math
import subprocess
from pathlib import Path

import pytest
from support.specs import REPOSITORY, spec

from opgen.project.compile import plan_project
from opgen.project.project import open_project

SPECS = {
    name: spec(
        f"{name}({arguments}) -> Tensor", compute, ["float32"], backward="none", shapes={"x": ["...", "H"]}
    )
    for name, arguments, compute in [
        ("twice", "Tensor x, float factor=2.0", "x * factor"),
        ("centred", "Tensor x", "x - x.mean(-1, keepdim=True)"),
    ]
}
EXAMPLE = REPOSITORY / "examples/cann_bench"
BENCHMARK = REPOSITORY / "benchmarks/cann_bench_speed.py"
CHECKOUT = Path(__file__).parent / "mock_checkout"
OPTIONS = ("--project=.", "--soc=ascend950", "--target=sim")


@pytest.fixture(scope="module")
def checked(project):
    report = json.loads(project.run(BENCHMARK, CHECKOUT, *OPTIONS, "--json", status=1).stdout)
    assert report["times"] == "modelled"
    return report["chips"].popitem()[1]


def test_capped_and_failed_cases_stay_out_of_the_means(checked):
    verdicts = [(row["task"], row["case"], row["passed"], row["is_capped"]) for row in checked["rows"]]
    assert verdicts == [
        ("twice", 1, True, False),
        ("twice", 2, True, True),
        ("twice", 3, False, False),
        ("centred", 1, True, False),
    ]
    one, several = 8 / checked["rows"][0]["opgen_us"], 20 / checked["rows"][3]["opgen_us"]
    means = {group: each["geometric_mean"] for group, each in checked["overall"].items()}
    assert means == pytest.approx(
        {"all": math.sqrt(one * several), "one_kernel": one, "several_kernels": several}
    )
    assert (checked["failed"], checked["worst"]) == (["twice:3"], ["twice:1", "centred:1"])


def test_register_loops_take_as_long_unchecked(checked, project):
    text = project.run(BENCHMARK, CHECKOUT, *OPTIONS, "--no-check").stdout
    times = {
        (cells[1], cells[2]): cells[5]
        for cells in ([cell.strip() for cell in line.split("|")] for line in text.splitlines())
        if len(cells) == 13 and cells[1] in SPECS
    }
    rows = [row for row in checked["rows"] if not row["is_capped"]]
    assert times == {(row["task"], str(row["case"])): f"{row['opgen_us']:.1f}" for row in rows}
    assert "3 were not checked" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([CHECKOUT.parent], "no checkout of cann-bench"),
        ([CHECKOUT, "twise"], "did you mean 'twice'"),
        ([CHECKOUT, "twice:9"], "has no case '9'"),
    ],
)
def test_refusal(project, arguments, message):
    assert message in project.run(BENCHMARK, *arguments, *OPTIONS, status=2).stderr


def test_every_spec_of_the_example_plans():
    example = open_project(EXAMPLE)
    names = [entry.operator.name for entry in plan_project(example, example.archs)]
    assert sorted(names) == sorted(path.stem for path in example.specs.iterdir())
    assert f"a spec for {len(names)} of" in (EXAMPLE / "README.md").read_text()


def test_the_build_script_refuses_another_chip():
    result = subprocess.run(
        ["bash", EXAMPLE / "build.sh", "--soc=ascend310p"], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (2, "there are no kernels for 'ascend310p'\n")

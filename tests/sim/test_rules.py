"""Each rule catches a small faulty kernel, and lets its corrected twin pass. kernels/cases.h has the form."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from opgen.sim.recipes import SIM

KERNELS = Path(__file__).with_name("kernels")
_CASE = re.compile(r"(?:HOST_)?CASE\((\w+)")
_MARK = re.compile(r"// fault: ([\w-]+): (.*)")


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    line: int
    rule: str
    text: str
    soc: str
    auto_sync: str


def read_cases(path: Path) -> list[Case]:
    """A mark is about the line below it."""
    cases, names = [], []
    soc = "ascend950" if "Runs on ascend950" in path.read_text() else "ascend910b"
    auto_sync = "off" if "Runs with auto-sync off" in path.read_text() else "on"
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        names += _CASE.findall(line) if not line.startswith("#") and not line.endswith("\\") else []
        if mark := _MARK.search(line):
            cases.append(Case(names[-1], path.name, number + 1, mark[1], mark[2], soc, auto_sync))
    assert [case.name for case in cases] == names, "each case needs one mark"
    return cases


CASES = [case for path in sorted(KERNELS.glob("*_rules.asc")) for case in read_cases(path)]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@each_case
def test_the_mistake_is_reported(run_program, case):
    timeout = 1 if case.rule == "timeout" else 60
    result = run_program(
        case.source,
        case.name,
        "faulty",
        soc=case.soc,
        timeout=timeout,
        refuse_slow=1,
        auto_sync=case.auto_sync,
    )
    report = result.stderr.decode()
    assert result.returncode == 1, report
    assert f"simulator fault [{case.rule}]" in report
    assert re.search(rf"(^|from: |at: )/.*/{case.source}:{case.line}\b", report, re.MULTILINE), report
    assert case.text in re.sub(r"  source: .*", "", report)
    assert re.search(r"fix: +\w", report)


@each_case
@pytest.mark.parametrize("perturb", [0, 1], ids=["forwards", "backwards"])
def test_the_corrected_twin_passes(run_program, case, perturb):
    result = run_program(
        case.source, case.name, "fixed", soc=case.soc, perturb=perturb, auto_sync=case.auto_sync
    )
    assert (result.returncode, result.stderr, result.stdout) == (0, b"", b"finished\n")


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.auto_sync == "off"], ids=lambda case: case.name
)
def test_auto_sync_adds_what_is_missing(run_program, case):
    result = run_program(case.source, case.name, "faulty")
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize(("name", "status"), [("read_after_write", 0), ("scalar_store_before_vector", 1)])
def test_the_950_orders_only_vector_instructions_itself(run_program, name, status):
    result = run_program("sync_rules.asc", name, "faulty", soc="ascend950", auto_sync="off")
    assert result.returncode == status, result.stderr.decode()


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("register_rules.asc", "too_many_live_registers"),
        ("register_rules.asc", "loop_with_a_wide_counter"),
        ("thread_rules.asc", "buffer_beyond_dynamic_ub"),
    ],
)
def test_what_works_on_the_chip_gets_one_warning_by_default(run_program, source, name):
    result = run_program(source, name, "faulty", soc="ascend950")
    assert (result.returncode, result.stdout) == (0, b"finished\n")
    assert re.fullmatch(rf"\S+{source}:\d+: simulator warning \[[\w-]+\]: .*\n", result.stderr.decode())


def test_generated_code_gets_the_filler_only_on_request(run_program):
    assert run_program("memory_rules.asc", "filler_is_stored", "faulty").returncode == 1
    assert run_program("memory_rules.asc", "filler_is_stored", "faulty", trust_filler=1).returncode == 0


def test_every_rule_has_a_case_and_is_documented():
    rules = set(re.findall(r'Rule k\w+\{\s*"([\w-]+)"', (SIM / "runtime/report/rules.h").read_text()))
    assert rules - {case.rule for case in CASES} == {"setting"}  # that one is in test_reports.py
    manual = (KERNELS.parents[2] / "docs/simulator.md").read_text()
    assert [rule for rule in sorted(rules) if f"`{rule}`" not in manual] == []

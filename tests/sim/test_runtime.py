"""What surrounds a kernel: reports, the profile, settings, the acl calls and the platform queries."""

import json
import re
from pathlib import Path

import pytest

from opgen.chips import DEFAULT_SOC, SOCS, find_soc
from opgen.sim import process

KERNELS = Path(__file__).resolve().with_name("kernels")


@pytest.fixture
def run(run_program):
    def run_action(action, **settings):
        result = run_program("runtime.asc", action, **settings)
        return result.returncode, result.stdout.decode(), result.stderr.decode()

    return run_action


def place(name, text):
    lines = (KERNELS / name).read_text().splitlines()
    return f"{KERNELS / name}:{next(number for number, line in enumerate(lines, 1) if text in line)}"


def test_a_report_leads_from_a_header_back_to_the_launch(run):
    status, _, report = run("overrun")
    assert status == 1
    assert re.sub("0x[0-9a-f]+", "ADDRESS", report).splitlines() == [
        place("runtime_copies.h", "DataCopy(tile") + ": simulator fault [gm-bounds]: "
        "DataCopy reads bytes [4096, 6144), which is 4 past the end of the tensor",
        "  source:      AscendC::DataCopy(tile, source, count);",
        "  buffer:      the GM tensor of 6140 bytes at ADDRESS",
        "  core:        2 of 3, in kernel exponential on Ascend910B1",
        "  called from: " + place("runtime.asc", "Load(tile"),
        "  launched at: " + place("runtime.asc", "Zeros(1535)"),
        "  fix:         check this core's offset and length, and move a tail with DataCopyPad and its "
        "exact bytes",
    ]


def test_without_addr2line_a_report_still_names_the_call_and_the_launch(run, monkeypatch, tmp_path):
    run("launches")  # builds it, while there is a compiler
    monkeypatch.setenv("PATH", str(tmp_path))
    _, _, report = run("overrun")
    assert report.startswith(place("runtime_copies.h", "DataCopy(tile"))
    assert place("runtime.asc", "Zeros(1535)") in report
    assert "called from" not in report


def test_caught_faults_are_logged_and_leave_the_device_usable_on_any_thread(run, tmp_path):
    faults, profile = tmp_path / "faults", tmp_path / "profile"
    assert run("recover", faults=faults, profile=profile) == (0, "caught\n" * 4, "")
    assert sorted(re.findall(r"fault \[(.*?)\]", faults.read_text())) == ["crash"] * 2 + ["gm-bounds"] * 2
    assert profile.read_text().count('"kernel"') == 4


def test_each_process_appends_to_the_profile(run, tmp_path):
    profile = tmp_path / "profile"
    for _ in range(2):
        assert run("launches", profile=profile)[0] == 0
    launch = {
        "kernel": "exponential",
        "blocks": 3,
        "gm_read_bytes": 6144,
        "gm_write_bytes": 6144,
        "ub_bytes": 4096,
        "vector_cycles": 3 * 512 // 32,
    }
    records = [json.loads(line) for line in profile.read_text().splitlines()]
    assert records == [records[0], {"fallback_op": "aten::add"}] * 2
    assert records[0].items() >= launch.items()
    assert float(run("events")[1]) == records[0]["modelled_us"]


def test_bounds_stay_exact_past_four_gigabytes(run):
    _, output, report = run("huge")
    assert output == "1\n"
    assert f"[{5 * 2**30 - 28}, {5 * 2**30 + 4}), which is 4 past the end" in report


def test_more_blocks_than_cores_with_arguments_evaluated_once(run):
    assert run("many-blocks") == (0, "1000 1\n", "")


@pytest.mark.parametrize("soc", SOCS, ids=lambda soc: soc.model)
def test_the_platform_agrees_with_the_generator_s_own_table(run, soc):
    ub_bytes = 196352 if soc.arch.number == 2201 else 253952
    assert run("platform", running_on=soc.model)[1] == f"{soc.model} {soc.vector_cores} {ub_bytes} 16384\n"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"running_on": "Ascend950PR_9589"}, "was built for dav-2201, but Ascend950PR_9589 is dav-3510"),
        (
            {"running_on": "Ascend911"},
            "[setting]: OPGEN_SIM_SOC is 'Ascend911', which is none of Ascend910B1",
        ),
        ({"timeout": "soon"}, "[setting]: OPGEN_SIM_TIMEOUT is 'soon'"),
    ],
)
def test_a_wrong_setting_is_named(run, settings, expected):
    status, _, report = run("launches", **settings)
    assert status == 1
    assert expected in report


def test_acl_returns_a_status_for_a_bad_argument_and_faults_outside_device_memory(run):
    status, output, report = run("statuses")
    assert (status, output) == (1, "107001 200000 0 100000\n")
    assert "[gm-bounds]: aclrtMemcpy touches 8 bytes" in report


def test_printing(run):
    assert run("print")[1].splitlines() == [
        "core 0 has 1.5",
        "DumpTensor: desc=7, data_type=half, position=UB, dump_size=3",
        "[1.5, 1.5, undefined]",
    ]


def test_scalar_casts_round_as_their_mode_says(run):
    assert run("scalar-casts")[1].splitlines() == [
        "2 3 2 3 2.5",
        "-2 -3 -3 -2 -2.5",
        "2050 2050 2049 2050 2050",
        "2147483647 " * 4 + "65504",
    ]


def test_a_crash_of_the_host_code_is_named(capfd):
    assert process.run_program(["sh", "-c", "ulimit -c 0; kill -SEGV $$"], soc=find_soc(DEFAULT_SOC)) == 139
    assert "SIGSEGV in host code" in capfd.readouterr().err

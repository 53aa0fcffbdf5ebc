"""The NPU route, with a stand-in toolkit whose chip is the simulator."""

import getpass
import socket
from pathlib import Path

import pytest
from probe import simulated_cann
from toolchain.stand_in_cann import StandInCann

from opgen.errors import OpgenError
from opgen.probe import machines, running
from opgen.probe.privacy import shareable


@pytest.fixture
def install(doctor, monkeypatch, tmp_path):
    root = tmp_path / "my tools" / "cann"

    def run(model="Ascend910B3", **settings):
        simulated_cann.install(root, **settings)
        monkeypatch.setenv("ASCEND_HOME_PATH", str(root))
        monkeypatch.setenv("OPGEN_SIM_SOC", model)
        monkeypatch.setenv("OPGEN_SIM_STATUS_CODES", "1")
        monkeypatch.setenv("PLANTED_POISON", str(tmp_path / "poison"))
        monkeypatch.setenv("PLANTED_MESSAGE", "node7.example.org for alice in /data/alice/plog/run.log")
        return root

    return run


def unlike_cases(question):
    ours = question["simulator"]["answers"]
    return {case: answer for case, answer in question["chip"]["answers"].items() if answer != ours[case]}


def test_a_chip_like_the_simulator(doctor, install, tmp_path):
    root = install()
    (tmp_path / "system/driver").mkdir(parents=True)
    (tmp_path / "system/driver/version.info").write_text("Version=25.2.0\r\nInstall_Path=/opt/x\r\n")
    result = doctor(only=["max_min", "copies", "trap"])
    assert (result.status, result.unlike) == (0, {})
    assert result.report["chip"] == result.report["simulator"] == {"model": "Ascend910B3", "vector_cores": 40}
    versions = {"cann": "8.5.0", "bisheng": "15.0.5", "driver": "25.2.0"}
    assert versions.items() <= result.report["versions"].items()
    assert all(time["measured_us"] == time["modelled_us"] > 0 for time in result.report["times"])
    assert {*(root / "commands.txt").read_text().splitlines()} == {
        "--npu-arch=dav-2201 -std=c++17 -O3 -fPIC -IHERE -o HERE/probe.o -c -x asc HERE/probe.asc",
        "HERE/probe.o -o HERE/probe",
        "--version",
    }
    assert "/" not in result.text


def test_planted_differences(doctor, install):
    plants = {
        "AscendC::Max(out": "planted::MaxThatDropsNan(out",
        "AscendC::Axpy(": "planted::FusedAxpy(",
        "AscendC::Select(out, mask, a": "planted::SelectThatQuietsNan(out, mask, a",
        "AscendC::Cast(As<half>(tmp)": "planted::SaturatingCast(As<half>(tmp)",
        "opgen::Exp(": "planted::ExpThreeUlpOff(",
        "CopyRepeatParams{1, 0, 8, 0}": "CopyRepeatParams{1, 1, 8, 8}",
        "echo.Add(arguments.words[at])": "echo.Add(at < 382 ? arguments.words[at] : 0)",
        "echo.Add(layouts.of[0].runDims)": "echo.Add(layouts.of[0].colStride)",
        "CACHE_MODE_DISABLE": "CACHE_MODE_NORMAL",
        "aclrtGetLastError(ACL_RT_THREAD_LEVEL)": "0",
        "AscendC::Trap()": "",
    }
    install(plants=plants)
    result = doctor()
    found = {
        name: unlike_cases(result.questions[name])
        for name in result.unlike
        if result.unlike[name] == "differs"
    }
    assert {*result.unlike.values()} == {"differs"}, result.printed
    assert found.pop("select_bits")["Select(1 > 0, 0x7F800001, 0x00000001)"] == "0x7FC00000"
    assert found.pop("saturation").items() >= {"float16(inf)": "65504", "float16(nan)": "0"}.items()
    assert found.pop("copy_within_veccalc")["Copy of the first block at 11"] == "11"
    assert found == {
        "max_min": {
            "Max(nan, 1)": "1",
            "Max(1, nan)": "1",
            "Max(0xFFC00000, -inf)": "-inf",
            "Max(inf, nan)": "inf",
        },
        "fused_rounding": {"Axpy: 1.0002441 * 1.0002441 + -1.0004883": "5.9604645e-08"},
        "accuracy": {"Exp(0.5..2)": "3 ulp off", "Exp(-87..88)": "3 ulp off"},
        "argument_fields": {"of[0].runDims": "0x2"},
        "arguments_2048": {"2048 bytes": "wrong from byte 1536"},
        "arguments_4096": {"4096 bytes": "wrong from byte 1536"},
        "l2_hint_gain": {"an add of 384 MiB with the hint is": "no faster"},
        "refused_launch": {"a launch of 0 blocks sets it": "no"},
        "trap": {"the next synchronisation": "succeeds"},
        "after_trap": {"the message names the kernel": "no", "a store after Trap() arrives": "yes"},
    }
    assert result.status == 1 and "max_min" in result.error and "fused_rounding" not in result.error
    assert "Max(nan, 1): 1 on the chip, nan on the simulator" in result.printed
    assert all(result.questions[name]["matters"] in result.printed for name in result.unlike)


def test_an_allowed_ulp_and_a_harmless_difference_succeed(doctor, install, monkeypatch):
    install("Ascend950PR_9579", version="9.0.0", plants={"CMPMODE::NE": "CMPMODE::LT"})
    monkeypatch.setenv("OPGEN_SIM_PERTURB", "1")
    result = doctor(only=["accuracy", "not_equal"])
    assert (result.status, result.unlike, result.report["arch"]) == (0, {"not_equal": "differs"}, "dav-3510")
    accuracy = result.questions["accuracy"]
    assert [max(accuracy[side]["figures"].values()) for side in ("chip", "simulator")] == [1, 0]


def test_a_refusal_a_crash_a_hang_and_a_lost_launch_cost_no_other_answer(
    doctor, install, monkeypatch, tmp_path
):
    plants = {
        "AscendC::Max(out, a, b, kLanes)": "planted::Crash()",
        "Launch(session, 1, mark, 1)": "planted::Hang()",
        "fields_kernel<<<1,": "fields_kernel<<<0,",
    }
    install(plants=plants, refuses=["CopyRepeatParams"])
    monkeypatch.setattr(running, "PROBE_SECONDS", 5)
    monkeypatch.setattr(getpass, "getuser", lambda: "alice")
    monkeypatch.setattr(socket, "gethostname", lambda: "node7.example.org")
    result = doctor(only=["max_min", "copy_within_veccalc", "integers", "argument_fields", "trap"])
    assert {name: result.questions[name]["chip"]["failure"] for name in result.unlike} == {
        "max_min": "crashed (Aborted)",
        "copy_within_veccalc": "does not compile",
        "argument_fields": "wrote nothing",
        "trap": "did not end within 5 s",
        "after_trap": "did not end within 5 s",
    }
    assert result.status == 1 and result.questions["integers"]["verdict"] == "same"
    assert result.questions["max_min"]["chip"]["message"] == "error on <host> for <user> in <path>"
    assert "probe.asc:7:1: error: CopyRepeatParams is not allowed" in result.printed
    assert not [word for word in ("/", "alice", "node7", "my tools", tmp_path.name) if word in result.text]


def test_a_device_that_stays_broken_is_left_alone(doctor, install):
    install(
        plants={
            "AscendC::Axpy(": "planted::Poison(), AscendC::Axpy(",
            "aclrtSetDevice(0)": "planted::SetDevice(0)",
        }
    )
    result = doctor(only=["fused_rounding", "accuracy"])
    assert (result.status, result.unlike) == (1, {"fused_rounding": "failed", "accuracy": "not run"})
    assert "the device no longer works after fused_rounding" in result.printed


def test_after_the_control_is_refused_no_other_is_compiled_alone(doctor, install):
    root = install(refuses=["kernel_operator.h"])
    result = doctor(only=["fused_rounding", "accuracy"])
    assert result.unlike == {"control": "failed", "fused_rounding": "not run", "accuracy": "not run"}
    assert (root / "commands.txt").read_text().count("probe.asc") == 2


@pytest.mark.parametrize("problem", [OpgenError("no C++ compiler"), KeyboardInterrupt()])
def test_the_chips_answers_outlive_the_simulator(doctor, install, monkeypatch, problem):
    def fail(*arguments):
        raise problem

    install()
    monkeypatch.setattr(machines.Simulator, "build", fail)
    result = doctor(only=["control"])
    assert (result.status, result.unlike) == (1, {"control": "not compared"})
    assert result.questions["control"]["chip"]["answers"]["Adds(1.5, 0)"] == "0x3FC00000"


def test_without_cann(doctor):
    result = doctor()
    assert (result.status, result.report) == (1, None)
    assert "no chip was probed, because CANN is not installed" in result.error


def test_without_a_driver(doctor, monkeypatch, tmp_path):
    monkeypatch.setenv("ASCEND_HOME_PATH", str(StandInCann(tmp_path / "cann").root))
    result = doctor()
    assert (result.status, result.report) == (1, None)
    assert "CANN finds no NPU" in result.error and "libascendcl.so" in result.error


def test_a_cann_too_old_for_the_chip(doctor, install):
    install("Ascend950PR_9589")
    assert "ascend950 needs CANN 9.0 or later" in doctor().error


def test_the_simulator_takes_the_most_alike_model():
    assert machines.most_alike("Ascend910B4", 40).model == "Ascend910B4"
    assert machines.most_alike("Ascend910B2C", 48).model == "Ascend910B1"
    assert machines.most_alike("Ascend950DT_9595", 72).model == "Ascend950PR_9599"
    for model in ("Ascend910B", "Ascend310P3"):
        with pytest.raises(OpgenError, match=f"the chip is an {model}, and opgen has kernels only for"):
            machines.most_alike(model, 8)


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("In file included from /opt/a b/cann/include/x.h:3:", "In file included from x.h:3:"),
        ("ld: ../secret/lib/libz.so: not found -L/mnt/team", "ld: libz.so: not found <path>"),
        ("[FILE:/work/team/api.cc][LINE:9] dump=/srv/team/1", "[FILE:api.cc][LINE:9] dump=<path>"),
        ("cannot open \u2018/srv/team/x.h\u2019", "cannot open <path>"),
        ("\x1b[1mserver 10.1.2.3, ALICE@node7, alice_dump", "server <address>, <user>@<host>, <user>_dump"),
        ("noise\n" * 50 + "error: the cause", "error: the cause"),
    ],
)
def test_messages_lose_paths_and_names(monkeypatch, message, kept):
    monkeypatch.setattr(getpass, "getuser", lambda: "alice")
    monkeypatch.setattr(socket, "gethostname", lambda: "node7.example.org")
    assert shareable(message, [Path("/opt/a b/cann")]) == kept

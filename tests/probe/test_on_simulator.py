"""The probes on the simulator alone. What it should answer is from IEEE 754 and the vendor's pages."""

import json
import shutil
import subprocess

import pytest
from support.warnings import GCC
from toolchain.device_code import device_code_problems

from opgen.chips import DAV_2201, DAV_3510
from opgen.probe.programs import SOURCE, all_probes, program_files
from opgen.sim.recipes import INCLUDE
from opgen.sim.source_copies import copy_of

EVERYWHERE = {
    "control": {"Adds(0x7F800001, 0)": "0x7F800001"},
    "max_min": {"Max(1, nan)": "nan", "Max(-0, 0)": "0", "Min(0, -0)": "-0", "Maxs(-2, 0)": "0"},
    "reductions": {
        "WholeReduceMax([1, 2, 3, inf, -inf, 5, 6, nan])": "nan",
        "BlockReduceSum([16777216, 0, 1, 1, 1, 1, 1, 1])": "16777222",  # one by one, each 1 would be lost
    },
    "compare": {"nan == nan": "0", "0 == -0": "1", "-1e-45 < 0": "1"},
    "select_bits": {"Select(1 > 0, 0x7F800001, 0x00000001)": "0x7F800001"},
    "ub_budget": {"3, kept at the top of UB": "3"},
    "kept_count": {"The zeros among 64 lanes": "48"},
    "copy_within_veccalc": {"Copy at 11": "11", "Copy of the first block at 11": "3"},
    "saturation": {"float16(65519)": "65504", "float16(65520)": "inf", "bfloat16(257)": "256"},
    "cast_to_integer": {"rint(nan)": "0", "rint(2.5)": "2", "trunc(3e+09)": "2147483647"},
    "whole_numbers": {"rint(8388607.5)": "8388608", "floor(-1.5)": "-2"},
    "integers": {"2147483647 + 1": "-2147483648", "65537 * 65537": "131073"},
    "separate_rounding": {"1.0002441 * 1.0002441 + -1.0004883": "0"},
    "subnormal_arithmetic": {"1e-20 * 1e-20": "1e-40"},
    "subnormal_functions": {"Exp(-100)": "within 1 ulp", "Div(1e-40, 4)": "within 1 ulp"},
    "special_values": {"Div(1, -0)": "-inf", "Ln(-1)": "nan", "Exp(0)": "1"},
    "accuracy": {"Exp(-87..88)": "within 1 ulp"},
    "argument_fields": {"of[0].runDims": "0x5", "of[1].isKept": "0x0", "of[0].operand.word": "0xbeef"},
    "arguments_4096": {"4096 bytes": "all arrive"},
    "copies": {"the last 16 KiB": "0x3c3c"},
    "l2_hint_values": {"the last 16 KiB of the sum": "0x425e"},  # 1.05859375 + 2.125
    "l2_hint_gain": {"an add of 384 MiB with the hint is": "faster"},
    "refused_launch": {"a good launch sets it": "no", "a launch of 0 blocks sets it": "yes"},
    "trap": {"the next synchronisation": "fails"},
    "after_trap": {"the message names the kernel": "yes", "a store after Trap() arrives": "no"},
}
FUSED = "Axpy: 1.0002441 * 1.0002441 + -1.0004883"
BY_CHIP = {
    "ascend910b": {"fused_rounding": {FUSED: "0"}, "not_equal": {"nan != 1": "0"}},
    "ascend950": {
        "fused_rounding": {FUSED: "5.9604645e-08"},
        "not_equal": {"nan != 1": "1"},
        "default_saturation/simt": {"float16(inf)": "65504"},
        "trap/simt": {"the next synchronisation": "fails"},
    },
}


@pytest.mark.parametrize("soc", BY_CHIP)
def test_every_question_is_answered(doctor, monkeypatch, soc):
    monkeypatch.setenv("OPGEN_SIM_PERTURB", "1")  # which would move Exp(0)
    result = doctor("--target", "sim", "--soc", soc)
    assert result.status == 0, result.printed
    answers = {name: question["simulator"]["answers"] for name, question in result.questions.items()}
    for name, expected in (EVERYWHERE | BY_CHIP[soc]).items():
        assert {case: answers[name][case] for case in expected} == expected
    # The generator counts on the same results in every style.
    styled = [name for name in answers if "/" in name and not result.questions[name]["harmless"]]
    assert bool(styled) == (soc == "ascend950")
    for name in styled:
        in_vectors = answers[name.partition("/")[0]]
        assert answers[name].keys() & in_vectors.keys()
        assert answers[name] == {case: in_vectors.get(case, answer) for case, answer in answers[name].items()}

    assert result.report["chip"] is None
    assert "No chip ran" in result.report["note"] and "No chip ran" in result.printed
    assert {(q["verdict"], q["chip"]) for q in result.questions.values()} == {("not compared", None)}
    assert all(time["measured_us"] is None and time["modelled_us"] > 0 for time in result.report["times"])
    assert "measured" not in result.printed


def test_json_and_a_named_report(doctor, tmp_path):
    result = doctor("--target", "sim", "--json", "--report", "mine.json", only=["control"])
    assert json.loads(result.printed) == json.loads((tmp_path / "mine.json").read_text())
    assert result.report is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--soc", "ascend950"], "--soc goes with --target sim"),
        (["--target", "sim", "--soc", "ascend310p"], "unsupported SoC"),
        (["--target", "sim", "--report", "nowhere/report.json"], "there is no folder nowhere"),
    ],
)
def test_bad_options(doctor, options, message):
    result = doctor(*options)
    assert (result.status, result.report) == (2, None) and message in result.error


def written_programs(arch, folder):
    probes = all_probes(arch)
    for template in dict.fromkeys(probe.template for probe in probes):
        files = program_files([probe for probe in probes if probe.template == template], arch)
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text)
        yield folder / SOURCE


def test_sources_are_free_of_warnings(tmp_path):
    strict = ["-std=c++17", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-fsyntax-only", "-D__NPU_ARCH__=3510"]
    for source in written_programs(DAV_3510, tmp_path):
        source.write_bytes(copy_of(source, source.read_bytes()))
        command = [
            GCC,
            *strict,
            "-isystem",
            INCLUDE,
            "-I",
            tmp_path,
            "-x",
            "c++",
            source,
        ]
        assert subprocess.run(command, capture_output=True, text=True).stderr == ""


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang++")
def test_device_code_keeps_the_compilers_rules(tmp_path):
    for source in written_programs(DAV_2201, tmp_path):
        assert device_code_problems([source], 2201, [tmp_path]) == []

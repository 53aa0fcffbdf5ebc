"""Faults planted in generated C++, each of which `opgen test` must catch. --exhaustive plants them all."""

import re
from dataclasses import dataclass, field

import pytest
from support.specs import spec

from opgen.chips import find_soc
from opgen.verify.suite import run_cases

ONE, TWO = "(Tensor x) -> Tensor", "(Tensor x, Tensor y) -> Tensor"
KERNEL, BACKWARD = "dav-2201/{}.asc", "dav-2201/{}_backward.asc"
GENERAL = "dav-2201/{}_general.asc"
HOST = "{}_torch.cpp"
# What follows it is the gradient's half of the host file.
IN_BACKWARD = r"(?s)(::backward \{.*?)"
SCALING = r"AscendC::Muls\((\w+, \w+), (\S+), count\);"


def _zeros_after(count):
    """The tail is written, or the simulator would find the fault before any comparison."""
    return rf"AscendC::Muls(\1, 0.0f, count); opgen::VectorBarrier(); AscendC::Muls(\1, \2, {count});"


@dataclass(frozen=True)
class Fault:
    formula: str
    file: str
    pattern: str
    replacement: str
    signature: str = ONE
    dtype: str = "float32"
    keys: dict = field(default_factory=dict)

    @property
    def is_in_gradient(self):
        return self.file == BACKWARD or self.pattern.startswith(IN_BACKWARD)


FAULTS = {
    # Small terms and signs
    "zeros_for_small": Fault("1e-6 * (x > 0)", KERNEL, "1e-06f", "0.0f"),
    "sign_of_small": Fault("1e-6 * x", KERNEL, "1e-06f", "-1e-06f", dtype="bfloat16"),
    "sign_of_tiny": Fault("1e-30 * tanh(x)", KERNEL, "1e-30f", "-1e-30f"),
    "fast_zeros": Fault("1e-6 * sin(x)", KERNEL, "1e-06f", "0.0f", keys={"precision": "fast"}),
    "small_term": Fault("x + 1e-7 * y", KERNEL, "1e-07f", "0.0f", TWO),
    "small_offset": Fault("x * x + 1e-9", KERNEL, "1e-09f", "0.0f", dtype="bfloat16"),
    "no_epsilon": Fault("x / sqrt(sum(x * x, -1, True) + 1e-12)", KERNEL, "1e-12f", "1e-13f"),
    "swapped_difference": Fault("(x - y) * 1e-8", KERNEL, "xLocal, yLocal", "yLocal, xLocal", TWO),
    "least_for_most": Fault("maximum(x, y) * 1e-9", KERNEL, "::Max", "::Min", TWO),
    "early_underflow": Fault("exp(clamp(x, -80, 0))", KERNEL, r"-80\.0f", "-20.0f"),
    # Rounding modes
    "ties_away": Fault("round(x)", KERNEL, "CAST_RINT", "CAST_ROUND"),
    "floor_truncates": Fault("floor(x)", KERNEL, "CAST_FLOOR", "CAST_TRUNC", dtype="float16"),
    "cast_rounds": Fault("x.int()", KERNEL, "CAST_TRUNC", "CAST_RINT"),
    "quantiser_floors": Fault(
        "round(x / amax(abs(x), -1, True) * 127).to(torch.int8)", KERNEL, "CAST_RINT", "CAST_FLOOR"
    ),
    # Tails
    "last_element": Fault("x * 3", KERNEL, SCALING, _zeros_after("count % 64 == 1 ? count - 1 : count")),
    "last_block": Fault("x * 3e-7", KERNEL, SCALING, _zeros_after("count > 64 ? count / 8 * 8 : count")),
    "last_row": Fault(
        "sum(x, -1) * 3e-7",
        KERNEL,
        "07f, rows",
        "07f, rows > 8 ? rows - 1 : rows",
    ),
    # Kernels that only some calls take
    "long_rows": Fault("sum(x, -1) * 1.5", GENERAL, r"1\.5f", "1.501f"),
    "broadcast": Fault("x * 1.5 + y", GENERAL, r"1\.5f", "1.501f", TWO),
    "short_rows": Fault("sum(x, -1) * 1.5", KERNEL, r"1\.5f", "1.501f"),
    # Integers
    "integer_off_by_one": Fault("x * 3 + 77", KERNEL, ", 77,", ", 76,", dtype="int32"),
    "integer_bound": Fault("maximum(x, y)", KERNEL, "::Max", "::Min", TWO, "int32"),
    # Views
    "no_permutation": Fault(
        "x.permute(0, 2, 1).flatten() * 2", HOST, r"Sym\(2\), opgen::Sym\(1\)", "Sym(1), opgen::Sym(2)"
    ),
    "inverse_permutation": Fault(
        "x.permute(1, 2, 0).flatten() * 2",
        HOST,
        r"Sym\(1\), opgen::Sym\(2\), opgen::Sym\(0\)",
        "Sym(2), opgen::Sym(0), opgen::Sym(1)",
    ),
    "heads_unmerged": Fault(
        "x.permute(0, 2, 1, 3).flatten() * 2", HOST, r"Sym\(2\), opgen::Sym\(1\)", "Sym(1), opgen::Sym(2)"
    ),
    # Gradients
    "gradient_sign": Fault("x * 1e-6", BACKWARD, "1e-06f", "-1e-06f"),
    "gradient_zeros": Fault("x * 1e-6", BACKWARD, "1e-06f", "0.0f", dtype="bfloat16"),
    "gradient_small_term": Fault("x * x + 1e-6 * x", BACKWARD, "1e-06f", "0.0f"),
    "gradient_digit": Fault("x * 1.5", BACKWARD, r"1\.5f", "1.50001f"),
    "gradient_tail": Fault("x * 3", BACKWARD, SCALING, _zeros_after("count > 64 ? count - 1 : count")),
    "gradient_of_ties": Fault("maximum(x, y)", BACKWARD, r"0\.5f", "1.0f", TWO),
    "gradient_at_kink": Fault("relu(x)", BACKWARD, "CMPMODE::LE", "CMPMODE::LT"),
    "gradient_operand": Fault("x * y * 1e-7", BACKWARD, r"(Mul\(.*)yLocal", r"\1xLocal", TWO),
    "gradient_epsilon": Fault("x * rsqrt(mean(x * x, -1, True) + 1e-6)", BACKWARD, "1e-06f", "1e-05f"),
    "gradient_unpermuted": Fault(
        "x.permute(0, 2, 1).flatten()",
        HOST,
        IN_BACKWARD + r"Sym\(2\), opgen::Sym\(1\)",
        r"\1Sym(1), opgen::Sym(2)",
    ),
    "gradient_untransposed": Fault(
        "x.t().flatten()", HOST, IN_BACKWARD + r"(Transpose\([^;]*)-1\)", r"\1\g<2>0)"
    ),
    "gradient_of_heads": Fault(
        "x.permute(0, 2, 1, 3).flatten()",
        HOST,
        IN_BACKWARD + r"Sym\(2\), opgen::Sym\(1\)",
        r"\1Sym(1), opgen::Sym(2)",
    ),
}
QUICK = ("zeros_for_small", "ties_away", "last_block", "gradient_sign", "gradient_untransposed", "short_rows")


def _specs(names):
    return [
        spec(
            name + f.signature,
            f.formula,
            [f.dtype],
            backward="auto" if f.is_in_gradient else "none",
            **f.keys,
        )
        for name, f in FAULTS.items()
        if name in names
    ]


def plant(files, names):
    for name in names:
        path = f"csrc/{name}/{FAULTS[name].file.format(name)}"
        code = re.sub("(?m)^//.*", "", files[path])
        files[path], count = re.subn(FAULTS[name].pattern, FAULTS[name].replacement, code)
        assert count, f"{name} has nothing to replace:\n{files[path]}"
    return files


@pytest.fixture(scope="module")
def faulty(build_package, exhaustive):
    names = FAULTS if exhaustive else QUICK
    return build_package("planted_ops", _specs(names), lambda files: plant(files, names))


def test_a_missing_barrier_is_a_fault_by_default(build_package):
    def edit(files):
        path = "csrc/hasty/dav-2201/hasty.asc"
        return files | {path: files[path].replace("AscendC::PipeBarrier<PIPE_V>();", "")}

    hasty = build_package(
        "hasty_ops", [spec("hasty" + ONE, "exp(x) + 1", ["float32"], backward="none")], edit
    )
    assert "[missing-sync]" in hasty.run_cases("hasty").failures[0]


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_caught(faulty, name):
    if name not in faulty.planned:
        pytest.skip("needs --exhaustive")
    outcome = run_cases(faulty.planned[name], "planted_ops", find_soc("ascend910b"), stop_at_failure=True)
    (failure,) = outcome.failures
    assert "is wrong in" in failure
    assert ("the gradient of" in failure) == FAULTS[name].is_in_gradient


def test_without_their_faults_they_pass(build_package, exhaustive):
    if not exhaustive:
        pytest.skip("needs --exhaustive")
    sound = build_package("unplanted_ops", _specs(FAULTS))
    assert {name: found for name in FAULTS if (found := sound.run_cases(name).failures)} == {}

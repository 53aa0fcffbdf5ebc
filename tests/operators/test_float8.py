"""The 8-bit floats and view(dtype) in kernels, bit for bit."""

import pytest
import torch
from styles.sample import CONVERTS
from support import float8
from support.specs import spec

FLOAT8S = ["float8_e4m3fn", "float8_e5m2"]
SPECS = [CONVERTS]
FURTHER = [
    spec(
        "store_keys(Tensor key, Tensor(a!) cache, Tensor slots, float scale=1.0) -> ()",
        "live = slots >= 0\ncache[slots[live]] = (key[live] / scale).to(cache.dtype)",
        ["bfloat16"],
        arg_dtypes={"cache": ["float8_e4m3fn", "bfloat16"], "slots": ["int64"]},
        shapes={"key": ["T", "D"], "cache": ["S", "D"], "slots": ["T"]},
    ),
    spec(
        "dequantised_rows(Tensor table, Tensor rows, Tensor scale) -> Tensor",
        "table[rows].to(scale.dtype) * scale",
        ["float16"],
        arg_dtypes={"table": FLOAT8S, "rows": ["int32"]},
        shapes={"table": ["V", "D"], "rows": ["T"], "scale": ["D"]},
    ),
    spec(
        "moved(Tensor x, Tensor y) -> Tensor",
        "torch.cat([x.transpose(0, 1), torch.zeros_like(y), y], -1)",
        [*FLOAT8S, "float16"],
        shapes={"x": ["A", "B"], "y": ["B", "A"]},
    ),
    spec("quantised(Tensor x) -> Tensor", "(x * 3).to(torch.float8_e5m2)", ["float16"], variants=["out"]),
    spec(
        "round_through(Tensor x) -> Tensor",
        "x.to(torch.float8_e4m3fn).to(x.dtype)",
        ["bfloat16"],
        backward={"x": "grad"},
        test={"surrogate_gradients": ["x"]},
    ),
    spec("padded(Tensor x) -> Tensor", "F.pad(x, (1, 2), value=-1.5)", FLOAT8S[:1]),
    spec(
        "steps(SymInt n, *, ScalarType? dtype=None, Device? device=None) -> Tensor",
        "index(0) / 8",
        ["float32", "float8_e4m3fn"],
        shape=["n"],
    ),
    spec(
        "scaled(Tensor w, Tensor scale) -> Tensor",
        "w.float() * scale",
        ["float32"],
        arg_dtypes={"w": FLOAT8S[:1]},
    ),
    spec("next_up(Tensor x) -> Tensor", "(x.view(torch.int16) + 1).view(x.dtype)", ["float16", "bfloat16"]),
    spec("as_bytes(Tensor x) -> Tensor", "x.view(torch.uint8)", ["float32", "int64", "float8_e5m2"]),
    spec("as_floats(Tensor x) -> Tensor", "x.view(torch.float32) * 2", ["int8", "bfloat16", "int32"]),
]


@pytest.fixture(scope="module")
def package(build_package, exhaustive):
    return build_package("float8_ops", SPECS + FURTHER * exhaustive)


def test_every_case_of_opgen_test(package):
    for name in package.planned:
        outcome = package.run_cases(name)
        assert outcome.failures == [] and outcome.passed > 10, name


def test_conversions_have_pytorchs_bits(package):
    float8.assert_converts_exactly(package.ops.converts)


def test_a_float8_argument_has_no_gradient(package):
    if "scaled" not in package.planned:
        pytest.skip("needs --exhaustive")
    w = torch.ones(4).to(torch.float8_e4m3fn).npu().requires_grad_()
    with pytest.raises(RuntimeError, match="the derivative of float8 is not implemented"):
        package.ops.scaled(w, torch.ones(4, device="npu")).sum().backward()


def test_the_codes_are_not_taken_for_bytes(package):
    x = torch.ones(4, device="npu")
    with pytest.raises(RuntimeError, match="'codes' has dtype uint8; supported: float8_e4m3fn, float8_e5m2"):
        package.ops.converts(x, x.byte())

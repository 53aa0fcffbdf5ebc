"""`opgen test` must catch what goes wrong in reductions, and must find its way around users' formulas."""

import pytest
from support.specs import plan, spec

from opgen.chips import find_soc
from opgen.verify.suite import run_cases

WHOLE_CHUNKS = "(arange(H) < H // 4096 * 4096) | (H < 4096)"
PADDING = "-H % 8"
SCALED = "x / amax(abs(x), -1, True) * 127"
# For each operator: the formula that it is judged by, and the one that its kernel computes.
FAULTS = {
    "padded_amax": ("amax(x, -1)", f"amax(x, -1) if {PADDING} == 0 else amax(x, -1).clamp(min=0)"),
    "padded_softmax": (
        "softmax(x, -1)",
        f"m = amax(x, -1, True)\ne = exp(x - m)\nreturn e / (sum(e, -1, True) + ({PADDING}) * exp(-m))",
    ),
    "dropped_chunk": ("sum(x, -1)", f"sum(where({WHOLE_CHUNKS}, x, 0), -1)"),
    "dropped_last": ("softmax(x, -1)", "softmax(where(arange(H) < 151935, x, -math.inf), -1)"),
    "one_pass": ("var(x, -1, correction=0)", "mean(x * x, -1) - mean(x, -1) ** 2"),
    "no_shift": ("logsumexp(x, -1)", "log(sum(exp(x), -1))"),
    "halved_terms": ("sum(x, -1)", "sum(x.half().float(), -1)"),
    "drift": ("sum(x, -1)", "sum(x, -1) * (1.000005 if H > 10000 else 1.0)"),
    "last_tie": ("argmax(x, -1)", "amax(where(x == amax(x, -1, True), arange(H), 0), -1)"),
    "lost_nan": ("amax(x, -1)", "amax(where(isnan(x), -math.inf, x), -1)"),
    "early_tie": (f"round({SCALED}).int()", f"floor({SCALED} + 0.501).int()"),
    "lost_carry": ("cumsum(x, -1)", "cumsum(where(arange(H) == 100000, 0, x), -1)"),
    "scan_drift": ("cumsum(x, -1)", "cumsum(x, -1) * (1 + arange(H) * 5e-11)"),
    "unshifted_scan": ("logcumsumexp(x, -1)", "log(cumsum(exp(x), -1))"),
    "still_mean": ("x - mean(x, -1, True)", "x - mean(x, -1, True).detach()"),
}
UNDECLARED = {
    "grouped": (
        "(Tensor x, int group=32) -> (Tensor, Tensor)",
        "g = x.unflatten(-1, (-1, group))\ns = g.abs().amax(-1, keepdim=True) / 127\n"
        "return (g / s).round().to(torch.int8).flatten(-2), s.squeeze(-1)",
        {},
    ),
    "normed": ("(Tensor x, int[] sizes, Tensor w, Tensor b) -> Tensor", "F.layer_norm(x, sizes, w, b)", {}),
    "looked_up": ("(Tensor t, Tensor i, Tensor p) -> Tensor", "t[i] + p", {"arg_dtypes": {"i": ["int32"]}}),
    "ramp": (
        "(SymInt n, float slope, *, ScalarType? dtype=None, Device? device=None) -> Tensor",
        "slope * index(0)",
        {"shape": ["n"], "checks": ["n >= 0"]},
    ),
    "biased": ("(Tensor x, Tensor b) -> Tensor", "x + b", {"shapes": {"x": ["...", "H"], "b": ["H"]}}),
}


def _spec(name, formula):
    backward = "auto" if name == "still_mean" else "none"
    return spec(
        f"{name}(Tensor x) -> Tensor", formula, ["float32"], shapes={"x": ["...", "H"]}, backward=backward
    )


@pytest.fixture(scope="module")
def built(build_package):
    texts = [_spec(name, wrong) for name, (_, wrong) in FAULTS.items()]
    texts += [
        spec(name + rest, formula, ["float32"], **keys) for name, (rest, formula, keys) in UNDECLARED.items()
    ]
    texts.append(
        spec("never(Tensor x) -> Tensor", "sum(x, -1)", ["float32"], checks=["x.dim() > 9"], backward="none")
    )
    return build_package("faulty_row_ops", texts)


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_caught(built, name):
    (right,) = plan(_spec(name, FAULTS[name][0]))
    (failure,) = run_cases(right, "faulty_row_ops", find_soc("ascend910b"), stop_at_failure=True).failures
    assert "is wrong in" in failure


@pytest.mark.parametrize("name", UNDECLARED)
def test_shapes_are_found(built, name):
    outcome = built.run_cases(name)
    assert outcome.failures == []
    assert outcome.passed > max(30, 2 * (outcome.raised + outcome.unanswered))


def test_finding_no_call_is_a_failure(built):
    assert "nothing was compared" in built.run_cases("never").failures[0]

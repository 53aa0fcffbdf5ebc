"""Each limit holds at its stated value, and what would grow without end meets one."""

import pytest
from support.specs import errors, plan, spec

ONE = "op(Tensor x) -> Tensor"
PLAIN = spec(ONE, "x", ["float32"], backward="none")


def formula(compute):
    return spec(ONE, compute, ["float32"], backward="none")


def arguments(count):
    return spec(f"op(Tensor x, {', '.join(f'int k{n}' for n in range(count - 1))}) -> Tensor", "x")


@pytest.mark.parametrize(
    ("text", "most", "message"),
    [
        (lambda n: f"{PLAIN}variants: {'[' * (n - 1)}{']' * (n - 1)}", 32, "deeper than the limit of 32"),
        (lambda n: f"{PLAIN}variants: [{'out,' * (n - 12)}]", 5000, "limit of 5000 values"),
        (lambda n: f"{PLAIN}checks: [{'1 > 0,' * n}]", 256, "limit of 256 items"),
        (lambda n: f"{PLAIN}shapes: {{x: [{'1,' * n}]}}", 64, "limit of 64 items"),
        (arguments, 64, "limit of 64 arguments"),
        (lambda n: spec(f"op(Tensor x) -> ({'Tensor,' * n})", "x," * n, backward="none"), 16, "16 results"),
        (lambda n: formula(f"t = ({'1,' * n})\nx"), 1000, "limit of 1000 items"),
        (lambda n: formula("+" * (n - 4) + "x"), 1000, "deeper than the limit of 1000"),
        (lambda n: formula("(" * n + "x" + ")" * n), 200, "deeper than the limit of 200 brackets"),
        (lambda n: formula("h = x\n" + "h = h.amax(0)\n" * n + "x"), 128, "limit of 128 reductions"),
    ],
)
def test_at_the_limit_and_past_it(text, most, message):
    assert len(plan(text(most))) == 1
    assert message in errors(text(most + 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            PLAIN + "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            "values",
        ),
        (f"{PLAIN}checks: [&a {'1+' * 20_000}1, *a, *a, *a]", "131072 characters"),
        (f"{PLAIN}checks: &a [*a]", "inside its own anchor"),
        (f"{PLAIN}checks: {'[' * 60_000}", "limit of 32"),
        (f"{PLAIN}checks:\n{'- ' * 30_000}", "limit of 32"),
        (spec(f"op(Tensor x, float k={'1' * 60_000}z) -> Tensor", "x"), "not a default value"),
        (formula("t = (1, 1)\n" + "t = t + t\n" * 60 + "x.view(t)"), "1000 items"),
        (formula("t = (1, 1)\n" + "t = (t, t)\n" * 60 + "x.view(t)"), "1000 items"),
        (formula("t = (1, 1)\n" + "t = [*t, *t]\n" * 60 + "x.view(t)"), "1000 items"),
        (formula("x = x[1:] + x[:-1]\n" * 60 + "x"), "views of views"),
        (formula("x = stack((x, x))\n" * 60 + "x"), "views of views"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_what_would_never_end_is_refused(text, message):
    assert message in errors(text)


def test_a_flood_of_faults_is_cut_short():
    lines = errors(spec(ONE, "x", [f"float{n}x" for n in range(60)])).split("\n")
    assert lines[150:] == ["op_specs/op.yaml: and 10 more"]

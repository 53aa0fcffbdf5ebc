"""How formulas over lists of tensors, or with a counted loop, are split, and what they cannot hold."""

import pytest
from support.specs import errors, plan, render, spec

from opgen.export.limits import needs_torch_package

LISTS = "op(Tensor[] x, Tensor[] y, int n) -> Tensor[]"
TOTAL = "op(Tensor[] x, int n) -> Tensor"
LOOP = "op(Tensor x, int n) -> Tensor"
COPIES = "[a + 1 for a in x]"

SPLIT = [
    (LISTS, "[a * b + n for a, b in zip(x, y)]", "ForEach"),
    (LISTS, "out, k = [], 2\nfor a in x:\n  out.append(a * k / len(y))\nreturn out", "ForEach"),
    (TOTAL, "sum(a.sum() for a in x) * n", "ForEach Stack Run"),
    (TOTAL, "t = 0\nfor a in x:\n  t += a.amax()\nreturn t", "ForEach Stack Run"),
    (LOOP, "y = x * 2\nfor _ in range(n):\n  y = y * x\nreturn y + 1", "Run Repeat Run"),
]
# The schema, the formula, other keys, and words of the message.
REFUSED = [
    (LISTS, "[x[0]]", {}, "this is not"),
    (TOTAL, "x[0]", {}, "this use of the list 'x'"),
    (LISTS, "[a + 1 for a in x if a.dim()]", {}, "no 'if'"),
    (LISTS, "x", {}, "must be a new one"),
    (TOTAL, "t = 1\nfor a in x:\n  t = t * a\nreturn t", {}, "from one item of the lists to the next"),
    (LISTS, "[torch.rand_like(a) for a in x]", {}, "cannot draw random numbers"),
    (LOOP, "for _ in range(n):\n  x = x + torch.rand_like(x)\nreturn x", {}, "cannot draw random numbers"),
    (LISTS, COPIES, {"variants": ["out"]}, "cannot have this 'variants'"),
    (LISTS, COPIES, {"custom": {"body": "body.h"}}, "custom"),
    ("op(Tensor?[] x) -> Tensor[]", COPIES, {}, "can be optional"),
]


@pytest.mark.parametrize(("schema", "formula", "steps"), SPLIT)
def test_the_steps_of_a_formula(schema, formula, steps):
    (planned,) = plan(spec(schema, formula, ["float32"], backward="none"))
    assert [type(step).__name__ for step in planned.operator.composite.steps] == steps.split()
    assert "in steps" in needs_torch_package(planned.operator)


@pytest.mark.parametrize(("schema", "formula", "keys", "words"), REFUSED)
def test_what_is_refused(schema, formula, keys, words):
    message = errors(spec(schema, formula, ["float32"], **keys))
    assert message.startswith("op_specs/op.yaml:") and words in message


def test_the_files_are_plain_and_only_for_projects_that_need_them():
    texts = [
        spec(schema.replace("op", f"op{at}"), text, ["float32"]) for at, (schema, text, _) in enumerate(SPLIT)
    ]
    files = render(*texts[2:5:2])
    lines = (line for path, text in files.items() if path.startswith("csrc/") for line in text.splitlines())
    assert [line for line in lines if len(line) > 120] == []
    others = render(spec(LOOP, "x.sum(-1) * n", ["float32"]))
    assert [path for path in others if any(word in path for word in ("/list_", "/plane", "composite"))] == []

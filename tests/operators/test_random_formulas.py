"""Seeded random formulas, each run through the shapes, layouts and dtypes of `opgen test`."""

import random

import pytest
from support.specs import FLOATS, INTEGERS, spec

FLOAT_FORMS = [
    "({} + {})", "({} - {})", "({} * {})", "({} / {})", "maximum({}, {})", "minimum({}, {})", "(-{})",
    "abs({})", "sqrt(abs({}))", "exp({})", "log({})", "tanh({})", "sigmoid({})", "relu({})", "floor({})",
    "erf({})", "({} * 0.3)", "(2 - {})", "({} + s)", "clamp({}, -1, 2)", "where({} > {}, {}, 0.5)",
    "where({} != 1, {}, {})", "{}.half().float()",
]  # fmt: skip
INTEGER_FORMS = [
    "({} + {})", "({} - {})", "({} * {})", "({} // 7)", "({} % 5)", "maximum({}, {})", "(-{})", "abs({})",
    "({} & {})", "({} | {})", "({} ^ {})", "(~{})", "({} >> 2)", "({} << 3)", "({} + n)", "sign({})",
    "where({} <= {}, {}, 100)", "({} * ({} == {}))", "{}.to(torch.int8)", "{}.long()",
]  # fmt: skip
MIXED_FORMS = [
    *INTEGER_FORMS[:3],
    "maximum({}, {})",
    "(-{})",
    "({} / 4)",
    "where({} < {}, {}, 1)",
    "({} * {}.int())",
]
KINDS = [
    (FLOAT_FORMS, FLOATS),
    (INTEGER_FORMS, INTEGERS),
    (MIXED_FORMS, ["float32", "float16", "int64", "int8"]),
]


def random_spec(seed):
    rng = random.Random(seed)
    forms, dtypes = KINDS[seed % len(KINDS)]
    names, lines = ["a", "b", "c"], []
    for step in range(rng.randint(3, 9)):
        form = rng.choice(forms)
        operands = [rng.choice(names[-2:] if at == 0 else names) for at in range(form.count("{}"))]
        lines.append(f"t{step} = {form.format(*operands)}")
        names.append(f"t{step}")
    lines.append(f"return {names[-1]}, {rng.choice(names[3:])}")
    schema = f"random{seed}(Tensor a, Tensor b, Tensor c, float s=0.7, int n=300) -> (Tensor, Tensor)"
    return spec(schema, "\n".join(lines), dtypes)


@pytest.mark.parametrize("batch", range(10))
def test_matches_pytorch(build_package, exhaustive, batch):
    if batch > 0 and not exhaustive:
        pytest.skip("needs --exhaustive")
    texts = {f"random{seed}": random_spec(seed) for seed in range(18 * batch, 18 * batch + 18)}
    package = build_package(f"random_ops{batch}", texts.values())
    outcomes = {name: package.run_cases(name) for name in texts}
    assert [texts[name] + outcome.failures[0] for name, outcome in outcomes.items() if outcome.failures] == []
    assert all(outcome.passed > outcome.raised + outcome.unanswered for outcome in outcomes.values())

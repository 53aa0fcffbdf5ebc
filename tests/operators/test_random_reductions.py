"""Seeded random formulas with reductions and views, each run through `opgen test`, gradients included."""

import random

import pytest
from support.specs import spec

# Steps keep their values near 1, so that the conditioning of a long chain excuses no error.
POINTWISE = [
    "({} + {})", "({} - {})", "({} * tanh({}))", "maximum({}, {})", "({} / (1 + abs({})))", "sigmoid({})",
    "({} * s)", "where({} > 0.3, {}, 0.5)", "silu({})", "(2 - {})", "clamp({}, -1, 2)",
]  # fmt: skip
REDUCTIONS = [
    "sum({x}, {along})", "mean({x}, {along})", "amax({x}, {along})", "amin({x}, {along})",
    "var({x}, {along}, correction=0)", "logsumexp({x}, {along})", "torch.linalg.vector_norm({x}, 2, {along})",
    "mean({x} * {x}, {along})", "({x} > 0).sum({along}).float()", "any({x} > 1, {along}).float()",
]  # fmt: skip
ROW_FUNCTIONS = [
    "softmax({}, -1)", "log_softmax({}, -1)", "F.normalize({}, dim=-1)", "rms_norm({}, [H], w, 1e-3)",
    "layer_norm({}, [H], w, None, 1e-2)", "max({}, -1, keepdim=True).values * a",
]  # fmt: skip
# Ways to take rows of H from x, whose rows have 2 * H, and from a table.
HALVES = [
    "x.chunk(2, -1)", "x[..., ::2], x[..., 1::2]", "x[..., H:], x.narrow(-1, 0, H)", "x.split([H, H], -1)",
    "x.unflatten(-1, (2, H)).select(-2, 1), x.unflatten(-1, (H, 2))[..., 0]", "x[..., :H], table[idx]",
]  # fmt: skip
JOINS = ["{0}", "cat(({0}, {1}), -1)", "stack(({0}, {1}), -1).flatten(-2)", "{0}.unsqueeze(-2)"]
INTEGER_FORMS = ["({} + {})", "({} * {})", "({} ^ {})", "maximum({}, {})", "({} >> 1)", "({} % 5)"]
INTEGER_REDUCTIONS = ["sum", "amax", "amin", "prod"]
SCANS = [
    "cumsum({x}, {dim})", "cumprod(1 + tanh({x}) / 4, {dim})", "logcumsumexp({x}, {dim})",
    "cummax({x}, {dim}).values", "({x} > 0).cumsum({dim}).float()", "cummin({x}, {dim}).values",
]  # fmt: skip
SORTS = [
    "sort({x}, {dim}).values", "topk({x}, ({x}.size({dim}) + 2) // 3, {dim}).values",
    "median({x}, {dim}, True).values", "kthvalue({x}, ({x}.size({dim}) + 3) // 4, {dim}, True).values",
    "{x}.gather({dim}, argsort((a * b).round(), dim={dim}, descending=True, stable=True))",
]  # fmt: skip
DTYPES = ["float32", "bfloat16"]


def _filled(rng, form, first, names):
    return form.format(first, *(rng.choice(names) for _ in range(form.count("{}") - 1)))


def _chain(rng, forms, first, names, most):
    for _ in range(rng.randint(0, most)):
        first = _filled(rng, rng.choice(forms), first, names)
    return first


def _rows(rng, name):
    halves = rng.choice(HALVES)
    lines, names = [f"a, b = {halves}", "t0 = a + b * w"], ["a", "b", "w", "t0"]
    for step in range(1, rng.randint(2, 4)):
        last = _chain(rng, POINTWISE, names[-1], names, 1)
        reduced = rng.choice(REDUCTIONS).format(x=last, along="dim=-1, keepdim=True")
        mixed = rng.choice(POINTWISE[:5]).format(names[-1], reduced)
        lines.append(f"t{step} = {rng.choice(ROW_FUNCTIONS).format(last) if rng.random() < 0.3 else mixed}")
        names.append(f"t{step}")
    per_row = rng.choice(REDUCTIONS).format(x=rng.choice(names[3:]), along="dim=-1")
    lines.append(f"return {rng.choice(JOINS).format(names[-1], rng.choice(names[3:]))}, {per_row}")
    tensors, keys = "Tensor x, Tensor w", {"shapes": {"x": ["...", "2*H"], "w": ["H"]}}
    if "table" in halves:
        tensors += ", Tensor table, Tensor idx"
        keys["shapes"] |= {"table": ["V", "H"], "idx": ["..."]}
        keys["arg_dtypes"] = {"idx": ["int64"]}
    return spec(f"{name}({tensors}, float s=0.7) -> (Tensor, Tensor)", "\n".join(lines), DTYPES, **keys)


def _reduction(rng, name):
    before = _chain(rng, POINTWISE, _filled(rng, rng.choice(POINTWISE[:5]), "a", ["b"]), ["a", "b"], 2)
    first, second = (
        rng.choice(REDUCTIONS).format(x=x, along="dim=dim, keepdim=keepdim") for x in ("t", "t * b")
    )
    lines = [
        f"t = {before}",
        f"u = {first}",
        f"v = {second}",
        f"return {_chain(rng, POINTWISE, '(u - v)', 'uv', 2)}",
    ]
    schema = f"{name}(Tensor a, Tensor b, int[1] dim, bool keepdim=False, float s=0.7) -> Tensor"
    return spec(schema, "\n".join(lines), DTYPES)


def _integers(rng, name):
    before = _chain(rng, INTEGER_FORMS, "(a - b)", ["a", "b"], 2)
    reduced = f"{rng.choice(INTEGER_REDUCTIONS)}(t, dim, keepdim=True)"
    last = rng.choice([f"{reduced} + argmax(t, dim, keepdim=True)", f"t - {reduced}"])
    schema = f"{name}(Tensor a, Tensor b, int dim=-1) -> Tensor"
    return spec(schema, f"t = {before}\nreturn {last}", ["int32", "int64", "int8"])


def _generator(rng, name):
    ramps = [
        "(index(0) * s)",
        "(index(1) - index(0)).float()",
        "linspace(-1, s, m)",
        "arange(n).unsqueeze(1) / 7",
    ]
    formula = _chain(rng, POINTWISE, f"({' + '.join(rng.sample(ramps, 2))})", ramps, 2)
    schema = (
        f"{name}(SymInt n, SymInt m, float s=0.7, *, ScalarType? dtype=None, Device? device=None) -> Tensor"
    )
    return spec(schema, formula, DTYPES, shape=["n", "m"], test={"ranges": {"s": [-2, 2]}})


def _scans(rng, name):
    """Along one dimension or across it, with reductions before and after."""
    lines, names = ["t0 = a * b"], ["a", "b", "t0"]
    for step in range(1, rng.randint(2, 3)):
        scanned = rng.choice(SCANS).format(x=names[-1], dim=rng.choice(["dim", "dim", "0"]))
        reduced = rng.choice(REDUCTIONS).format(
            x=rng.choice([scanned, *names]), along="dim=dim, keepdim=True"
        )
        lines.append(f"t{step} = {rng.choice(POINTWISE[:5]).format(scanned, rng.choice([reduced, *names]))}")
        names.append(f"t{step}")
    schema = f"{name}(Tensor a, Tensor b, int dim=-1) -> Tensor"
    return spec(schema, "\n".join([*lines, f"return {names[-1]}"]), DTYPES[:1])


def _sorts(rng, name):
    """With reductions or scans before and after, along the sorted dimension or across it."""

    def mixed(x):
        dim = rng.choice(["dim", "dim", "0"])
        other = rng.choice([*REDUCTIONS, *SCANS]).format(x=x, along=f"dim={dim}, keepdim=True", dim=dim)
        return rng.choice(POINTWISE[:5]).format(x, other)

    lines = ["t0 = a * b", f"t1 = {mixed('t0')}", f"t2 = {rng.choice(SORTS).format(x='t1', dim='dim')}"]
    schema = f"{name}(Tensor a, Tensor b, int dim=-1) -> Tensor"
    return spec(schema, "\n".join([*lines, f"return {mixed('t2')}"]), DTYPES[:1])


KINDS = [_rows, _reduction, _rows, _integers, _rows, _generator]


def random_spec(seed):
    return KINDS[seed % len(KINDS)](random.Random(seed), f"staged{seed}")


@pytest.mark.parametrize("batch", range(10))
def test_matches_pytorch(build_package, exhaustive, batch):
    if batch > 0 and not exhaustive:
        pytest.skip("needs --exhaustive")
    texts = {f"staged{seed}": random_spec(seed) for seed in range(6 * batch, 6 * batch + 6)}
    texts[f"scans{batch}"] = _scans(random.Random(batch), f"scans{batch}")
    texts[f"sorts{batch}"] = _sorts(random.Random(batch), f"sorts{batch}")
    package = build_package(f"random_staged_ops{batch}", texts.values())
    outcomes = {name: package.run_cases(name) for name in texts}
    assert [texts[name] + outcome.failures[0] for name, outcome in outcomes.items() if outcome.failures] == []
    assert all(outcome.passed > outcome.raised + outcome.unanswered for outcome in outcomes.values())

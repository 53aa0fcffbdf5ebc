"""Random functions of grad modes, aliases and writes: each is refused, or keeps its values and gradients."""

import random
import sys
import types

import torch
from importers.in_python import run_formula
from importers.with_gradients import Round

from opgen.errors import UsageError
from opgen.importers.from_torch import from_torch
from opgen.project.scaffold import NewOperator, loaded, spec_text

VALUES = (
    "{0} * {1}; {0} + {1}; {0}.sin(); {0}.detach(); {0}.data; {0}.float(); {0}.t(); {0}.contiguous(); "
    "{0}.clone(); +{0}; {0}.view_as({1}); {0}.type_as({1}); {0}[:]; {0}.chunk(1)[0]; {0}.flatten(1); "
    "{0}.max(-1, keepdim=True)[0] * {1}; torch.zeros_like({0}); Round.apply({0}); ({0} > 0) * {1}; "
    "torch.cat(({0}[:1], {1}[1:])); {0}.half().float()"
).split("; ")
WRITES = (
    "{0}.add_({1}); {0} *= 2; torch.nn.functional.relu({0}, inplace=True); {0}[0].add_(1); {0}.detach_(); "
    "{0}.data.add_(1); {0}.t_(); torch.neg_({0}); {0}.copy_({1}); {0}.zero_(); {0}.fill_(3)"
).split("; ")
MODES = ["no_grad()", "enable_grad()", "set_grad_enabled(False)", "inference_mode()"]
GRAD = torch.tensor([[1.0, 2.0], [3.0, 5.0]])


def _source(rng):
    names, lines, depth = ["x", "y"], ["def f(x, y):"], 1

    def operands():
        return [rng.choice(names[-3:] if rng.random() < 0.7 else names) for _ in range(2)]

    for at in range(rng.randint(2, 7)):
        if rng.random() < 0.25:
            lines.append(f"{' ' * depth}with torch.{rng.choice(MODES)}:")
            depth += 1
        if rng.random() < 0.2 and names[2:]:
            lines.append(" " * depth + rng.choice(WRITES).format(rng.choice(names[2:]), *operands()))
        else:
            lines.append(f"{' ' * depth}v{at} = {rng.choice(VALUES).format(*operands())}")
            names.append(f"v{at}")
        depth -= depth > 1 and rng.random() < 0.5
    return "\n".join(
        [*lines, rng.choice([" return {0}", " return {0} + {1} * 2 + x * y"]).format(*operands())]
    )


def _results(function, gradients):
    x, y = (
        torch.tensor(v, requires_grad=True) for v in ([[1.3, -2.0], [0.4, 3.7]], [[-0.6, 2.2], [5.0, 0.9]])
    )
    result = function(x=x, y=y)
    if gradients:
        scope = {"x": x, "y": y, "grad": GRAD, "result": result}
        return [result, *(run_formula(gradients[name], scope) for name in "xy")]
    return [result, *torch.autograd.grad(result + 0 * (x + y), (x, y), GRAD)]


def test_a_function_is_kept_or_refused(tmp_path, monkeypatch, exhaustive):
    monkeypatch.setitem(sys.modules, "made_up", module := types.ModuleType("made_up"))
    vars(module).update(torch=torch, Round=Round)
    seeds, kept = range(3000 if exhaustive else 150), 0
    for seed in seeds:
        exec(source := _source(random.Random(seed)), vars(module))
        try:
            expected = _results(module.f, {})
        except RuntimeError:  # autograd refuses many writes
            continue
        try:
            spec = loaded("op", spec_text(from_torch("made_up:f", NewOperator("op"), tmp_path)))
        except UsageError:
            continue
        got = _results(lambda spec=spec, **call: run_formula(spec.compute, call), spec.gradients)
        torch.testing.assert_close(got, expected, msg=source)
        kept += 1
    assert kept > len(seeds) // 3

"""Seeded formulas, against graphs that spell them otherwise and graphs that differ in one place.

Whether two texts compute the same is decided by running both, with their gradients.
"""

import random

import torch
import torch.nn.functional as F
from support.specs import spec
from torch.fx.experimental.proxy_tensor import make_fx

from opgen.emit.formulas import formula_of
from opgen.project.scaffold import loaded
from opgen.runtime.graph_terms import quiet_refusals
from opgen.runtime.matching import Matcher
from opgen.runtime.patterns import Overload, patterns_of

# Each step's spellings, and then what is nearly the same. All tensors are square, so that no shape tells.
STEPS = [
    (["{0} + {1}", "{1} + {0}", "torch.add({1}, {0})"], ["{0} - {1}", "torch.add({0}, {1}, alpha=2)"]),
    (["{0} * {1}", "{1}.mul({0})"], ["{0} * {1}.detach()", "{0} * {1}.t()"]),
    (["{0} - {1}", "torch.rsub({1}, {0})"], ["{1} - {0}"]),
    (["torch.maximum({0}, {1})", "torch.max({1}, {0})"], ["torch.minimum({0}, {1})"]),
    (["{0} / ({1}.abs() + 1).sqrt()", "(1 + abs({1})).rsqrt() * {0}"], ["({1}.abs() + 1).sqrt() / {0}"]),
    (["{0}.pow(2)", "{0}.square()", "{0} ** 2.0"], ["{0}.pow(3)", "{0}.abs()"]),
    (["F.silu({0})", "F.silu({0}.contiguous())"], ["{0}.sigmoid()", "F.silu({0}.half()).float()"]),
    (["{0} / 4", "0.25 * {0}"], ["{0} / 4.001", "4 / {0}", "{0} // 4"]),
    (["1 - {0}", "-{0} + 1"], ["{0} - 1"]),
    (["{0}.softmax(-1)", "F.softmax({0}, dim=1)"], ["{0}.softmax(0)", "{0}.log_softmax(-1)"]),
    (["{0} * {1}.mean(-1, keepdim=True)", "{1}.mean(1)[:, None] * {0}"], ["{0} * {1}.mean(-1)"]),
    (["{0} + {1}.var(-1, keepdim=True)"], ["{0} + {1}.var(-1, keepdim=True, unbiased=False)"]),
    (["{0}.t()", "{0}.permute(1, 0)", "{0}.mT"], ["{0}.reshape(6, 6)", "{0}.flip(0)"]),
    (["torch.cat(({0}[:, 3:], {1}[:, :3]), -1)", "torch.cat([{0}[..., -3:], {1}.chunk(2, 1)[0]], 1)"],
     ["torch.cat(({0}[:, 2:5], {1}[:, :3]), -1)", "torch.cat(({0}[:, 3:], {1}[:, ::2]), -1)"]),
    (["{0}.clamp(min=0.5)"], ["{0}.clamp(max=0.5)", "{0}.clamp(min=0.25)"]),
    (["torch.where({0} > 0, {0}, {1})"],
     ["torch.where({0} > 0, {1}, {0})", "torch.where({0} > 0.5, {0}, {1})"]),
]  # fmt: skip


def texts(chance):
    """The formula, another spelling of it, and a near miss."""
    names, lines = ["x", "y"], [[], [], []]
    count = chance.randint(2, 6)
    changed = chance.randrange(count)
    for at in range(count):
        same, near = chance.choice(STEPS)
        operands = names[-1], chance.choice(names)
        other = chance.choice(same)
        for body, step in zip(
            lines, [same[0], other, chance.choice(near) if at == changed else other], strict=True
        ):
            body.append(f"t{at} = {step.format(*operands)}")
        names.append(f"t{at}")
    return ["\n".join([*body, f"return ({names[-1]} * x).sin() + y.cos()"]) for body in lines]


def function_of(text):
    names = {"torch": torch, "F": F}
    exec("def function(x, y):\n    " + text.replace("\n", "\n    "), names)
    return names["function"]


def values_and_gradients(function, tensors):
    result = function(*tensors)
    return [result, *torch.autograd.grad((result * torch.arange(36).view(6, 6)).sum(), tensors)]


def whole_matches(patterns, function, tensors):
    graph = make_fx(function, tracing_mode="fake")(*(each.detach() for each in tensors)).graph
    matcher, result = Matcher(graph, "cpu"), graph.output_node().args[0]
    core = matcher.graph.term[result].core
    return [match for pattern in patterns for match in matcher.matches_at(pattern, core)]


def test_spellings_match_and_near_misses_do_not(exhaustive):
    tensors = [torch.randn(6, 6, generator=torch.Generator().manual_seed(n)).requires_grad_() for n in (0, 1)]
    refused = 0
    for seed in range(count := 2000 if exhaustive else 40):
        text, respelt, near = texts(random.Random(seed))
        shapes = {"x": [6, 6], "y": [6, 6]}
        formula = formula_of(loaded("f", spec("f(Tensor x, Tensor y) -> Tensor", text, shapes=shapes)))
        with quiet_refusals():
            patterns = patterns_of(Overload(formula, formula.parsed_schema))
            assert whole_matches(patterns, function_of(respelt), tensors), f"{text}\n\n{respelt}"
            matches = whole_matches(patterns, function_of(near), tensors)
        refused += not matches
        for match in matches:
            given = [tensors[match.arguments[name].name.startswith("y")] for name in "xy"]
            ours = values_and_gradients(lambda *_, t=text, given=given: function_of(t)(*given), tensors)
            theirs = values_and_gradients(function_of(near), tensors)
            torch.testing.assert_close(ours, theirs, rtol=1e-5, atol=1e-5, msg=f"{text}\n\n{near}")
    assert refused > count * 0.9

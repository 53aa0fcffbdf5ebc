"""Loops, comprehensions and Python's functions of sequences give what they give in Python."""

import pytest
import torch
from support.graph_meaning import analysed, difference, in_python, loaded, run
from support.specs import errors, plan, spec

from opgen.frontend.infer_schema import infer_schema
from opgen.frontend.syntax import parse_formula
from opgen.spec.source import Text

X = torch.arange(24.0).view(3, 2, 4).sin()
SCHEMA = "op(Tensor x, int n, int[] sizes) -> Tensor"
ANY_SHAPE = loaded(SCHEMA)
KNOWN_SHAPE = loaded(SCHEMA, shapes={"x": [3, "B", "D"]})


def differs(operator, text, x=X, n=2, sizes=(1, 3)):
    return difference(lambda: run(operator, x, n, sizes), lambda: in_python(text, x=x, n=n, sizes=sizes))


FIXED = [
    "y = x\nfor k in range(3):\n  y = y * x + k\ny",
    "y = x\nfor k in range(7, -3, -4):\n  y = y * 2 + k\ny * k",
    "y = x\nfor k in range(5, 2):\n  y = y * 2\nelse:\n  y = -y\ny",
    "for k in range(9):\n  if k % 2:\n    continue\n  if k > 5:\n    break\n  x = x + k\nelse:\n  x = -x\nx",
    "y = x\nfor a in (1, 2):\n  for b in [3, 4, 5]:\n    if b == 5:\n      break\n    y = y * a + b\ny",
    "y = x\nfor k in range(4):\n  if k == n:\n    break\n  y = y * 2\ny",
    "def first(v):\n  for k in (1, 2, 3):\n    if k > 1:\n      return v * k\nfirst(x)",
    "k, y = 1, x\nwhile k < 20:\n  y, k = y + k, k * 3\ny",
    "torch.cat([p * k for k, p in enumerate(x.chunk(2, -1), 2)], -1)",
    "torch.stack([a * b for a, b in zip(x.chunk(2, -1), (2, 3, 4))])",
    "torch.stack([x * a + b for a in range(3) if a != 1 for b in range(a + 1) if b])",
    "torch.cat(list(reversed(x.split([1, 3], -1))), -1)",
    "torch.cat(x.split([1, 3], -1)[::-1], -1)",
    "torch.cat(tuple(map(torch.exp, x.chunk(2, 1))), 1)",
    "torch.cat(list(map(lambda a, b: a + b, x.chunk(2, 1), range(5))), 1)",
    "sum(x * k for k in range(4))",
    "sum([x, x > 0], x)",
    "sum(p > 0 for p in x.chunk(2, 1))",
    "x * sum(()) + sum((n, 2.5), start=1)",
    "x * min(n, 1, x.dim()) + max(0, n, -n)",
    "x * sum(sizes) + sum(x.shape)",
    "x * max(n * k for k in (1, -1, 3)) + min([n, 1])",
    "x * any(k == n for k in range(3)) + all([n, n > 2]) + any(()) + 2 * all(())",
    "x * all(6 // k > 1 for k in (3, n, 6, 0))",
    "k = 5\ny = [k for k in range(2)]\nx * k * len(y)",
    "fs = [lambda v: v * k for k in (1, 2)]\nfs[0](x)",
    "fs = [lambda v, k=k: v * k for k in (3, 2)]\nfs[0](x)",
    "def f(v):\n  return sum(v * n for n in (4, 5)) + n\nf(x)",
    "def f(*parts):\n  return sum(parts)\nf(x, *x.chunk(2, 1))",
    "g = (x * k for k in (1, 2))\nsum(g) + sum(g)",
    "k = 1\ng = (x * k * j for j in (k, k))\nk = 7\nsum(g)",
    "a, b = (p.exp() for p in x.chunk(2, 1))\na - b",
    "a, *b = (x * k for k in range(4))\nb.append(a)\ntorch.stack(b)",
    "a, b = zip(*[(x, 1), (-x, 2)])\na[1] * b[1]",
    "a = b = []\na.append(x)\nb += [x * 2]\nb.extend(x * k for k in (3, 4))\ntorch.stack(a)",
    "a = [x]\nb = a + []\nc = a[:]\nd = list(a)\na.append(-x)\ntorch.stack(b + c + d + a)",
    "a = [[], []]\nfor k in range(4):\n  a[k % 2].append(x * k)\ntorch.stack(a[1])",
    "a = [[]] * 2\na[0].append(x)\na[1][0]",
    "a = [1, 2, 3]\na[0] = 5\na[-1] *= n\na.insert(1, 9)\nx * a.pop() + a.pop(0) * a[0]",
    "a = [1]\nb = a\na *= 3\nx * len(b)",
    "a = [1]\nfor k in a:\n  if k < 4:\n    a.append(k + 1)\nx * sum(a)",
    "def put(parts, v):\n  parts.append(v)\na = []\nput(a, x)\na[0] if a else -x",
    "shape = list(x.shape)\nshape[n] = -1\nshape[0] = 1\nx.reshape(shape)",
    "x.reshape(x.shape[::-1])",
    "x.permute(*reversed(range(3)))",
    "x.sum(tuple(range(1, 3)))",
    "x[(slice(None),) * 2 + (slice(1, n),)]",
    "x * (n in range(3)) + (n in [1, 5]) + len(range(n, 11, 3)) + range(4, 9)[1] + divmod(7, n + 5)[1]",
    "a, b, c = x\nd, e = a.unbind(0)\nd * e + b - c",
    'def f(v):\n  """Twice."""\n  return v * 2\n"""A note."""\nf(x)',
    "y = x * 2\ndel x\ny",
    "x.data * x.shape[1:].numel() + isinstance(x, torch.Tensor) + 2 * isinstance(n, torch.Tensor)",
    "assert n > 1 or x.dim() == 2\nx",
    "assert n and all(s > 1 for s in (x.size(0), n)), 'no'\nx",
    "assert x.size(-1) % (n + 5) == 0, f'{x.shape[-1]} and {n}'\nx",
    "if n > 2:\n  raise NotImplementedError\nx",
]


@pytest.mark.parametrize("text", FIXED)
@pytest.mark.parametrize("blank", [ANY_SHAPE, KNOWN_SHAPE], ids=["any", "known"])
def test_a_fixed_length(blank, text):
    operator = analysed(blank, text)
    assert [differs(operator, text, n=n) for n in (2, 0, -1, 3)] == [""] * 4


@pytest.mark.parametrize(
    "text",
    [
        "sum(row * k for k, row in enumerate(x))",
        "torch.stack(x.unbind(0), -1)",
        "torch.cat(x.split(2)[::-1]) + x.unbind()[-1]",
        "y = x\nfor d in range(x.dim()):\n  y = y - y.mean(d, keepdim=True)\ny",
        "sum(x[k] for k in range(len(x))) + sum(x.transpose(0, 1)[:, k] for k in range(x.shape[0]))",
        "sum(torch.cat((x, x[1:])).unbind()) + sum(x.sum(-1).unbind())[:, None]",
        "x * math.prod([s + 1 for s in x.shape])",
    ],
)
def test_a_length_that_shapes_settles_takes_one_path(text):
    operator = analysed(KNOWN_SHAPE, text)
    assert len(operator.branches) == 1
    assert differs(operator, text) == ""


# The formula, and its paths that give a result.
BOUNDED = [
    ("assert 1 <= n <= 4\nsum(x * k for k in range(n))", 4),
    ("assert n in (2, 5)\ntorch.cat([x] * n)", 2),
    ("assert n == 3\nsum(x * k for k in range(n)) + sum(x + k for k in range(1, n))", 1),
    ("assert n < 3\ntorch.stack([x * k for k in range(n)])", 2),
    ("if n > 5:\n  raise ValueError('many')\ny = x\nfor k in range(1, n, 2):\n  y = y * x + k\ny", 3),
    ("y = x\nfor k in range(n):\n  if k == 2:\n    break\n  y = y * 2\ny", 4),
    ("y = x\nfor k, size in zip((2, 3), sizes):\n  y = y * k + size\ny", 3),
    ("assert len(sizes) == 2\ntorch.cat([p.sum(-1, True) for p in x.split(sizes, -1)], -1)", 1),
    (
        "assert len(sizes) < 3\ntorch.cat([m[1] for m in x.repeat(1, 1, 2).split(sizes * 2, -1)], -1)",
        2,
    ),
    ("torch.cat([m[k] for k, m in enumerate(x.split(sizes, -1))], -1)", 3),
    ("a, b = x.split(sizes, -1)\na.sum(-1) - b.sum(-1)", 1),
    ("x.split(sizes, -1)[0]", 1),
    ("assert len(sizes) <= 2\nx * max(sizes) + [*(s for s in sizes)][1]", 1),
]
SIZES = [(), (4,), (1, 3), (0, 4), (1, 2), (1, 1, 2), (1, -1, 4), (1, 1, 1, 1), (0,) * 9 + (4,)]


@pytest.mark.parametrize(("text", "paths"), BOUNDED)
def test_a_length_that_the_call_knows_is_a_path_for_each_value(text, paths):
    operator = analysed(KNOWN_SHAPE, text)
    assert sum(not branch.refusal for branch in operator.branches) == paths
    found = {(n, sizes): differs(operator, text, n=n, sizes=sizes) for n in range(-1, 8) for sizes in SIZES}
    assert {call: text for call, text in found.items() if text} == {}


@pytest.mark.parametrize(("width", "paths"), [("D", 4), ("4 * D", 1)])
def test_a_short_dimension_gives_fewer_chunks(width, paths):
    text = "torch.cat([p.sum(-1, True) * k for k, p in enumerate(x.chunk(4, -1))] + [x.chunk(3, -1)[0]], -1)"
    operator = analysed(loaded(SCHEMA, shapes={"x": ["B", width]}), text)
    assert len(operator.branches) == paths
    for size in range(0, 13, 1 if paths > 1 else 4):
        assert differs(operator, text, X.view(2, 12)[:, :size]) == ""


def test_checks_bound_a_loop_over_a_derived_tensor():
    text = "sum((x * 2).transpose(0, 1).unbind(1))"
    operator = analysed(loaded(SCHEMA, shapes={"x": ["K", "B", "D"]}, checks=["2 <= K <= 3"]), text)
    assert len(operator.branches) == 2
    assert [differs(operator, text, x) for x in (X, X[:2])] == ["", ""]
    with pytest.raises(RuntimeError, match="expected 2 <= K <= 3"):
        run(operator, X[:1], 0, ())


def test_an_assertion_raises_with_its_message():
    operator = analysed(ANY_SHAPE, "assert n > 0\nassert n % 2 == 0, f'{n} is odd'\nx")
    assert len(operator.branches) == 1
    for n, message in ((0, "expected n > 0"), (3, "{n} is odd")):
        with pytest.raises(RuntimeError, match=message):
            run(operator, X, n, ())


# The formula, the line and column, and words of the message and of the suggestion.
REFUSED = [
    ("y = x\nfor k in range(n):\n  y = y * k\ny", "2:1", "can have more than 8 values", "assert 1 <= n <= 4"),
    ("torch.stack([r * 2 for r in x])", "1:13", "known only at the call", "a number in 'shapes'"),
    ("for k in range(10 ** 12):\n  x = x + 1\nx", "1:1", "limit of 1000 turns", "whole tensors"),
    ("while True:\n  pass\nx", "1:1", "limit of 1000 turns", ""),
    ("a = [1]\nfor k in a:\n  a.append(k)\nx", "2:1", "limit of 1000 turns", ""),
    ("a = []\na.append(a)\nx.view(a)", "3:1", "limit of 1000 items", ""),
    ("x.view([1] * 10 ** 9)", "1:8", "limit of 1000", ""),
    ("r = range(999)\nfor a in r:\n  for b in r:\n    pass\nx", "1:1", "limit of 50000 steps", ""),
    ("while n > 0:\n  n -= 1\nx", "1:1", "known only at the call", "bounded range"),
    ("for k in 3:\n  pass\nx", "1:1", "cannot iterate over a number", "range("),
    ("break\nx", "1:1", "'break' is outside a loop", "return"),
    ("max(0, n, x)", "1:1", "would need their values on the host", "torch.maximum"),
    ("max([x, -x])", "1:1", "would need their values on the host", "torch.maximum"),
    ("torch.cat(x * k for k in (1, 2))", "1:1", "not an iterator", ""),
    ("sum(reversed(zip((x,), (x,))))", "1:5", "reversed() takes", "list("),
    ("[x * a for a, b in zip((1,), (1, 2), strict=True)][0]", "1:1", "argument 2 is longer", ""),
    ("assert (x > 0).all()\nx", "1:8", "cannot read a tensor's values", "shapes"),
    ("assert n, f'{x.exp()}'\nx", "1:1", "this message is not supported", "names and sizes"),
    ("assert False, 'never'\nx", "1:1", "never", "every call"),
    ("t = (1, 2)\nt[0] = 3\nx", "2:1", "only a tensor or a list", "make a list"),
    ("sizes += [1]\nx", "1:1", "a list argument in place", "list("),
    ("a = [2, 1]\na.sort()\nx", "2:3", "'sort' of a list", "append"),
    ("@torch.compile\ndef f(v):\n  return v\nf(x)", "2:1", "no decorator", "leave it out"),
    ("{'a': x}['a']", "1:1", "a dict is not supported", "'if'"),
    ("assert x.is_contiguous()\nx", "1:10", "'is_contiguous' is not supported", "any strides"),
    ("import torch\nx", "1:1", "imports nothing", "there already"),
    ("with open('f'):\n  pass\nx", "1:1", "not supported", ""),
    ("for k in range(50):\n  x = x + sqr(x)\nx", "2:11", "unknown function 'sqr'", "sqrt"),
]


@pytest.mark.parametrize(("text", "place", "cause", "suggestion"), REFUSED, ids=[row[2] for row in REFUSED])
def test_refusal(text, place, cause, suggestion):
    indented = "".join(f"\n  {line}" for line in text.split("\n"))
    heading, _, marker, *others = errors(spec(SCHEMA, "?", ["float32"]).replace("'?'", f"|{indented}")).split(
        "\n"
    )
    line, column = map(int, place.split(":"))
    assert heading.startswith(f"op_specs/op.yaml:{line + 4}:{column + 2}: ")
    assert cause in heading
    assert suggestion in marker
    assert others == []


def test_the_longest_loop_is_read():
    assert len(plan(spec(SCHEMA, "k = 0\nfor j in range(1000):\n  k += j\nx * k", ["float32"]))) == 1


@pytest.mark.parametrize(
    ("text", "schema"),
    [
        ("sum(p * w for p in x.chunk(2))", "op(Tensor w, Tensor x) -> Tensor"),
        (
            "h = x * 2\nfor k in range(n):\n  h[k] += (lambda v: v + y)(k)\nh",
            "op(Tensor x, int n, Tensor y) -> Tensor",
        ),
        ("x[:, :n] = y", "op(Tensor(x!) x, int n, Tensor y) -> ()"),
        ("p -= 0.1 * g", "op(Tensor(p!) p, Tensor g) -> ()"),
    ],
)
def test_a_schema_is_inferred_around_loops_and_writes(text, schema):
    assert infer_schema("op", parse_formula(Text.typed(text, "--compute"))) == schema

"""A formula gives what Python gives for the same text, or is refused at its line."""

import itertools
import math

import pytest
import torch
from support.graph_meaning import ERRORS, analysed, difference, in_python, loaded, run
from support.specs import errors, spec

from opgen.ir.host_functions import REAL_FUNCTIONS, REAL_FUNCTIONS_OF_TWO

M = torch.tensor([[1.0, -2, 3], [-4, 5, -6]])
OF_MATRIX = loaded("op(Tensor m) -> Tensor")
OF_NUMBERS = loaded("op(Tensor x, Scalar a, Scalar b) -> Tensor", ["int64"])
WRITING = loaded(
    "op(Tensor(a!) p, Tensor g, Tensor i) -> Tensor", ["float32", "int64"], arg_dtypes={"i": ["int64"]}
)


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"torch.linalg.norm(m, {order})"
            for order in ("1", "-1", "math.inf", "-math.inf", "'fro'", "3", "None")
        ),
        "torch.linalg.norm(m, 1, (1, 0), True)",
        "torch.linalg.norm(m[0], 1)",
        "torch.linalg.norm(m, 2, 1)",
        "torch.linalg.norm(m[None], 1)",
        "torch.norm(m, 1)",
        "m.var(False)",
        "torch.std(m, True)",
        "m.max(1)[1]",
        "values, _ = torch.min(m, 0)\nvalues",
        "m * math.remainder(3.5, 2)",
        "m * math.log(8, 2) * math.prod(m.shape) * math.prod((2, *m.shape[1:]))",
        "m.to(m.device, torch.int32)",
        "m.repeat_interleave(2, -1)",
        "torch.repeat_interleave(m, 3)",
        "m.t().view(-1)",
        "m.t().contiguous().view(-1)",
        "(m * 2)[:, :2].view(-1)",
        "(m.t().softmax(0)).view(-1)",
        "m[:, :, :]",
        "m[0][:, ..., 0]",
        "first, second = m.shape, m[0].shape\nm.view(first) * len(second)",
        "m * len((m.shape, 1))",
        "*lead, last = m.shape\nm.reshape(lead + [1, last])",
        "k = 2\ndef f(v, by=k):\n  return v * by\nk = 3\nf(m)",
        "act = nn.functional.silu\nact(m)",
        "m * 1 ** 100",
        "(m > 0) * max(m.size(0), 0.5)",
        "(m > 0) * min(m.size(0), 0.5)",
    ],
)
def test_it_means_what_it_means_in_python(text):
    operator = analysed(OF_MATRIX, text)
    assert difference(lambda: run(operator, M), lambda: in_python(text, m=M)) == ""


NUMBERS = [0, 1, -3, 35, True, 0.0, 0.5, -2.5, 800.0, 1e30, math.inf, -math.inf, math.nan]
ARITHMETIC = [
    *(f"a {sign} b" for sign in "+ - * / // % ** & | ^ >> < ==".split()),
    *(f"{name}(a)" for name in "+ - ~ abs int float round".split()),
    *(f"{name}(a, b)" for name in "max min pow".split()),
    *(
        f"math.{name}(a)"
        for name in (*REAL_FUNCTIONS, *"floor ceil trunc fabs isnan isinf isfinite degrees".split())
    ),
    *(f"math.{name}(a, b)" for name in (*REAL_FUNCTIONS_OF_TWO, "log")),
    "0 < a < 10 // a",
]


@pytest.mark.parametrize("expression", ARITHMETIC)
def test_numbers_have_pythons_types_values_and_errors(expression):
    text, x = f"x * ({expression})", torch.tensor([1, 2])
    operator, wrong = analysed(OF_NUMBERS, text), {}
    for a, b in itertools.product(NUMBERS, NUMBERS if "b" in expression.replace("abs", "") else [0]):
        try:
            number = eval(expression)
        except ERRORS:
            number = 0
        if isinstance(number, complex):  # no dtype holds it
            with pytest.raises(RuntimeError, match="math domain"):
                run(operator, x, a, b)
        elif isinstance(number, float) or abs(number) < 2**62:  # tests/operators has the rest
            found = difference(lambda: run(operator, x, a, b), lambda: in_python(text, x=x, a=a, b=b))  # noqa: B023
            wrong |= {(a, b): found} if found else {}
    assert wrong == {}


ALIASES = """
    p +p p.float() p.long() p.to(g.dtype) p.type_as(g) p.detach() p[0] p[:,1:] p[None] p[...] p.t() p.view(-1)
    p.expand(2,2,3) p.chunk(2)[1] p.unbind(1)[2] p.split(2,1)[0] p.detach()[1].float() p.long()[0] p.t()[i]
    p.clone() p*1 p.view(-1).clone() p.reshape(-1)*1 torch.cat((p,p))
""".split()


@pytest.mark.parametrize("alias", ALIASES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
@pytest.mark.parametrize("index", [1, [2, 0]])
def test_an_alias_sees_later_writes(alias, dtype, index):
    text = f"v = {alias}\np.add_(g)\nseen = v * 1\np *= 2\nv + 100 * seen"
    p, g, i = M.to(dtype, copy=True), M.to(dtype) * 3, torch.tensor(index)
    found = run(analysed(WRITING, text), p, g, i)
    assert difference(lambda: found, lambda: [*in_python(text, p=p, g=g, i=i), p]) == ""


def test_an_argument_that_is_read_after_a_write_cannot_be_the_written_one():
    i = torch.tensor(0)
    for text in ("p.add_(1)\np * g", "v = g[0]\np.add_(1)\nv * 1", "p.add_(1)\ng"):
        with pytest.raises(RuntimeError, match="'p' and 'g' refer to a single memory location"):
            run(analysed(WRITING, text), M, M, i)
    assert (
        run(analysed(WRITING, "h = g * 2\np.add_(g)\nh * g.size(0)"), M, M, i)[1].tolist() == (2 * M).tolist()
    )


# The formula, the column, and words of the message and of the suggestion.
REFUSED = [
    ("x.silu()", 3, "a tensor has no attribute 'silu'", "F.silu("),
    ("torch.gelu(x)", 7, "torch has no attribute 'gelu'", "F.gelu("),
    ("F.sqrt(x)", 3, "F has no attribute 'sqrt'", "torch.sqrt("),
    ("x * torch.tau", 11, "torch has no attribute 'tau'", ""),
    ("torch.maximum(x, 0)", 1, "takes a tensor, not a number", "bare maximum()"),
    ("x * torch.sqrt(2.0)", 5, "takes a tensor, not a number", "torch.sqrt(input)"),
    ("math.sqrt(x)", 1, "takes plain numbers", "torch's"),
    ("x * remainder(3.5, 2)", 5, "differ", "a % b"),
    ("F.gelu(x, 'tanh')", 1, "takes 1 positional", "*, approximate"),
    ("F.softmax(x, -1, torch.float32)", 1, "takes 2 positional", "dtype"),
    ("F.relu(x, inplace=True)", 1, "writes 'x', which the operator may not write", "relu()"),
    ("torch.exp(x, out=p)", 1, "'out' of torch.exp is not supported", "leave it out"),
    ("x.sum(True)", 1, "not a bool", "keepdim"),
    ("sum(x, True)", 1, "not a bool", "name the flag"),
    ("x.max(1)", 1, "returns 2 value(s)", ""),
    ("torch.linalg.norm(x, 2)", 1, "singular values", "vector_norm"),
    ("x.view(x.shape[:-1], 2)", 1, "not a list of integers", "*sizes"),
    ("x.view(x.shape + [1])", 8, "cannot join a tuple and a list", "round brackets"),
    ("x.transpose(*x.shape)", 1, "needs the argument", ""),
    ("x if x.shape == [2] else -x", 6, "never equals a list", "round brackets"),
    ("F.hardtanh(x, 1, -1)", 1, "min_val cannot be greater than max_val", "every call"),
    ("x + celu(x, 0)", 5, "alpha cannot be 0", "every call"),
    ("leaky_relu(x, x)", 1, "no single truth or value", ""),
    ("F.ctc_loss(x, x)", 3, "'F.ctc_loss' is not supported", "opgen list"),
    ("ctc_loss(x, x)", 1, "PyTorch's 'ctc_loss' is not supported", "opgen list"),
    ("x.to(torch.float8_e4m3fnuz)", 12, "'torch.float8_e4m3fnuz' is not supported", ""),
    ("x * math.gamma(3)", 10, "'math.gamma' is not supported", ""),
    ("x.H", 3, "'H' is not supported", ""),
    ("x.repeat_interleave(i)", 1, "the shape depends on a tensor's values", "output_size"),
    ("p[i].copy_(x)", 1, "makes a copy, so 'copy_' would leave the table as it is", "p[index] = "),
    ("p.t_()", 3, "'t_' is not supported", ""),
    ("p.add_(p.t())", 1, "reads a view of what it writes", "clone()"),
    ("v = p.flatten(); p.add_(1); return v * 1", 36, "depending on the source's strides", "clone()"),
    ("v = p.contiguous(); p.add_(1); return v[0]", 39, "contiguous()", "clone()"),
    ("raise exec('0')", 1, "not supported", ""),
]


@pytest.mark.parametrize(("text", "column", "cause", "suggestion"), REFUSED, ids=[row[0] for row in REFUSED])
def test_refusal(text, column, cause, suggestion):
    head = spec("op(Tensor x, Tensor(a!) p, Tensor i) -> Tensor", "?", arg_dtypes={"i": ["int64"]})
    heading, _, marker = errors(head.replace("'?'", f"|\n  {text}")).split("\n")[:3]
    assert heading.startswith(f"op_specs/op.yaml:7:{column + 2}: ")
    assert cause in heading
    assert suggestion in marker


def test_a_helper_cannot_read_its_own_name_before_it_assigns_it():
    text = "k = 2\ndef f(v):\n  k = k + 1\n  return v * k\nf(x)"
    assert "reads 'k' before it assigns it" in errors(spec("op(Tensor x) -> Tensor", text))


def test_a_check_that_python_skips_raises_nothing():
    operator = analysed(loaded("op(Tensor x, int n) -> Tensor", checks=["n == 0 or 6 % n == 0"]), "x * n")
    assert run(operator, M, 0)[0].abs().sum() == 0
    with pytest.raises(RuntimeError, match="expected n == 0 or"):
        run(operator, M, 4)

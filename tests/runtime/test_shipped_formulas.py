"""The formulas that ship in a package give what Python gives for the spec's text."""

import pytest
import torch
from support.specs import REPOSITORY, spec
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from opgen.emit.formulas import formula_of
from opgen.project.compile import load_specs
from opgen.spec.source import Source

X = torch.linspace(-2, 2, 12).view(3, 4)


def formula(*arguments, **keys):
    (read,) = load_specs([Source("op.yaml", spec(*arguments, **keys))], [])
    return formula_of(read)


def test_every_catalog_formula_compiles_and_has_sample_shapes():
    sources = [Source(str(path), path.read_text()) for path in REPOSITORY.glob("op_specs/**/*.yaml")]
    formulas = {read.name: formula_of(read) for read in load_specs(sources, [])}
    shapes = next(formulas["rotary_embedding"].sample_shapes(head_size=16))
    tensors = {name: torch.empty(shape) for name, shape in shapes.items()}
    assert formulas["rotary_embedding"].accepts(head_size=16, **tensors)
    assert not formulas["rotary_embedding"].accepts(head_size=7, **tensors)
    assert next(formulas["rms_norm"].sample_shapes(normalized_shape=[5])) == {"x": (2, 3, 5), "weight": (5,)}
    assert torch.equal(formulas["eye"].compute(n=2, m=3)[0], torch.eye(2, 3))
    assert torch.equal(formulas["tril"].compute(x=X, diagonal=1)[0], X.tril(1))
    assert torch.equal(formulas["prod"].compute(x=X, dim=[0, -1], keepdim=True)[0], X.prod().view(1, 1))
    assert [formulas[name].has_true_gradient for name in ("add", "adamw_step", "mrope")] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("max(x, max)", X.clamp(min=0.5)),
        ("cos = cos(x)\nreturn cos + max(x, 0).values", X.cos() + X.amax(0)),
        ("index = index(1)\nreturn x * index", X * torch.arange(4)),
        ("def sin(v: unknown):\n    'Twice.'\n    return 2 * v\nreturn sin(x) + empty_like(x)", 2 * X),
    ],
)
def test_names_mean_what_they_do_to_the_generator(text, expected):
    (result,) = formula("op(Tensor x, float max=0.5) -> Tensor", text).compute(x=X)
    assert torch.equal(result, expected)


def test_a_message_stays_text():
    text = "assert mode != 'a', f'{1 / 0}'\nif mode == 'b':\n    raise ValueError(f'{1 / 0}')\nreturn x"
    made = formula("op(Tensor x, str mode) -> Tensor", text, checks=["mode != 'c'"])
    assert made.strings == ["a", "b", "c"]
    for mode in "ab":
        with pytest.raises((AssertionError, RuntimeError), match="1 / 0"):
            made.compute(x=X, mode=mode)


def test_tracing_adds_no_call_and_no_guard():
    made = formula("op(Tensor x) -> Tensor", "sin(x) * sqrt(max(H, 1))", shapes={"x": ["...", "2*H"]})
    traced = make_fx(lambda x: made.compute(x=x))(X)
    assert [str(node.target) for node in traced.graph.nodes][1:-1] == ["aten.sin.default", "aten.mul.Tensor"]
    with FakeTensorMode(shape_env=ShapeEnv()) as mode:
        made.compute(x=mode.from_tensor(X, static_shapes=False))
    assert mode.shape_env.guards == []


def test_new_tensors_are_made_beside_the_arguments():
    made = formula("op(Tensor x) -> Tensor", "x + arange(x.size(-1)) + index(0)")
    assert made.compute(x=X.to("meta"))[0].is_meta

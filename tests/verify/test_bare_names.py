"""The reference takes each bare name with the arguments that the generator lists for it."""

import ast

import torch

from opgen.frontend.library import ALIASES, library, public_names
from opgen.runtime.bare_names import bare_function

X = torch.full((2, 2), 0.5)
TENSORS = "input x tensor other exponent end tensor1 tensor2 weight bias values target min max".split()
VALUES = {
    **dict.fromkeys(TENSORS, X),
    **dict.fromkeys(["condition", "mask"], X > 0),
    **dict.fromkeys("size sizes shape dims normalized_shape".split(), (2, 2)),
    **dict.fromkeys("x1 x2 input1 input2 anchor positive negative var running_mean running_var".split(), X),
    "tensors": (X, X),
    "src": X,
    "index": torch.tensor([0]),
    "pad": (1, 1),
    "equation": "i,i",
}
OWN_VALUES = {
    **{name: {"source": X} for name in ("index_add", "index_copy")},
    "unfold": {"size": 1},
    "select": {"index": 1},
    "index_put": {"indices": (torch.tensor([0]),)},
    "scatter_reduce": {"reduce": "sum"},
    "arange": {"end": 2},
    "linspace": {"end": 2},
    "logspace": {"end": 2},
}


def _calls(name):
    """With every argument given: by position where it can be, and then by name."""
    listed = library()[ALIASES.get(name, name)].definition.args
    defaults = dict(zip(reversed(listed.args), reversed(listed.defaults), strict=False))
    defaults |= dict(zip(listed.kwonlyargs, listed.kw_defaults, strict=True))
    known = VALUES | OWN_VALUES.get(name, {})

    def value(parameter):
        if parameter not in defaults or (name, parameter.arg) == ("arange", "end"):
            return known.get(parameter.arg, 1)
        return ast.literal_eval(defaults[parameter])

    first, named = ({p.arg: value(p) for p in group} for group in (listed.args, listed.kwonlyargs))
    yield [*first.values(), *([X[0] if name == "einsum" else 2] * 2 if listed.vararg else [])], named
    if not listed.vararg:
        yield [], first | named


def test_no_listed_call_is_a_type_error():
    refused = []
    for name in public_names():
        for values, named in _calls(name):
            try:
                bare_function(name)(*values, **named)
            except TypeError as error:
                refused.append(f"{name} with {len(values)} and {list(named)}: {str(error)[:80]}")
            except (RuntimeError, IndexError, ValueError):  # the values do not suit every function
                pass
    assert not refused, "\n".join(refused)


def test_the_gradient_of_a_variance_over_an_empty_list_of_dimensions():
    """The list means all of them. torch.var's own gradient is infinite here."""
    x = torch.tensor([[1.0, 2.0, 4.0], [0.0, 1.0, 1.0]], requires_grad=True)
    (gradient,) = torch.autograd.grad(bare_function("var")(x, ()), x)
    torch.testing.assert_close(gradient, torch.tensor([[-0.2, 0.2, 1.0], [-0.6, -0.2, -0.2]]))

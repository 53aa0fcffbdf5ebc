"""Which of ATen's operators a formula stands in for."""

import pytest
from support.specs import spec

from opgen.emit.routes import route
from opgen.project.scaffold import loaded


@pytest.mark.parametrize(
    ("arguments", "compute", "expected"),
    [
        ("Tensor x, float p", "torch.norm(x, p)", ("norm", ["self", "p"])),
        ("Tensor x, float p", "torch.linalg.norm(x, p)", ("linalg_norm", ["self", "ord"])),
        ("Tensor x, bool k", "x.var(k)", ("var", ["self", "unbiased"])),
        ("Tensor x, int k", "x.var(k)", ("var", ["self", "dim"])),
        ("Tensor x, int k", "torch.max(x, k)", ("max", ["self", "dim"])),
        ("Tensor x, Tensor y", "torch.max(x, y)", ("max", ["self", "other"])),
        ("Tensor x, Tensor m, Tensor y", "x.where(m, y)", ("where", ["self", "condition", "other"])),
        ("Tensor x", "torch.special.expit(x)", ("sigmoid", ["self"])),
        ("Tensor x", "torch.nn.functional.logsigmoid(x)", ("log_sigmoid", ["self"])),
        ("Tensor x, Tensor y", "x.type_as(y)", None),  # ATen's may give x itself
        ("Tensor x", "add(x, x)", None),
        ("Tensor x", "x.abs().sqrt()", None),
    ],
)
def test_the_namespace_and_the_overload_count(arguments, compute, expected):
    found = route(loaded("op", spec(f"op({arguments}) -> Tensor", compute)))
    assert (found and (found.aten, found.parameters)) == expected


def test_a_shape_changes_the_result():
    assert route(loaded("op", spec("op(Tensor x) -> Tensor", "sqrt(x)", shape=[2, 3]))) is None

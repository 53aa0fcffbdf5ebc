"""Schemas mean what PyTorch's own parser makes of them."""

import pytest
import torch
from support.specs import errors, render, spec

from opgen.spec.schema import parse_schema
from opgen.spec.source import Text


def meaning(text):
    schema = torch._C.parse_schema(text)
    sets = [a.alias_info and a.alias_info.before_set for a in (*schema.arguments, *schema.returns)]
    arguments = [
        (a.name, str(a.type), a.N, a.kwarg_only, a.is_write, a.default_value) for a in schema.arguments
    ]
    return arguments, [each and sets.index(each) for each in sets]


@pytest.mark.parametrize(
    "text",
    [
        "f(Tensor! x, Tensor !y, Tensor(a!) z) -> Tensor(a!)",
        "f(Tensor(a! -> a) x) -> Tensor(a! -> a)",
        "f(Tensor x, bool a=1, bool b=0, int c=True, float d=True, int e=1e3) -> Tensor",
        "f(Tensor x, float a=- 5, int b=- 5, int[] c=[- 1], int d=Mean, int[10] e=1) -> Tensor",
        "f(Tensor x, int a=9223372036854775807, int[] b=[-9223372036854775808]) -> Tensor",
        "f(Tensor x, number a, DeviceIndex b, SymBool c) -> Tensor",
        "f(Tensor x,  # the input\n str mode='#') -> Tensor  # a comment",
    ],
)
def test_as_pytorch_reads_it(text):
    assert meaning(str(parse_schema(Text.typed(text, "")))) == meaning(text)


def test_other_spellings_give_the_same_operator():
    compute = "x.copy_(x * 2 if a and not b else -x)"
    plain = render(spec("op(Tensor(a!) x, bool a=True, bool b=False) -> ()", compute))
    assert render(spec("op(Tensor! x, bool a=true, bool b=false) -> None", compute)) == plain


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("Tensor x, bool a=2) -> Tensor", "2 is no default for a bool"),
        ("Tensor x, int a=1e30) -> Tensor", "1e30 is no default for a int"),
        ("Tensor x, int a=9223372036854775808) -> Tensor", "out of range"),
        ("Tensor x, str a=1) -> Tensor", "1 is no default for a str"),
        ("Tensor x, ScalarType t=long) -> Tensor", "ScalarType? name=None"),
        ("Tensor! x) -> Tensor!", "mark both as Tensor(a!)"),
        ("Tensor! x) -> Tensor(a!)", "no argument is marked (a!)"),
        ("Tensor(a! -> *) x) -> ()", "keeps its memory"),
    ],
)
def test_what_is_refused(arguments, message):
    assert message in errors(spec(f"op({arguments}", "x"))

"""From options to the calls that they ask for."""

import pytest
import torch
from support.specs import plan, spec

from opgen.dtypes import Dtype
from opgen.errors import UsageError
from opgen.speed.request import MAIN, parse_requests, parse_shape

SCHEMA = (
    "op(Tensor x, Tensor? bias=None, Scalar alpha=1, float eps=0.1, int[1] dim=[], bool flip=False, "
    'str mode="a", *, ScalarType? dtype=None, Device? device=None) -> Tensor'
)
SPEC = plan(spec(SCHEMA, "x", ["float16", "float32"]))[0].operator.spec


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("4096x1024", (4096, 1024)),
        ("2X3", (2, 3)),
        ("[2, 3]", (2, 3)),
        ("(5,)", (5,)),
        ("8x4k", (8, 4096)),
        ("64M", (1 << 26,)),
        ("[]", ()),
    ],
)
def test_shape(text, shape):
    assert parse_shape(text) == shape


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("alpha=2", 2),
        ("alpha=-2.0", -2.0),
        ("alpha=true", True),
        ("eps=1", 1.0),
        ("dim=-1", (-1,)),
        ("dim=[0, 2]", (0, 2)),
        ("dim=[]", ()),
        ("flip=False", False),
        ('mode="tanh"', "tanh"),
        ("mode=None", "None"),
        ("dtype=torch.half", Dtype.FLOAT16),
        ("bias=None", None),
    ],
)
def test_an_argument_takes_its_type_from_the_schema(text, value):
    (given,) = parse_requests(SPEC, arguments=[text])[0].arguments.values()
    assert (given, type(given)) == (value, type(value))


def strides_under(text):
    return parse_requests(SPEC, layouts=[text])[0].layouts[MAIN].strides("x", (2, 3, 5))


@pytest.mark.parametrize(
    ("text", "view"),
    [
        ("transposed", lambda: torch.empty(2, 5, 3).mT),
        ("permuted:2,0,1", lambda: torch.empty(5, 2, 3).permute(1, 2, 0)),
        ("sliced:4x7x9", lambda: torch.empty(4, 7, 9)[:2, :3, :5]),
        ("strides:0,10,2", lambda: torch.empty(3, 10)[:, ::2].expand(2, 3, 5)),
    ],
)
def test_a_layout_is_that_of_the_view(text, view):
    assert (view().shape, view().stride()) == ((2, 3, 5), strides_under(text))


@pytest.mark.parametrize("text", ["permuted:0,1,1", "permuted:1,0", "sliced:2x2x9", "strides:1"])
def test_a_layout_must_fit_the_shape(text):
    with pytest.raises(UsageError, match=r"needs .*'x' has the shape \[2, 3, 5\]"):
        strides_under(text)


def test_each_shape_runs_in_each_dtype():
    requests = parse_requests(SPEC, ["4x8", "bias=8", "2x6", "bias=6"], ["fp16,float32", "bias=bf16"])
    calls = [{MAIN: (4, 8), "bias": (8,)}, {MAIN: (2, 6), "bias": (6,)}]
    expected = [(dtype, call) for dtype in (Dtype.FLOAT16, Dtype.FLOAT32) for call in calls]
    assert [(request.dtype, request.shapes) for request in requests] == expected
    assert requests[0].dtypes == {"bias": Dtype.BFLOAT16}
    assert [(request.dtype, request.shapes) for request in parse_requests(SPEC)] == [(Dtype.FLOAT32, {})]


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("shapes", "4x", "not a shape"),
        ("shapes", "", "not a shape"),
        ("shapes", "-4", "not a shape"),
        ("shapes", "4x0", "no elements"),
        ("shapes", "9999Mx9999M", "more elements"),
        ("shapes", "bais=8", "did you mean 'bias'"),
        ("shapes", "eps=8", "no tensor 'eps'"),
        ("dtypes", "flaot32", "did you mean 'float32'"),
        ("dtypes", "int8", "op_specs/op.yaml lists float16, float32"),
        ("arguments", "eps", "NAME=VALUE"),
        ("arguments", "eps=None", "no value for 'float eps=0.1'"),
        ("arguments", "flip=2", "no value"),
        ("arguments", f"dim={2**63}", "no value"),
        ("arguments", "x=1", "--shape x="),
        ("arguments", "device=cpu", "always the NPU"),
        ("layouts", "sideways", "write transposed, permuted"),
        ("layouts", "strides:1,-1", "write transposed, permuted"),
        ("layouts", "eps=transposed", "no tensor 'eps'"),
        ("ranges", "x=2:1", "the lower first"),
        ("ranges", "x=0:inf", "finite"),
        ("ranges", "x=1", "two finite numbers"),
    ],
)
def test_refusal(option, text, message):
    with pytest.raises(UsageError, match=message):
        parse_requests(SPEC, **{option: [text]})

"""Failing inputs shrink in shape and in value, and their text gives the same bits back."""

import json
import re

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.specs import plan, spec

from opgen.errors import UsageError
from opgen.verify.sample import Operand, Sample
from opgen.verify.sample_text import from_json, in_words, to_json
from opgen.verify.shrinking import shrunk

SCHEMA = "op(Tensor x, Tensor? w=None, int[] sizes=[], float k=0.5, ScalarType? dtype=None) -> Tensor"
DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128".split()


def _spec(**keys):
    return plan(spec(SCHEMA, "x * k", backward="none", **keys))[0].operator.spec


SPEC = _spec()


def _random(*shape, layout="dense"):
    return Operand(torch.randn(shape, generator=torch.Generator().manual_seed(0)) * 4, layout)


def _smallest(fails, of=SPEC, **inputs):
    sample = Sample({"x": None, "w": None, "sizes": (), "k": 0.5, "dtype": None, **inputs})
    assert fails(**sample.arguments())
    words = in_words(shrunk(of, sample, lambda candidate: bool(fails(**candidate.arguments()))))
    return [line for line in words if line.split()[0] in inputs]


def test_one_value_is_found_among_many():
    x = _random(300, 70, layout="row slice")
    x.values[171, 33] = 123.456
    assert _smallest(lambda x, **_: (x > 110).any(), x=x) == ["x = float32[]: 123.0"]


def test_a_size_shrinks_to_its_boundary():
    assert _smallest(lambda x, **_: x.numel() > 11000, x=_random(50, 7, 100)) == [
        "x = float32[11001]: all 0.0"
    ]


def test_a_layout_stays_if_it_is_the_cause():
    x = _random(37, 65, layout="reversed")
    assert _smallest(lambda x, **_: not x.is_contiguous(), x=x) == [
        "x = float32[2, 2], reversed: 0.0, 0.0, 0.0, 0.0"
    ]


def test_two_values_that_are_far_apart_come_together():
    x = _random(5000)
    x.values[[7, 4321]] = torch.tensor([torch.inf, -torch.inf])
    assert _smallest(lambda x, **_: x.sum().isnan(), x=x) == ["x = float32[2]: inf, -inf"]


def test_sizes_that_must_agree_shrink_together():
    def fails(x, w, sizes, **_):
        agree = w is not None and x.dim() == 2 and sizes == w.shape == (x.shape[-1] / 2,)
        return agree and len(w) >= 3

    assert _smallest(fails, x=_random(9, 128), w=_random(64), sizes=(64,)) == [
        "x = float32[1, 6]: 0.0, 0.0, 0.0, 0.0, 0.0, 0.0",
        "w = float32[3]: 0.0, 0.0, 0.0",
        "sizes = (3,)",
    ]


def test_other_arguments_become_plain():
    found = _smallest(lambda k, **_: k > 2.2, x=_random(4), w=_random(4), k=2.71828, dtype=torch.int8)
    assert found == ["x = float32[]: 0.0", "w = None", "k = 3.0", "dtype = None"]


def test_values_stay_in_their_range():
    ranged = _spec(test={"ranges": {"x": [2.5, 9]}})
    x = Operand(torch.linspace(3, 8, 100))
    assert _smallest(lambda x, **_: True, ranged, x=x) == ["x = float32[]: 2.5"]


@pytest.mark.parametrize(
    ("dtype", "bounds", "plain"),
    [
        ("float32", [0.01, 0.1], 0.055),
        ("float32", [0.7, 0.8], 0.75),
        ("float16", [0.1, 0.7], 0.4),
        ("float64", [0.7, 0.8], 0.7),
    ],
)
def test_a_range_whose_ends_round_out_of_it_gives_its_middle(dtype, bounds, plain):
    x = Operand(torch.linspace(*bounds, 100, dtype=getattr(torch, dtype))[10:90])
    found = _smallest(lambda x, **_: x.numel() >= 20, _spec(test={"ranges": {"x": bounds}}), x=x)
    assert found == [f"x = {dtype}[20]: all {plain}"]


def test_values_stay_as_they_are_if_their_dtype_has_none_in_the_range():
    ranged = _spec(test={"ranges": {"x": [0.1, 0.1]}})
    assert _smallest(lambda x, **_: True, ranged, x=Operand(torch.full((9,), 0.1))) == ["x = float32[]: 0.1"]


@given(st.sampled_from(DTYPES), st.lists(st.integers(0, 5), max_size=3), st.booleans(), st.integers(0, 999))
def test_text_gives_the_same_bits_back(name, shape, is_sparse, seed):
    dtype, generator = getattr(torch, name), torch.Generator().manual_seed(seed)
    values = torch.zeros(shape, dtype=dtype)
    flat = values.flatten()[:: 7 if is_sparse else 1]
    # Bytes that are mostly 255 make NaNs with a sign and a payload.
    data = torch.randint(0, 400, (len(flat), dtype.itemsize), generator=generator).clamp(max=255).byte()
    flat.copy_((data % 2 if dtype is torch.bool else data).view(dtype).flatten())
    inputs = {"x": Operand(values, "offset"), "w": None, "sizes": (2, 3), "k": -0.1, "dtype": dtype}
    back = from_json(to_json(Sample(inputs)), SPEC)
    x = back.inputs["x"]
    assert (x.layout, x.values.dtype, x.values.shape) == ("offset", dtype, values.shape)
    assert bytes(x.values.untyped_storage()) == bytes(values.untyped_storage())
    assert {**back.inputs, "x": None} == {**inputs, "x": None}


X = {"dtype": "float32", "shape": [2], "values": [1, 2]}


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([], "takes a JSON object"),
        ({}, "at 'x': it is missing"),
        ({"x": X, "size": 1}, "op has no such argument. did you mean 'sizes'?"),
        ({"x": X | {"shape": [3]}}, "takes 3 values, not 2"),
        ({"x": X | {"shape": [2**40]}}, "elements at most"),
        ({"x": X | {"shape": [-1]}}, "negative"),
        ({"x": X | {"dtype": "nn"}}, "'nn' is no dtype"),
        ({"x": X | {"layout": "odd"}}, "one of: dense"),
        ({"x": X | {"values": [1, "two"]}}, "at 'x'"),
        ({"x": {"dtype": "float32", "shape": [2], "all": 0, "but": {"2": 1}}}, "out of bounds"),
        ({"x": {"values": [1]}}, "a tensor has dtype, shape"),
        ({"x": X, "k": "big"}, "declared as float k=0.5"),
        ({"x": X, "@mode": "out"}, "no 'out' variant"),
        ({"x": X, "@mode": "gradient"}, "no gradient"),
        ({"x": X, "@grad0": 1}, "at '@grad0'"),
    ],
)
def test_a_bad_input_is_refused(entries, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        from_json(json.dumps(entries), SPEC)

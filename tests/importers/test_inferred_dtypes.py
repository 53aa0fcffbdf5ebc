"""The dtypes that `opgen new --compute` gives a spec."""

import pytest
import yaml
from support.specs import errors, plan

from opgen.project.scaffold import NewOperator, spec_text

FLOATS = ["float32", "float16", "bfloat16"]
INTEGERS = ["int32", "int64", "int16", "int8", "uint8"]
MASK, INDEX = {"m": ["bool"]}, {"i": ["int64", "int32"]}


@pytest.mark.parametrize(
    ("compute", "given", "dtypes", "own"),
    [
        ("x * ~m", {}, FLOATS, MASK),
        ("x * ~m", {"schema": "(Tensor x, Tensor m) -> Tensor"}, FLOATS, MASK),
        ("x * ~m", {"dtypes": "int32"}, ["int32"], None),
        ("x * (m & n | k ^ m)", {}, FLOATS, {name: ["bool"] for name in "mnk"}),
        ("x * (m & (x > 0))", {"dtypes": "int32"}, ["int32"], MASK),
        ("x * torch.bitwise_not(m)", {}, FLOATS, MASK),
        ("keep = ~m[:, None]\nreturn torch.where(keep, x, 0)", {"dtypes": "int8"}, ["int8"], MASK),
        ("x = x > 0\nreturn where(x, y, 0)", {}, FLOATS, None),
        ("x.where(m, y)", {}, FLOATS, MASK),
        ("F.silu(x).masked_fill(m.unsqueeze(-1), 0)", {}, FLOATS, MASK),
        ("x.masked_fill(mask=m, value=0)", {}, FLOATS, MASK),
        ("where(m.bool(), x, 0)", {}, FLOATS, None),
        ("scale * ((q >> 4) & 15)", {}, FLOATS, {"q": INTEGERS}),
        ("(a & b) != 0", {}, [*INTEGERS, "bool"], None),
        ("a << b", {}, INTEGERS, None),
        ("table[i.view(-1) + 1]", {}, FLOATS, INDEX),
        ("F.embedding(i, table)", {}, FLOATS, INDEX),
        ("x * F.one_hot(i, 4)", {}, FLOATS, INDEX),
        ("x / x.shape[d]", {}, FLOATS, None),
        ("arange(n)[:, None] >= arange(n)", {}, ["bool"], None),
        ("arange(n), arange(n) / 2", {}, [*FLOATS, "int64"], None),
    ],
)
def test_a_use_decides(compute, given, dtypes, own):
    text = spec_text(NewOperator("op", compute, **given))
    written = yaml.safe_load(text)
    assert (written["dtypes"], written.get("arg_dtypes")) == (dtypes, own)
    assert plan(text + "backward: none\n")


def test_a_caret_for_a_power_is_still_refused():
    assert "**" in errors(spec_text(NewOperator("op", "x ^ 2")))

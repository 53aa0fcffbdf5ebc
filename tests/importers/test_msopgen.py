"""msopgen's prototypes, as specs."""

import json
import re

import pytest
import torch
from importers.in_python import run_formula
from support.specs import plan

from opgen.errors import UsageError
from opgen.importers.msopgen import from_msopgen
from opgen.project.scaffold import NewOperator, spec_text


def tensor(name, types=("fp16", "float"), formats="ND", param_type="required"):
    return {"name": name, "param_type": param_type, "format": formats, "type": types}


def attr(name, kind, **default):
    return {"name": name, "type": kind, "param_type": "optional" if default else "required", **default}


def prototype(inputs=("x", "y"), outputs=("z",), attrs=(), op="AddCustom"):
    inputs, outputs = ([tensor(t) if isinstance(t, str) else t for t in each] for each in (inputs, outputs))
    return {"op": op, "language": "cpp", "input_desc": inputs, "output_desc": outputs, "attr": attrs}


@pytest.fixture
def convert(tmp_path):
    def run(content, name="add_custom", **given):
        text = content if isinstance(content, str) else json.dumps(content, indent="\t")
        (tmp_path / "ops.json").write_text(text, encoding="utf-8-sig")
        new = from_msopgen(tmp_path / "ops.json", NewOperator(name, **given))
        (planned,) = plan(spec_text(new))
        return planned.operator.spec, new.notes

    return run


def _names(dtypes):
    return [dtype.value for dtype in dtypes]


def test_one_of_several_is_taken_by_name(convert):
    both = [prototype(), prototype(["a"], op="LeakyReluV2")]
    assert str(convert(both)[0].schema) == "add_custom(Tensor x, Tensor y) -> Tensor z"
    assert str(convert(both, "leaky_relu_v2")[0].schema) == "leaky_relu_v2(Tensor a) -> Tensor z"
    assert convert(both[0], "any_name")[0].name == "any_name"
    with pytest.raises(UsageError, match="It has: add_custom, leaky_relu_v2"):
        convert(both, "other")


def test_attributes_and_optional_inputs(convert):
    attrs = [
        attr("lambda", "float", default_value="1e-5"),
        attr("axes", "list_int", default_value=[0, -1]),
        attr("pads", "listInt", default_value="[1, 2]"),
        attr("exact", "bool", default_value=False),
        attr("mode", "string", default_value=""),
        attr("count", "int", default_value=""),
        attr("group", "int"),
    ]
    spec, _ = convert([prototype(["x", tensor("bias", param_type="optional")], attrs=attrs)])
    assert spec.schema.parameter_list == (
        "Tensor x, Tensor? bias, float lambda_=1e-05, int[] axes=[0, -1], int[] pads=[1, 2], "
        'bool exact=False, str mode="", int? count=None, *, int group'
    )


@pytest.mark.parametrize(
    ("kind", "written", "value"),
    [
        *(("list_int", text, (0,)) for text in ("{0}", "[0]", "(0,)", "0", 0, ["0"])),
        ("list_int", "{ 1, -2, 0x10 }", (1, -2, 16)),
        ("list_int", "{}", ()),
        ("int", "-1L", -1),
        ("int", "010", 8),
        ("int", 2.0, 2),
        ("float", "1e-5f", 1e-5),
        ("float", "2", 2.0),
        ("bool", "True", True),
        ("bool", 0, False),
        ("str", "", ""),
    ],
)
def test_a_default_as_json_python_or_cpp_spells_it(convert, kind, written, value):
    spec, _ = convert(prototype(attrs=[attr("k", kind, default_value=written)]))
    assert repr(spec.schema.arguments[-1].default.value) == repr(value)


def test_the_lists_run_in_parallel(convert):
    types, formats = ["fp16", "float", "double", "bf16", "int32"], ["ND", "NCHW", "ND", "ND", "FRACTAL_NZ"]
    inputs = [tensor("mask", "bool"), tensor("x", types, formats), tensor("scale", ["float"])]
    outputs = [
        tensor("q", "int8"),
        tensor("s", "float"),
        tensor("wide", ["float", "float", "double", "bf16", "int32"]),
    ]
    spec, notes = convert(prototype(inputs, outputs), compute="h = x * mask\nreturn h * scale, h, h")
    assert _names(spec.dtypes) == ["float16", "float32", "bfloat16"]
    assert {name: _names(own) for name, own in spec.arg_dtypes.items()} == {
        "mask": ["bool"],
        "scale": ["float32"],
    }
    assert notes == (
        "Left out: the combinations with the format FRACTAL_NZ.",
        "Left out: the combinations with the type double.",
    )
    for given, wide in [(torch.half, torch.float), (torch.bfloat16, torch.bfloat16)]:
        one = torch.ones(1)
        results = run_formula(spec.compute, {"mask": one > 0, "x": one.to(given), "scale": one})
        assert [result.dtype for result in results] == [torch.int8, torch.float, wide]


def test_an_output_with_an_inputs_name_is_written(convert):
    spec, _ = convert(prototype(["var", "delta"], ["var"]))
    assert str(spec.schema) == "add_custom(Tensor(a!) var, Tensor delta) -> Tensor(a!)"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[\n {"op": "A",}]', "ops.json:2:13: this is not JSON"),
        ("[" * 5000, "too deep"),
        ([], "It has: none"),
        ([1], "ops.json:2:2: expected a JSON object"),
        ({"name": "x"}, 'this has no "op"'),
        (prototype(outputs=[]), "needs a required input and an output"),
        (prototype([tensor("xs", param_type="dynamic")]), "ops.json:7:18: 'xs' is dynamic"),
        (prototype(["x", tensor("y", ["fp16"] * 3)]), "'x' lists 2 types, and another list has 3"),
        (prototype([tensor("x", formats="NC1HWC0")]), "does not have the format NC1HWC0"),
        (prototype([tensor("x", [])]), "'x' lists no type"),
        (prototype([tensor("x", "fp16")]), "the type of 'z' does not follow"),
        (prototype(attrs=[attr("scales", "list_float")]), "'scales' is a list_float"),
        (prototype(attrs=[attr("k", "int", default_value="many")]), "no default for this int"),
        (prototype(attrs=[attr("k", "list_int", default_value={"a": 1})]), "no default for this int"),
        (prototype(attrs=[attr("k", "list_int", default_value="{0.5}")]), "no default for this int"),
        (prototype(attrs=[attr("k", "list_int", default_value="{0]")]), "no default for this int"),
        (prototype(["x) -> (); y"]), "ops.json:"),
        (prototype(["x, Tensor y"]), "cannot name"),
    ],
)
def test_what_cannot_be_converted_is_refused(convert, content, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        convert(content)

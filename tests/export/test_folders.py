"""What an exported folder holds, and what is refused. Nothing here is compiled."""

import fnmatch
import itertools
import json
import posixpath
import re
from pathlib import Path

import pytest
import torch
from support.exported import BLEND, folder_of
from support.specs import render, spec

from opgen.dtypes import COMPUTED, Dtype, WideDtype
from opgen.export.aicpu.element_code import function_name
from opgen.export.folder import is_starter
from opgen.frontend.library import library
from opgen.ir.graph import Node, Role
from opgen.passes.lowering.primitives import IN_FLOATS, IN_INTEGERS
from opgen.passes.signatures import Signature
from opgen.project.catalog import catalog
from opgen.spec.source import SpecError

GOLDEN = Path(__file__).with_name("golden")
COMPLEX = {"aicpu_dtypes": ["complex64"]}


@pytest.mark.parametrize("text", ["sqrt", BLEND], ids=["sqrt", "blend"])
def test_golden_files(text, tmp_path):
    """Those that the export adds. The kernel and its tiling are the torch package's."""
    folder = folder_of(text, "vector", "aicpu")
    stem = folder.interface.stem
    borrowed = [f"op_kernel/{stem}{part}{end}.h" for part in ("", "_general") for end in ("", "_tiling_data")]
    if text is BLEND:
        borrowed.append("op_kernel_aicpu/blend_aicpu.cpp")  # too long to read
    own = {
        path: text for path, text in folder.files.items() if "_common" not in path and path not in borrowed
    }
    for path, content in own.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(content)
    kept = {p.relative_to(GOLDEN / stem).as_posix(): p.read_text() for p in (GOLDEN / stem).rglob("*.*")}
    changed = sorted(path for path in own.keys() | kept.keys() if own.get(path) != kept.get(path))
    assert not changed, f"to accept the change: rm -r {GOLDEN / stem}; cp -r {tmp_path} {GOLDEN / stem}"


def test_the_kernel_and_the_tiling_are_the_torch_packages():
    def code(text):
        return [line for line in text.splitlines()[1:] if not line.startswith("#include")]

    text = catalog()["bias_gelu"].read_text()
    package, files = render(text), folder_of(text, "vector").files
    shared = {path.partition("/")[2].replace(".inc", ".cpp"): path for path in files if "/_common/" in path}
    shared = {name: path for name, path in shared.items() if not name.startswith("_common/registry/")}
    assert {"_common/host/strided_tiler.cpp", "_common/kernel/strided_operands.h"} <= shared.keys()
    for name, path in shared.items():
        assert code(files[path]) == code(package[f"csrc/{name}"])
    own = "csrc/bias_gelu/dav-2201/bias_gelu"
    assert code(files["op_kernel/bias_gelu_general_tiling_data.h"]) == code(
        package[f"{own}_general_tiling_data.h"]
    )
    tiling = re.search(r"(?s)\nnamespace host \{.*\}  // namespace host\n", package[f"{own}_tiling.cpp"])[0]
    assert tiling in files["op_host/bias_gelu_tiling.cpp"]
    for part, count in (("", 3), ("_general", 4)):
        classes = re.findall(r"(?s)\nclass Kernel.*?\n};\n", package[f"{own}{part}.asc"])
        assert len(classes) == count
        assert all(each in files[f"op_kernel/bias_gelu{part}.h"] for each in classes)


def test_an_operator_of_one_tensor_exports_no_shared_checking():
    files = {path: text for path, text in folder_of("sqrt", "vector").files.items() if not is_starter(path)}
    assert len(files) <= 17 and sum(text.count("\n") for text in files.values()) <= 1010


@pytest.mark.parametrize(
    ("styles", "soc"),
    [
        (["vector"], "ascend910b"),
        (["aicpu"], "ascend910b"),
        (["reg", "aicpu"], "ascend950"),
        (["simt"], "ascend950"),
        (["atvoss"], "ascend950"),
    ],
)
def test_a_folder_is_self_contained_and_suits_ops_maths_patterns(styles, soc):
    files = folder_of("addcmul", *styles, soc=soc, prefix="my").files
    for path, text in files.items():
        for name in re.findall(r'#include "(?!op_common|aclnn_)([^"]*(?:_common|addcmul|\.\.)[^"]*)"', text):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            assert target in files
            assert target.startswith("op_kernel/") or not path.startswith("op_kernel/")
    patterns = [
        "op_host/my_addcmul_def*.cpp",
        "op_host/*_infershape*.cpp",
        "op_host/*_tiling*.cpp",
        "op_kernel/my_addcmul.cpp",
        "op_kernel_aicpu/*_aicpu.cpp",
        "examples/test_*_my_addcmul.cpp",
    ]
    sources = fnmatch.filter(files, "*.cpp")
    assert len(sources) == 2 + sum(1 if style == "aicpu" else 3 for style in styles)
    assert all(sum(fnmatch.fnmatch(path, pattern) for pattern in patterns) == 1 for path in sources)
    assert any(path.startswith("op_kernel/") for path in files) == (styles != ["aicpu"])


def test_the_descriptor_lists_the_dtypes():
    entry = json.loads(folder_of("abs", "aicpu").files["op_kernel_aicpu/abs.json"])["Abs"]
    assert entry["input0"]["type"].endswith("DT_DOUBLE,DT_COMPLEX64,DT_COMPLEX128")
    assert "DT_DOUBLE" in entry["output0"]["type"] and "COMPLEX" not in entry["output0"]["type"]


def test_promotion_is_pytorchs():
    operator = folder_of("mul", "aicpu").interface.widened
    rule = operator.branches[0].results[0].dtype
    reals = [*COMPUTED, WideDtype.FLOAT64]
    for first, second, zero_dims in itertools.product(reals, reals, [(), (0,), (1,), (0, 1)]):
        tensors = [
            torch.ones(() if at in zero_dims else (1,), dtype=getattr(torch, dtype.value))
            for at, dtype in enumerate((first, second))
        ]
        found = Signature(operator, first, {0: first, 1: second}, frozenset(zero_dims)).dtype(rule)
        assert getattr(torch, found.value) == torch.result_type(*tensors)


def test_the_ai_cpu_has_every_function_that_a_formula_can_reach():
    code = "".join(text for path, text in folder_of("sqrt", "aicpu").files.items() if "/cpu/" in path)
    checks = {"checked_index", "checked_value"}
    lowered = (IN_FLOATS | IN_INTEGERS).keys() - {"pow", "trigamma", *checks}
    for function in library().values():
        if function.is_primitive and function.name.lstrip("_") in lowered and "_slope" not in function.name:
            node = Node(Role.PRIMITIVE, function, (), None, frozenset(), None)
            assert re.search(rf"^\w+ {function_name(node)}\(", code, re.MULTILINE), function.name


def test_names_that_canns_tools_use_are_changed():
    text = spec(
        "op(Tensor out, Tensor new, int result, int? k, bool has_k) -> Tensor", "out + new + result + has_k"
    )
    interface = folder_of(text, "vector").interface
    assert [port.name for port in (*interface.inputs, *interface.outputs)] == [
        "out",
        "new_value",
        "out_value",
    ]
    assert [attribute.name for attribute in interface.attributes] == [
        "result_value",
        "k",
        "has_k_value",
        "has_k",
    ]


@pytest.mark.parametrize(
    ("text", "style", "place", "reason"),
    [
        (spec("xor(Tensor x) -> Tensor", "x"), "vector", "xor", "give it a --prefix"),
        (spec("my_tiling(Tensor x) -> Tensor", "x"), "vector", "my_tiling", "all its files"),
        (
            spec("f(Tensor x, float a=1e-60) -> Tensor", "x + a"),
            "vector",
            "f",
            "cannot hold the default of 'a'",
        ),
        (spec("f(Tensor x) -> Tensor", "x + erf(x)", **COMPLEX), "aicpu", "erf", "no complex erf"),
        (spec("f(Tensor x) -> Tensor", "-F.relu6(x)", **COMPLEX), "aicpu", "relu6", "no complex maximum"),
        (spec("f(Tensor x) -> Tensor", "1 + (x > 0)", **COMPLEX), "aicpu", "x > 0", "no complex gt"),
        (spec("f(Tensor x) -> Tensor", "-x.int()", **COMPLEX), "aicpu", "int", "discard the imaginary part"),
        (spec("f(Tensor x) -> Tensor", "-2 ** x", **COMPLEX), "aicpu", "2 ** x", "must be a plain number"),
        (
            spec("f(Tensor x) -> Tensor", "abs(x).to(x.dtype)", **COMPLEX),
            "aicpu",
            "to",
            "cannot tell whether",
        ),
    ],
)
def test_refusals_point_at_their_cause(text, style, place, reason):
    with pytest.raises(SpecError, match=reason) as raised:
        folder_of(text, style)
    span = raised.value.problems[0].span
    assert span.source.text[span.start : span.end] == place


def test_complex_dtypes_do_not_hinder_the_ai_core():
    assert "op_kernel/f.cpp" in folder_of(spec("f(Tensor x) -> Tensor", "erf(x)", **COMPLEX), "vector").files


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (spec("f(Tensor x) -> Tensor", "x * 2", backward="none"), "its spec says 'backward: none'"),
        ("adamw_step", "it writes an argument"),
        ("argmax", "no float result depends on a float tensor"),
    ],
    ids=["none", "writes", "integers"],
)
def test_a_gradient_that_there_is_not(text, reason):
    with pytest.raises(SpecError, match=f"the gradient of \\w+ cannot be exported: {reason}"):
        folder_of(text, "vector", is_gradient=True)


def test_a_gradient_takes_the_results_gradients_first():
    text = spec(
        "f(Tensor x, Tensor n, Tensor? x_grad=None, float k=2) -> (Tensor, Tensor big, Tensor twice)",
        "return x * n, x > k, x * 2 if x_grad is None else x_grad * 2",
        ["float32", "int32"],
        arg_dtypes={"n": ["int8"]},
    )
    interface = folder_of(text, "vector", is_gradient=True, prefix="my").interface
    inputs = [port.name + "?" * port.optional for port in interface.inputs]
    assert (interface.op_type, inputs) == ("MyFGrad", ["out0_grad?", "twice_grad?", "x", "n", "x_grad?"])
    assert [each.name for each in interface.attributes] == ["k", "x_requires_grad", "x_grad_requires_grad"]
    assert [port.name for port in interface.outputs] == ["x_grad_value", "x_grad_grad"]
    assert interface.dtypes == (Dtype.FLOAT32,)

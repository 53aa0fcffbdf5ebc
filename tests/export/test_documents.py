"""The README, the calling example and the licence header."""

import subprocess

import pytest
import torch
from markdown_it import MarkdownIt
from support.exported import folder_of
from support.specs import spec

from opgen.dtypes import Dtype
from opgen.export.example.sample import sample_call
from opgen.export.interface import describe
from opgen.export.license import with_license_header
from opgen.frontend.analyse import analyse
from opgen.project.catalog import catalog
from opgen.project.compile import load_specs
from opgen.spec.source import Source
from opgen.toolchain.compiler import find_compiler
from opgen.verify.expectation import Expectation
from opgen.verify.reference import passes_checks

VIEWS = [
    ("f(Tensor x) -> Tensor", "x.t().flatten()[1::3].unsqueeze(0).expand(5, -1)", {}),
    ("f(Tensor x, Tensor y) -> Tensor", "stack([x, y], 1).permute(2, 0, 1).narrow(0, -3, 2).sum(1)", {}),
    (
        "f(Tensor x, int n) -> Tensor",
        "y = x.view(n, -1, 1).squeeze(2)\nreturn cat([y, y]).reshape(*x.shape, 2)",
        {},
    ),
    ("f(Tensor x, Tensor w) -> Tensor", "x[..., :128] * w", {"shapes": {"x": ["...", "3*H"], "w": [128]}}),
    ("f(Tensor x, int k) -> Tensor", "x * k", {"checks": ["k > 9", "x.dim() == 3"]}),
]


def _argument(call, position, value):
    if position in call.signature.inputs:
        return torch.ones(value, dtype=getattr(torch, call.signature.inputs[position].value))
    return getattr(torch, value.value) if isinstance(value, Dtype) else value


def test_pytorch_takes_each_examples_call_and_gives_its_outputs():
    texts = [path.read_text() for path in catalog().values()]
    for text in [*texts, *(spec(schema, compute, **more) for schema, compute, more in VIEWS)]:
        (loaded,) = load_specs([Source("op.yaml", text + "\nbackward: none" * ("backward:" not in text))], [])
        call = sample_call(describe(analyse(loaded), "ops", "my"))
        assert call, text
        values = (_argument(call, at, value) for at, value in enumerate(call.arguments))
        arguments = {a.name: value for a, value in zip(loaded.schema.arguments, values, strict=True)}
        assert passes_checks(loaded, arguments), text
        expected = Expectation(loaded, arguments)
        found = [(shape, getattr(torch, dtype.value)) for shape, dtype in call.results]
        assert found == [(v.shape, d) for v, d in zip(expected.values, expected.dtypes, strict=True)], text


def test_without_a_valid_call_there_is_no_example():
    files = folder_of(spec("f(Tensor x, int k) -> Tensor", "x * k", checks=["k == 7919"]), "vector").files
    assert not any("examples/" in path + text for path, text in files.items())


def test_users_text_stays_text_in_the_readme():
    doc = "# <b>x</b> *y* [a](b) _z_ `c` | $d$ &amp; \\"
    text = spec('f(Tensor x, str s="a|`b") -> Tensor', "x  # ```\n", doc=doc, checks=["(1 | 2) > 0"])
    html = MarkdownIt().enable("table").render(folder_of(text, "vector").files["README.md"])
    assert "<p># &lt;b&gt;x&lt;/b&gt; *y* [a](b) _z_ `c` | $d$ &amp;amp; \\</p>" in html
    assert "<code>&quot;a|`b&quot;</code>" in html and "x  # ```\n</code>" in html
    assert html.count("<h1>") == 1 and html.count("<h2>") == 5


@pytest.mark.parametrize("header", ["a */ b /* c", "/", "*\\\n/", "**//", "??/\n#error", "a\r#error\x85中"])
def test_a_licence_header_stays_a_comment(header):
    command = [*find_compiler().command, "-E", "-P", "-Wall", "-Werror", "-std=c++11", "-x", "c++", "-"]
    text = with_license_header("a.asc", "int a;\n", header)
    assert (
        subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout.strip()
        == b"int a;"
    )
    *comment, last = with_license_header("a/CMakeLists.txt", "f()\n", header).splitlines()
    assert last == "f()" and all(line[:2] in ("", "#", "# ") for line in comment)

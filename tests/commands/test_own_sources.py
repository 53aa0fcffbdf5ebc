"""Custom bodies and hand-written operators, from the commands down to their errors."""

import re

import pytest
from support.specs import REPOSITORY, errors, plan

from opgen.chips import DAV_2201, DAV_3510, find_soc
from opgen.export.folder import Recipe, render_folder
from opgen.project.compile import render_project
from opgen.project.project import Project
from opgen.project.scaffold import NewOperator, with_custom_body
from opgen.spec.settings import Settings
from opgen.spec.source import SpecError
from opgen.styles import AICPU, VECTOR

BODY = {"op_specs/op.h": "// mine\n"}
HEAD = 'schema: "op(Tensor x, Tensor? w, float k, str mode) -> Tensor"\ndtypes: [float32]\n'


def test_the_manuals_bodies_work_and_stay_the_users(opgen, tmp_path):
    opgen("init")
    for text, path in re.findall(
        r"(?s)```\w+\n((?:#|//) (\S+)\n.*?)```", (REPOSITORY / "docs/custom.md").read_text()
    ):
        (tmp_path / path).write_text(text)
    opgen("new", "mine", "--custom", "--dtypes", "float32")
    assert "3 passed, 0 failed" in opgen("test").stdout

    body = tmp_path / "op_specs/mine.h"
    edited = body.read_text().replace("AscendC::Add(", "AscendC::Sub(")
    body.write_text(edited)
    assert "+    AscendC::Sub(" in opgen("check", status=1).stdout
    script = "import torch, ascend_ops; x = torch.ones(1).npu(); print(ascend_ops.mine(x, x, 3).item())"
    assert opgen("run", "--", "python", "-c", script).stdout == "-2.0\n"
    opgen("check")
    body.write_text(broken := edited.replace("tile.alpha", "tile.beta"))
    line = broken[: broken.index("tile.beta")].count("\n") + 1
    assert f"op_specs/mine.h:{line}:" in opgen("build", status=1).output
    opgen("generate", "--force")
    assert body.read_text() == broken


def test_a_starter_that_is_not_the_formula_does_not_build(opgen, tmp_path):
    assert "op_specs/softmax.h does not compile yet" in opgen("new", "softmax", "--custom").stdout
    assert re.search(r"op_specs/softmax.h:\d+:.*Write Compute", opgen("build", status=1).output)


@pytest.mark.parametrize(
    ("compute", "dtypes", "is_finished"),
    [
        ("silu(x) * y", "float32, float16", True),
        ("x * (y > 0.1)", "float32, float16", False),  # in float16 that is 0.09998
        ("x * (y > 0.1)", "float32", True),
        ("silu(x) * (y > 0.5)", "float32, float16", True),
        ("(x * y).to(y.dtype) + x", "float16", False),
    ],
)
def test_a_starter_that_ignores_a_narrow_dtype_does_not_build(compute, dtypes, is_finished):
    _, body = with_custom_body(NewOperator("op", compute, dtypes=dtypes))
    assert "AscendC::Mul(" in body.text
    assert ("#error" not in body.text) == is_finished


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("custom: gone.h", "3:9: there is no file op_specs/gone.h"),
        ("custom: ../op.h", "must lie under op_specs/"),
        ("custom: /etc/op.h", "must lie under op_specs/"),
        ("custom: op.asc", "a .asc file is a whole operator"),
        ("custom: {scratch: {t: mask}}", "'custom' needs a 'body'"),
        ("custom: {body: op.h, scratch: {t: half}}", "unknown value 'half' for 't'"),
        ("custom: {body: op.h, scratch: {x: mask}}", "two things named 'x'"),
        ("custom: {body: op.h, scratch: {'a; b': mask}}", "'a; b' cannot name"),
        ("custom: {body: op.h, scalars: {s: x + 1}}", "3:35: a scalar is one number"),
        ("custom: {body: op.h, scalars: {s: kk}}", "3:35: unknown name 'kk'"),
        ("custom: {body: op.h, outputs: [x, x]}", "makes 1 tensor(s), and this lists 2"),
        ("custom: {body: op.h, outputs: [flaot16]}", "did you mean 'float16'"),
        ("custom: {body: op.h, outputs: [{shape: ['...']}]}", "add 'takes: rows'"),
        ("custom: {body: op.h, takes: rows, outputs: [{shape: [2, 3]}]}", "the first tensor's leading sizes"),
        ("custom: {body: op.h, takes: rows, outputs: [{shape: ['...', nope]}]}", "unknown name 'nope'"),
        ("custom: {body: op.h, outputs: [x]}\ncompute: x", "'compute' gives the outputs already"),
        ("custom: op.h\ncompute: x.sum(-1)", "add 'takes: rows'"),
        ("custom: op.h\nbackward: auto", "4:11: opgen cannot differentiate a custom body"),
        ("custom: op.h\nbackward: {x: grad * result}", "4:22: 'result' is worked out again"),
        ("custom: op.h\nkernel: aicpu", "its custom body is written for the tiles of a 'vector' kernel"),
        ("custom: op.h\ntiling: {tile_elems: 100000}", "the largest tile that fits"),
        ("custom: {body: op.h, takes: rows}\ntiling: {tile_elems: 64}", "gets one at a time"),
        ("compute: x\naten: 'a b'", "'aten' takes the name of an ATen operator"),
    ],
)
def test_a_bad_custom_key_is_refused(lines, message):
    assert message in errors(HEAD + lines, files=BODY)


def test_a_body_without_a_formula_can_have_written_gradients():
    (without,) = plan(HEAD + "custom: op.h", files=BODY)
    (written,) = plan(HEAD + "custom: op.h\nbackward: {x: grad * k, w: 0}", files=BODY)
    assert without.operator.backward is None
    assert written.kernels[1].instances[0].routine.steps


def test_export_serves_tiles_and_refuses_the_rest():
    def exported(key, style):
        (planned,) = plan(f'schema: "op(Tensor x) -> Tensor"\ndtypes: [float32]\n{key}', files=BODY)
        return render_folder(planned.operator, "ops", Recipe(find_soc("ascend910b"), (style,))).files

    assert "// mine" in exported("custom: op.h", VECTOR)["op_kernel/op_body.h"]
    with pytest.raises(SpecError, match="'aicpu' kernels cannot serve op: its custom body"):
        exported("custom: op.h", AICPU)
    with pytest.raises(SpecError, match="cannot be exported: its custom body takes rows"):
        exported("custom: {body: op.h, takes: rows}", VECTOR)


def _rendered(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return render_project(Project(root, Settings()), [DAV_2201, DAV_3510])


def test_each_chip_gets_its_own_hand_written_source(tmp_path):
    tree = _rendered(
        tmp_path,
        {
            'op_specs/a "b"/one.asc': '\ufeff// any\r\n#include "../util.h"\r\n',
            "op_specs/util.h": "// shared",
            "op_specs/dav-3510/one.asc": "// 950",
            "op_specs/dav-3510/two.asc": "// 950",
        },
    )
    assert tree["csrc/one/dav-2201/one.asc"].splitlines()[1:] == [
        r'#line 1 "op_specs/a \"b\"/one.asc"',
        "// any",
        '#include "one_own1_util.h"',
    ]
    assert tree["csrc/one/dav-2201/one_own1_util.h"].endswith("// shared\n")
    assert tree["csrc/one/dav-3510/one.asc"].endswith("// 950\n")
    assert "lacks the operator" in tree["csrc/two/dav-2201/two.asc"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"op_specs/my-op.asc": ""}, "'my-op' cannot name an operator"),
        ({"op_specs/a/one.asc": "", "op_specs/b/one.asc": ""}, "op_specs/a/one.asc has this name too"),
        ({"op_specs/one.asc": b"\n// \xd6\xd0"}, "one.asc:2:4: this is not UTF-8"),
        ({"op_specs/one.asc": '#include "../x.h"', "x.h": ""}, "one.asc:1:11: own code must lie under"),
        ({"op_specs/op.asc": "", "op_specs/op.yaml": HEAD + "compute: x"}, "op.yaml defines 'op' too"),
        (
            {
                "op_specs/all.asc": '\n  m.def("op(Tensor x) -> Tensor");',
                "op_specs/op.yaml": HEAD + "compute: x",
            },
            "all.asc:2:10: op_specs/op.yaml defines 'op' too",
        ),
    ],
)
def test_a_bad_hand_written_operator_is_refused(tmp_path, files, message):
    with pytest.raises(SpecError, match=re.escape(message)):
        _rendered(tmp_path, files)

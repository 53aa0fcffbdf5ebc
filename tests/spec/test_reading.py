"""Specs as people save and type them, and as nobody should."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.specs import plan, render, spec

from opgen.project.catalog import catalog
from opgen.spec.document import MAX_FILE_BYTES, read_source
from opgen.spec.source import SpecError

CLEAN = """\
schema: "op(Tensor x, float eps=1e-6) -> Tensor"
dtypes: [float32, float16]
tiling:
  buffers: 2
  min_elems_per_core: 1000
compute: |
  h = x + eps
  return sqrt(h)
"""
SAME = {
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "Chinese comment": f"# 平方根\n{CLEAN}".encode(),
    "document markers": f"---\n{CLEAN}...\n".encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "other spellings": CLEAN.replace("float32, float16", "torch.Float32, FP16, half").encode(),
    "no brackets": CLEAN.replace("[float32, float16]", "float32, float16").encode(),
    "exponent": CLEAN.replace("1000", "1e3").replace("1e-6", "0.000001").encode(),
    "quoted number": CLEAN.replace("2\n", "'2'\n").encode(),
    "merge": CLEAN.replace("buffers: 2", "<<: &shared {buffers: 2, min_elems_per_core: 5}").encode(),
    "alias in a list": CLEAN.replace("[float32, float16]", "[&f [float32], *f, [float16]]").encode(),
    "an empty last document": f"{CLEAN}---\n".encode(),
    "big-endian UTF-16": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "a SoC in capitals": f"{CLEAN}kernel: {{ASCEND950: SIMT, Ascend910B3: Vector}}\n".encode(),
    "loose schema": CLEAN.replace('"', "").replace("(Tensor x,", " ( Tensor  x ,").encode(),
}


def read(tmp_path, content):
    (tmp_path / "op.yaml").write_bytes(content)
    return read_source(tmp_path / "op.yaml", "op.yaml").text


@pytest.mark.parametrize("form", SAME)
def test_same_operator(tmp_path, form):
    assert render(read(tmp_path, SAME[form])) == render(CLEAN)


def test_another_encoding_is_named_at_its_line(tmp_path):
    with pytest.raises(SpecError, match=r"(?s)op.yaml:9:3: this is not UTF-8.*save the file as UTF-8"):
        read(tmp_path, f"{CLEAN}# 平方根\n".encode("gbk").replace(b"# ", b"# \xff"))


def test_size_limit(tmp_path):
    with pytest.raises(SpecError, match="larger than the limit"):
        read(tmp_path, b"#" * (MAX_FILE_BYTES + 1))


def test_the_spellings_of_a_function_are_one():
    def kernel(compute):
        files = render(spec("op(Tensor x) -> Tensor", compute))
        return files["csrc/op/dav-2201/op.asc"].replace(compute, "")

    assert (
        kernel("silu(x)")
        == kernel("F.silu(x)")
        == kernel("torch.nn.functional.silu(x)")
        == kernel("nn.functional.silu(x)")
    )


SEEDS = [CLEAN, *(catalog()[name].read_text() for name in ("adamw_step", "clamp", "gelu", "masked_fill"))]
SPLINTERS = [
    *"()[]{}:,.*-+/%&|^~<>=!?#'\"\\@`\t\n\0 ", "  ", "\n  ", "->", "None", "if ", " else ", "not ", " is ",
    " in ", "x", "x.", "1e999", "9" * 30, "def f():", "return ", "lambda: ", "torch.", ".dtype", ".shape",
    "Tensor", "(a!)", "&a ", "*a", "<<: ", "!!", "中", "\\ud800", "copy_", "-1", "[0]", "bool", "finfo",
    "float(", "**",
]  # fmt: skip


@settings(max_examples=600)
@given(
    st.sampled_from(SEEDS),
    st.lists(
        st.tuples(st.integers(0, 900), st.integers(0, 6), st.sampled_from(SPLINTERS)), min_size=1, max_size=3
    ),
)
def test_a_damaged_spec_is_read_or_refused_at_a_line(source, damages):
    for at, length, splinter in damages:
        at %= len(source)
        source = source[:at] + splinter + source[at + length :]
    try:
        assert "CMakeLists.txt" in render(source)
    except SpecError as error:
        assert str(error).startswith("op_specs/op.yaml:")


ATOMS = st.sampled_from(
    "x y s k t None 1 0 -2.5 1e40 True 'a' torch math.inf torch.int8 x.dtype x.shape sqrt (x,y) "
    "torch.finfo(x.dtype).max".split()
)
UNARY = "- ~ not sqrt int float bool round logit relu isnan nan_to_num ones_like finfo"
FORMS = [
    *(f"({{}} {op} {{}})" for op in "+ - * / // % ** & | ^ << < == and is in".split()),
    *(f"{name}({{}})" for name in UNARY.split()),
    *(f"{name}({{}}, {{}})" for name in "max gelu clamp logical_or full_like hardtanh isclose rsub".split()),
    *(f"({{}}).{name}({{}})" for name in "to size copy_ mul_ pow".split()),
    "where({}, {}, {})",
    "({} if {} else {})",
    "masked_fill({}, {}, {})",
    "add({}, {}, alpha={})",
    "({})[{}]",
    "({}).bool()",
]
FORMULAS = st.recursive(
    ATOMS,
    lambda parts: st.builds(
        lambda form, *items: form.format(*items),
        st.integers(0, len(FORMS) - 1).map(FORMS.__getitem__),
        parts,
        parts,
        parts,
    ),
    max_leaves=9,
)


@settings(max_examples=1200)
@given(FORMULAS, st.sampled_from([["float16"], ["int8", "bool"], ["float32", "int64"]]))
def test_any_formula_is_planned_or_refused(compute, dtypes):
    schema = "op(Tensor x, Tensor y, Scalar s, int k, str? t) -> Tensor"
    with contextlib.suppress(SpecError):
        assert "csrc/op/op_torch.cpp" in render(spec(schema, f"x * 0 + {compute}", dtypes))


def test_a_long_formula_needs_few_buffers():
    steps = "\n".join(f"h = sqrt(h * {n + 2} + y)" for n in range(500))
    (planned,) = plan(spec("op(Tensor x, Tensor y) -> Tensor", f"h = x\n{steps}\nreturn h", backward="none"))
    routine = planned.kernels[0].instances[0].routine
    assert (len(routine.steps), len(routine.shared_planes)) == (1500, 1)

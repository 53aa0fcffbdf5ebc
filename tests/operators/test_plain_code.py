"""What a reviewer of the generated sources finds."""

import re

import pytest
from support.specs import FLOATS, REPOSITORY, render, spec

from opgen.sim.includes import IncludeGraph

CSRC = REPOSITORY / "generated/csrc"


@pytest.mark.parametrize(("name", "most"), [("sqrt", 500), ("rms_norm", 1240)])
def test_a_kernel_with_all_that_it_includes_is_short(name, most):
    graph = IncludeGraph([CSRC])
    files = graph.closure([CSRC / name / "dav-2201" / f"{name}.asc"])
    assert sum(len(graph.read(path).splitlines()) for path in files) <= most


def test_no_line_is_over_120_columns():
    sources = [path for path in CSRC.rglob("*.*") if path.suffix in (".asc", ".h", ".cpp")]
    lines = ((path.name, line) for path in sources for line in path.read_text().splitlines())
    assert [(name, line) for name, line in lines if len(line) > 120] == []


def test_a_kernel_has_the_usual_methods_and_the_formulas_names():
    formula = "gate, up = x.chunk(2, -1)\nlifted = exp(gate) + 1\nreturn up / lifted * lifted.sum(-1, True)"
    text = render(spec("f(Tensor x) -> Tensor", formula))["csrc/f/dav-2201/f.asc"]
    methods = re.findall(r"inline void (\w+)\(", text)
    assert methods == ["Init", "Process", "Prefetch", "CopyIn", "Compute", "CopyOut"]
    assert all(name in text for name in ("inQueueGate_", "inQueueUp_", "liftedLocal"))


def test_a_float_only_operator_has_no_integer_code():
    schema = "f(Tensor a, Tensor b, Tensor c) -> Tensor"
    for dtypes, has_integers in [(FLOATS, False), ([*FLOATS, "int32"], True)]:
        files = render(spec(schema, "a * b + c", dtypes, backward="none"))
        kernels = "".join(text for path, text in files.items() if re.fullmatch(r"csrc/f/.*\.asc", path))
        assert ("<int32_t>" in kernels) == has_integers


def _shared(formula, folder, **keys):
    files = render(spec("f(Tensor x) -> Tensor", formula, **keys))
    return {path.rpartition("/")[2] for path in files if path.startswith(f"csrc/_common/{folder}/")}


@pytest.mark.parametrize("folder", ["kernel", "tiling", "host"])
def test_a_pointwise_project_gets_no_file_for_rows_or_other_styles(folder):
    pointwise, rows = _shared("x + 1", folder), _shared("x - amax(x, -1, True)", folder)
    assert not [name for name in pointwise if re.match("row_|stage_|body_|thread|register|scatter", name)]
    assert [name for name in rows if name.startswith("row_")]


def test_only_a_lookup_with_a_gradient_gets_the_scatter_kernel():
    schema = "f(Tensor table, Tensor at) -> Tensor"

    def has_it(**keys):
        text = spec(schema, "table[at]", arg_dtypes={"at": ["int64"]}, **keys)
        return "csrc/_common/kernel/scatter.asc" in render(text)

    assert has_it() and not has_it(backward="none")
    assert "scatter.asc" not in _shared("x - amax(x, -1, True)", "kernel")


def test_every_kernel_of_the_catalog_asserts_the_size_of_its_arguments():
    over = []
    for path in CSRC.glob("[!_]*/dav-2201/*.asc"):
        text = path.read_text()
        asserts = re.findall(r"static_assert\(([^;]*)<= (\d+)", text)
        assert len(asserts) == text.count("__global__"), path
        has_general_file = path.with_stem(f"{path.stem}_general").exists()
        for sizes, limit in asserts:
            is_joint = sizes.count("RowTiling") > 1
            over += [path.name] * (int(limit) > (256 if has_general_file and not is_joint else 1024))
    assert over == ["mrope_general.asc"]  # 11 operands with a stride for each of six dimensions


def test_a_host_file_names_its_shapes():
    text = render(spec("f(Tensor x) -> Tensor", "x.t().flatten() * 2"))["csrc/f/f_torch.cpp"]
    assert "call.Transpose(xTranspose, xArg, 0, -1);" in text
    assert "call.Flatten(xFlatten, xTranspose, 0, -1);" in text

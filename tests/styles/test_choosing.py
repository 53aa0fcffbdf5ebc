"""Which style an operator gets, and how a style that cannot serve is refused."""

import subprocess

import pytest
from styles.sample import write_project
from support.specs import errors, spec
from toolchain.stand_in_cann import StandInCann

from opgen.chips import DAV_2201, DAV_3510, find_soc
from opgen.project.compile import plan_project
from opgen.project.fresh_tree import fresh_tree
from opgen.project.project import open_project
from opgen.spec.source import SpecError
from opgen.styles import REG, SIMT
from opgen.toolchain.npu import find_cmake


def project_of(root, **keys):
    return write_project(root, {"twice": spec("twice(Tensor x) -> Tensor", "2 * x", **keys)})


@pytest.mark.parametrize(
    ("kernel", "asked", "styles"),
    [
        (None, None, ["vector", "reg"]),
        ("vector", None, ["vector", "vector"]),
        ("simt", None, ["vector", "simt"]),
        ({"ascend950": "SIMT", "ascend910_93": "vector"}, None, ["vector", "simt"]),
        ("simt", REG, [None, "reg"]),
        ("atvoss", None, ["vector", "reg"]),
    ],
)
def test_style_in_the_package(tmp_path, kernel, asked, styles):
    project = open_project(project_of(tmp_path, **({"kernel": kernel} if kernel else {})))
    for arch, style in zip([DAV_2201, DAV_3510], styles, strict=True):
        if style:
            (planned,) = plan_project(project, [arch], asked=asked)
            assert [kernel.style.name for kernel in planned.kernels] == [style, style]


def test_a_tile_that_only_vector_can_fit_gets_vector(tmp_path):
    text = spec("op(Tensor x, Tensor y) -> Tensor", "(x + y).long()", ["int32"], tiling={"tile_elems": 5056})
    project = open_project(write_project(tmp_path, {"op": text}))
    assert plan_project(project, [DAV_3510])[0].kernels[0].style.name == "vector"
    with pytest.raises(SpecError, match="the largest tile that fits is 4480"):
        plan_project(project, [DAV_3510], asked=REG)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"kernel": {"ascend910b": "reg"}}, "need vector registers, which dav-2201 lacks"),
        ({"kernel": {"ascend910b": "vector", "ascend910_93": "aicpu"}}, "share their kernels"),
        ({"kernel": {"ascend310p": "vector"}}, "unknown SoC 'ascend310p'"),
        ({"kernel": "smit"}, "did you mean 'simt'?"),
        ({"dtypes": ["float32", "float64"]}, "add 'kernel: aicpu'"),
        ({"aicpu_dtypes": ["int32"]}, "takes float64, complex64 and complex128, not 'int32'"),
    ],
)
def test_faults_in_a_spec(keys, message):
    assert message in errors(spec("twice(Tensor x) -> Tensor", "2 * x", **keys))


@pytest.mark.parametrize(
    ("arguments", "keys", "message"),
    [
        (["build", "--soc", "ascend310p"], {}, "Supported: ascend910b, ascend910_93, ascend950"),
        (["test", "--soc", "ascend910_93", "--kernel", "reg"], {}, "they run on ascend950"),
        (["run", "--soc", "ascend950", "--kernel", "atvoss", "--", "true"], {}, "'opgen export'"),
        (
            ["build", "--soc", "ascend950", "--kernel", "simt"],
            {"tiling": {"tile_elems": 512}},
            "'simt' kernels cannot serve twice: threads have no tiles",
        ),
        (
            ["test", "twice", "--kernel", "vector"],
            {"dtypes": ["complex64"], "kernel": "aicpu"},
            "the AI Core can compute in none of its dtypes",
        ),
    ],
)
def test_refusals(opgen, tmp_path, arguments, keys, message):
    assert message in opgen(project_of(tmp_path, **keys), *arguments, status=2)


def test_a_style_that_is_asked_for_leaves_generated_alone(tmp_path):
    soc = find_soc("ascend950")
    (project_of(tmp_path) / "opgen.yaml").write_text("socs: [ascend950]\n")
    project = open_project(tmp_path)
    own, asked = (fresh_tree(project, soc, style) for style in (None, SIMT))
    assert own == project.generated and asked.is_relative_to(project.build)
    kernels = [(tree / "csrc/twice/dav-3510/twice.asc").read_text() for tree in (own, asked)]
    assert ["__simt_vf__" in text for text in kernels] == [False, True]


def test_a_cann_too_old_for_the_style(opgen, tmp_path):
    cann = StandInCann(tmp_path / "cann", "8.5.0")
    arguments = ["build", "--soc", "ascend950", "--kernel", "simt"]
    output = opgen(project_of(tmp_path / "project"), *arguments, status=1, ASCEND_HOME_PATH=str(cann.root))
    assert "a 'simt' kernel needs CANN 9.0 or later" in output


def test_the_generated_cmake_refuses_it_too(tmp_path):
    cann = StandInCann(tmp_path / "cann", "8.5.0")
    tree = fresh_tree(open_project(project_of(tmp_path / "project")), find_soc("ascend950"))
    command = [find_cmake(), "-S", tree, "-B", tmp_path / "cmake", f"-DCANN_ROOT={cann.root}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0
    assert "The kernels for dav-3510 (reg) need CANN 9.0 or later" in " ".join(result.stderr.split())

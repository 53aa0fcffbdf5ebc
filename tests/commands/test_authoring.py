"""init, new, generate, check, list and doctor."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml
from support.specs import REPOSITORY

KERNEL = "generated/csrc/sqrt/dav-2201/sqrt.asc"


def test_init(opgen, tmp_path):
    opgen("init", "my ops 算子", "--package", "my_ops")
    root = tmp_path / "my ops 算子"
    assert yaml.safe_load((root / "opgen.yaml").read_text()) == {
        "version": 1,
        "package": "my_ops",
        "socs": ["ascend910b"],
    }
    steps = yaml.safe_load((root / ".github/workflows/opgen.yml").read_text())["jobs"]["operators"]["steps"]
    assert "opgen check" in [step.get("run") for step in steps]
    opgen("check", cwd=root / "op_specs")
    assert "a project already" in opgen("init", root, status=2).stderr


def test_init_keeps_what_is_there(opgen, tmp_path):
    (tmp_path / ".gitignore").write_text("mine\n")
    assert "Kept your .gitignore" in opgen("init").stdout
    assert (tmp_path / ".gitignore").read_text() == "mine\n"


@pytest.mark.parametrize("package", ["my-ops", "torch", "json", "class", "../up"])
def test_init_refuses_a_bad_package(opgen, snapshot, package):
    assert "cannot name the package" in opgen("init", "--package", package, status=2).stderr
    assert snapshot() == {}


def test_new_copies_from_the_catalog_or_writes_a_starter(opgen, tmp_path):
    opgen("new", "sqrt", "mine")
    modeline, _, text = (tmp_path / "op_specs/sqrt.yaml").read_text().partition("\n")
    assert text == (REPOSITORY / "op_specs/exponential/sqrt.yaml").read_text()
    schema = tmp_path / "op_specs" / modeline.removeprefix("# yaml-language-server: $schema=")
    assert json.loads(opgen("schema").stdout).items() < json.loads(schema.read_text()).items()
    assert yaml.safe_load((tmp_path / "op_specs/mine.yaml").read_text())["compute"] == "x + alpha * y"
    own = [
        "sqrt_torch.cpp",
        *(f"dav-2201/sqrt{end}" for end in (".asc", "_tiling.cpp", "_tiling_data.h", "_tiling_key.h")),
    ]
    assert all((tmp_path / "generated/csrc/sqrt" / name).is_file() for name in own)
    assert (tmp_path / "tests/test_mine.py").is_file()
    opgen("check")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--compute", "x / (1 + exp(-y))"], {"schema": "op(Tensor x, Tensor y) -> Tensor"}),
        (
            ["--compute", "b = b * math.pi\nreturn F.silu(b), a"],
            {"schema": "op(Tensor b, Tensor a) -> (Tensor, Tensor)"},
        ),
        (
            ["--compute", "where(m, x, 0) if on else x"],
            {"schema": "op(Tensor m, Tensor x, bool on) -> Tensor", "arg_dtypes": {"m": ["bool"]}},
        ),
        (["--compute", "p.copy_(p - g)"], {"schema": "op(Tensor(p!) p, Tensor g) -> ()"}),
        (
            ["--compute", "-x  # note: 'a'", "--dtypes", "int32,fp16"],
            {"compute": "-x  # note: 'a'", "dtypes": ["int32", "fp16"]},
        ),
        (
            ["--schema", "op(Tensor a, float k) -> (Tensor, Tensor)"],
            {"compute": "total = k * a\nreturn total, total\n"},
        ),
        (
            ["--schema", "(Tensor(a!) total, Tensor x) -> ()"],
            {"compute": "total_ = total + x\ntotal.copy_(total_)\n"},
        ),
    ],
)
def test_new_with_options(opgen, tmp_path, options, expected):
    opgen("new", "op", *options)
    written = yaml.safe_load((tmp_path / "op_specs/op.yaml").read_text())
    assert {key: written[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gate", "--compute", "x * sigmod(y)"], "did you mean 'sigmoid'?"),
        (["gate", "--compute", "x +"], "--compute:1:"),
        (["sqrt", "--dtypes", "flaot32"], "did you mean 'float32'?"),
        (["sqrt", "../evil"], "cannot name an operator"),
        (["gate", "--schema", "other(Tensor x) -> Tensor"], "not 'gate'"),
    ],
)
def test_a_bad_new_writes_nothing(opgen, snapshot, arguments, message):
    assert message in opgen("new", *arguments, status=2).stderr
    assert snapshot() == {}


def test_new_never_overwrites(opgen, snapshot):
    opgen("new", "sqrt")
    before = snapshot()
    assert "op_specs/sqrt.yaml exists" in opgen("new", "exp", "sqrt", status=2).stderr
    assert snapshot() == before


def test_generate_touches_only_what_changed(opgen, snapshot, tmp_path):
    opgen("new", "sqrt", "exp")
    (tmp_path / "generated/csrc/exp/notes.txt").write_text("mine")
    (tmp_path / "op_specs/exp.yaml").unlink()
    before = snapshot()
    opgen("generate")
    after = snapshot()
    assert {name for name in after if after[name] != before[name]} == {
        "generated/opgen.sum",
        "generated/CMakeLists.txt",
        "generated/ascend_ops/__init__.py",
        "generated/ascend_ops/__init__.pyi",
        "generated/ascend_ops/_formulas.py",
        "generated/ascend_ops/_routing.py",
    }
    assert [name for name in after if "csrc/exp" in name] == ["generated/csrc/exp/notes.txt"]
    assert not (tmp_path / "generated/csrc/exp/dav-2201").exists()


def test_a_bad_spec_touches_no_file(opgen, snapshot, tmp_path):
    opgen("new", "sqrt")
    (tmp_path / KERNEL).unlink()
    (tmp_path / "op_specs/bad.yml").write_text("schema: 3\n")
    before = snapshot()
    for command in ("generate", "check", "build", "test", "list"):
        assert "op_specs/bad.yml:1:" in opgen(command, status=2).stderr
    assert snapshot() == before


@pytest.mark.parametrize("state", ["changed", "missing", "left over"])
def test_check_shows_a_diff_and_writes_nothing(opgen, snapshot, tmp_path, state):
    opgen("new", "sqrt")
    kernel = tmp_path / KERNEL
    if state == "changed":
        kernel.write_text(kernel.read_text().replace("AscendC::Sqrt", "AscendC::Rsqrt"))
    else:
        (kernel if state == "missing" else tmp_path / "op_specs/sqrt.yaml").unlink()
    before = snapshot()
    result = opgen("check", status=1)
    assert f"{state}: {KERNEL}" in result.stderr
    assert (
        f"\n{'-' if state == 'left over' else '+'}            AscendC::Sqrt(outLocal, xLocal, count);\n"
        in result.stdout
    )
    assert snapshot() == before
    subprocess.run(["git", "apply"], input=result.stdout, text=True, cwd=tmp_path, check=True)
    opgen("check")


def test_output_is_the_same_in_any_folder_under_any_hash_seed(opgen, tmp_path):
    shutil.copytree(REPOSITORY / "op_specs", tmp_path / "op_specs")
    shutil.copytree(REPOSITORY / "generated", tmp_path / "generated")
    shutil.copy(REPOSITORY / "opgen.yaml", tmp_path)
    for seed in ("1", "2"):
        assert "up to date" in opgen("check", PYTHONHASHSEED=seed, LC_ALL="C").stdout


def test_an_operators_files_do_not_depend_on_its_neighbours(opgen, tmp_path):
    opgen("new", "pow")
    for name in ("pow.asc", "pow_backward.asc", "pow_tiling.cpp"):
        alone, among = (root / "generated/csrc/pow/dav-2201" / name for root in (tmp_path, REPOSITORY))
        assert alone.read_text().split("\n")[1:] == among.read_text().split("\n")[1:]


def test_authoring_needs_neither_torch_nor_a_compiler(tmp_path):
    script = "import sys; sys.modules['torch'] = sys.modules['numpy'] = None; import opgen.__main__"
    for arguments in (["new", "gelu"], ["generate"], ["check"]):
        subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path, env={"PATH": ""}, check=True)
    assert (tmp_path / "generated/csrc/gelu/gelu_torch.cpp").is_file()


def test_outside_a_project(opgen):
    assert "opgen new NAME" in opgen("generate", status=2).stderr
    assert "activation: celu" in opgen("list").stdout


def test_list(opgen):
    opgen("new", "gate", "--compute", "x * y", "--dtypes", "half")
    assert "gate(Tensor x, Tensor y) -> Tensor  [float16]" in opgen("list").stdout
    assert "clamp(input, min=None, max=None)  also clip" in opgen("list", "--functions").stdout


def test_bad_settings(opgen, tmp_path):
    (tmp_path / "opgen.yaml").write_text("package: my-ops\nsocs: [ascend910c]\n")
    found = opgen("generate", status=2).stderr
    assert "opgen.yaml:1:10: 'my-ops' cannot name the package" in found
    assert "opgen.yaml:2:8: unsupported SoC 'ascend910c'" in found


def test_doctor(opgen):
    assert "Ready for the simulator" in opgen("doctor").stdout
    assert "install" in opgen("doctor", status=1, CXX="no-such-compiler").stdout

"""Awkward paths, names and text, through whole commands; and many specs."""

import json
import os

import pytest
from support.specs import render, spec

TEXT = '*/ /* \\ ??/ """ \' <<<1>>> { ( __global__ R"( ${X} ]] %s%n #include "no.h" 中文 \\'


def test_awkward_names_and_text_build_and_export(opgen, tmp_path):
    root = tmp_path / "我的 ops (é) $x"
    opgen("init", root, "--package", "std")
    schema = "template(Tensor kFirst, Tensor errno, float k, str self='*/ ??/ ${x} %s <<<a>>> {') -> Tensor"
    compute = (
        f"# {TEXT}\nint = kFirst * k # ??/\nif self == {TEXT!r}:\n  raise ValueError({TEXT!r})\nint + errno"
    )
    (root / "op_specs/a\n#error ]] \\.YML").write_text(
        spec(schema, compute, "FP32", doc=TEXT, backward="none"), encoding="utf-16", newline="\r\n"
    )
    opgen("generate", cwd=root)
    for path in filter(
        os.path.isfile, (root / "generated/csrc/template").rglob("*")
    ):  # as Windows checks out
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "1 passed" in opgen("test", cwd=root).stdout
    assert "1 passed" in opgen("export", "--out", "出 口", "--prefix", "my", "--test", cwd=root).stdout


def test_neither_the_locale_nor_a_paths_encoding_matters(opgen, tmp_path):
    root = tmp_path / os.fsdecode("算子".encode("gbk"))
    opgen("init", root, PYTHONIOENCODING="utf-8:strict")
    (root / "op_specs/平方.yaml").write_text(spec("op(Tensor x) -> Tensor", "x * x"))
    opgen("generate", cwd=root)
    opgen("check", cwd=root, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core compiles specs in turn")
def test_specs_compiled_in_parallel_give_the_same_files_and_every_fault(opgen, tmp_path):
    opgen("init")
    texts = [spec(f"op{n}(Tensor x) -> Tensor", f"x + {n}", backward="none") for n in range(16)]
    for number, text in enumerate(texts):
        (tmp_path / f"op_specs/op{number or ''}.yaml").write_text(text)
    opgen("generate")
    assert all((tmp_path / "generated" / name).read_text() == text for name, text in render(*texts).items())
    for number in (3, 12):
        (tmp_path / f"op_specs/op{number}.yaml").write_text(texts[number].replace("x + ", "z + "))
    assert opgen("generate", status=2).stderr.count("unknown name 'z'") == 2


def test_linked_folders_are_followed_once(opgen, tmp_path):
    root, shared = tmp_path / "project", tmp_path / "shared"
    opgen("init", root)
    for folder in (shared, root / "op_specs/v2"):
        folder.mkdir()
        (folder / "op.yaml").write_text(spec(f"{folder.name}(Tensor x) -> Tensor", "-x", backward="none"))
    links = {"common": shared, "common/back": root / "op_specs", "latest": "v2", "up": "..", "v2/here": "."}
    for name, target in links.items():
        (root / "op_specs" / name).symlink_to(target)
    operators = json.loads(opgen("list", "--json", cwd=root).stdout)["operators"]
    assert [operator["path"] for operator in operators] == ["op_specs/common/op.yaml", "op_specs/v2/op.yaml"]

    opgen("generate", cwd=root)
    shared.rename(tmp_path / "moved")
    assert f"op_specs/common is a broken link to {shared}" in opgen("generate", cwd=root, status=2).stderr
    assert (root / "generated/csrc/shared").is_dir()
    (root / "op_specs/common").unlink()
    (root / "op_specs/common").symlink_to("common")
    assert "op_specs/common is a broken link" in opgen("build", cwd=root, status=2).stderr

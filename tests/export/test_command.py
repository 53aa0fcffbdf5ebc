"""`opgen export` writes only where it may."""

from support.specs import spec


def test_a_later_export_replaces_its_own_files_alone(project):
    project.add("sqrt").opgen("export", "sqrt", "--out", "ops")
    (project.root / "ops/sqrt/op_kernel/notes.txt").write_text("mine")
    project.opgen("export", "sqrt", "--out", "ops", "--kernel", "aicpu")
    project.opgen("export", "sqrt", "--out", "fresh", "--kernel", "aicpu")
    assert project.files("ops") == project.files("fresh") | {"sqrt/op_kernel/notes.txt": b"mine"}


def test_nothing_is_written_if_anything_is_in_the_way(project):
    project.add("sqrt", "exp", "log", "abs").opgen("export", "log", "--out", "ops")
    ops = project.root / "ops"
    (ops / "log/op_kernel/log.h").write_text("// tuned by hand")
    (ops / "sqrt").mkdir()
    (ops / "sqrt/CMakeLists.txt").write_text("# the vendor's")
    (ops / "abs").mkdir()
    (ops / "abs/op_host").symlink_to(project.root / "op_specs")
    before = project.files(".")
    output = project.opgen("export", "--out", "ops", "--soc", "ascend950", status=2)
    assert "ops/log/op_kernel/log.h was edited since its export" in output
    assert "ops/sqrt/CMakeLists.txt was not written by opgen" in output
    assert "ops/abs/op_host is a link" in output
    assert project.files(".") == before
    assert "MySqrt" in project.opgen("export", "sqrt", "--out", "ops", "--prefix", "my")


def test_bad_usage(project):
    project.add("sqrt", a=spec("log_1p(Tensor x) -> Tensor", "x"), b=spec("log1p(Tensor x) -> Tensor", "x"))
    (project.root / "broken/sqrt").mkdir(parents=True)
    (project.root / "broken/sqrt/.opgen-export").write_text("[]")
    for arguments, message in [
        ("export sqr --out ops", "did you mean 'sqrt'"),
        ("export sqrt --out ops --kernel reg", "they run on ascend950"),
        ("export sqrt --out ops --prefix ../x", "a prefix is"),
        ("export sqrt --out opgen.yaml/ops", "opgen.yaml is not a folder"),
        ("export --out ops", "would both have the op type Log1p"),
        ("export sqrt --out broken", "is not as opgen wrote it"),
        ("test --exported op_specs", "holds nothing"),
    ]:
        assert message in project.opgen(*arguments.split(), status=2)
    assert not (project.root / "ops").exists()


def test_without_names_it_passes_over_what_it_cannot_export(project):
    output = project.add("sqrt", xor=spec("xor(Tensor x) -> Tensor", "x")).opgen("export", "--out", "ops")
    assert "skipped: xor cannot be exported" in output and "Exported Sqrt" in output


def test_a_readme_or_example_of_the_users_stays(project):
    project.add("sqrt", "exp")
    readme, example = (
        project.root / "ops/sqrt/README.md",
        project.root / "ops/exp/examples/test_aclnn_exp.cpp",
    )
    readme.parent.mkdir(parents=True)
    readme.write_text("mine")
    assert "ops/sqrt/README.md is yours" in project.opgen("export", "--out", "ops")
    example.write_text("// edited")
    for options in (["--soc", "ascend950"], ["--kernel", "aicpu"]):  # the second has another example
        project.opgen("export", "--out", "ops", *options)
        assert (readme.read_text(), example.read_text()) == ("mine", "// edited")
    assert "AI CPU" in (project.root / "ops/exp/README.md").read_text()
    assert not (project.root / "ops/sqrt/examples/test_aclnn_sqrt.cpp").exists()


def test_the_licence_header_comes_from_the_settings(project):
    (project.root / "opgen.yaml").write_bytes(b"license_header: |\r\n  Copyright X\r\n\r\n  MIT\r\n")
    project.add("sqrt").opgen("export", "--out", "ops", "--with-aicpu", "--for-vllm-ascend")
    files = project.files("ops/sqrt")
    starts = (b"/**\n * Copyright X\n *\n * MIT\n */\n", b"# Copyright X\n#\n# MIT\n")
    assert {path for path, text in files.items() if not text.startswith(starts)} == {
        ".opgen-export",
        "README.md",
        "op_kernel_aicpu/sqrt.json",
    }
    assert b"add_modules_sources(OPTYPE sqrt " in files["op_host/CMakeLists.txt"]


def test_a_name_that_canns_tools_would_change(project):
    output = project.add(a=spec("log_1p(Tensor x) -> Tensor", "x")).opgen("export", "--out", "ops")
    assert "CANN's tools call it log1p" in output

"""Users' text stays text in C++, CMake and Python, and their names work or are refused."""

import ast
import inspect
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.specs import plan, spec

from opgen.chips import DAV_2201, find_soc
from opgen.emit import literals
from opgen.emit.python_package import python_package
from opgen.errors import UsageError
from opgen.export.folder import Recipe, render_folder
from opgen.project.compile import load_specs, plan_operators
from opgen.project.scaffold import create_project
from opgen.spec.settings import load_settings
from opgen.spec.source import Source, SpecError
from opgen.styles import VECTOR
from opgen.toolchain.compiler import find_compiler

PIECES = [*"\\\"'?/*\n\r\t\f\v\x1a\x85\u2028\u202e中 0a#{", '"""', "??/", "*/", "\\\n", "\\042", "\\N", "%s"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def test_cpp_reads_strings_back_and_comments_end_with_their_line(tmp_path):
    texts = [a + b + c for a in PIECES for b in PIECES for c in ("", "\\", "/", " ")]
    lines = ["#include <cstdio>", "const char* texts[] = {"]
    for text in texts:
        lines += [*(f"// {line}" for line in literals.comment_lines(text)), f"{literals.string(text)},"]
    lines.append('}; int main() { for (auto text : texts) std::printf("%s%c", text, 0); }')
    (tmp_path / "a.cpp").write_text("\n".join(lines), encoding="utf-8")
    subprocess.run([*find_compiler().command, "-trigraphs", "a.cpp"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"]).decode().split("\0")[:-1] == texts


@settings(max_examples=150)
@given(TEXTS)
def test_python_reads_a_doc_back(text):
    doc = f"a{text}z"
    (read,) = load_specs([Source("op.yaml", spec("op(Tensor x) -> Tensor", "x", doc=doc))], [])
    files = python_package([read], "ops")
    for name in ("ops/__init__.py", "ops/__init__.pyi"):
        *_, function = (node for node in ast.parse(files[name]).body if isinstance(node, ast.FunctionDef))
        assert function.name == "op" and len(function.body) == 1 + name.endswith(".py")
        assert inspect.cleandoc(function.body[0].value.value).split()[: len(doc.split())] == doc.split()


def test_a_files_name_stays_on_the_first_line():
    def files(name):
        specs = load_specs([Source(name, spec("op(Tensor x) -> Tensor", "x"))], [])
        operator = plan_operators(specs, [DAV_2201], [])[0].operator
        folder = render_folder(operator, "ops", Recipe(find_soc("ascend910b"), (VECTOR,)))
        return {path: text.encode().splitlines()[1:] for path, text in folder.files.items()}

    assert files("../a\nmessage(FATAL_ERROR x)\r#error\udcff]]\\") == files("op.yaml")


@pytest.mark.parametrize("package", ["errno", "NULL", "stdin", "load_library", "class", "json", "包"])
def test_a_package_name_that_cannot_work(package):
    with pytest.raises(SpecError, match=f"'{package}' cannot name the package"):
        load_settings(Source("opgen.yaml", f"package: '{package}'"))


def test_a_dependency_names_no_new_package_but_an_old_one_opens(tmp_path):
    assert load_settings(Source("opgen.yaml", "package: rich")).package == "rich"
    with pytest.raises(UsageError, match="'rich' cannot name the package"):
        create_project(tmp_path, "rich")


@pytest.mark.parametrize("name", ["op_def", "input", "errno", "linux", "size_t", "concept"])
def test_an_operator_that_cann_could_not_compile_needs_a_prefix(name):
    (planned,) = plan(spec(f"{name}(Tensor stdin) -> Tensor", "stdin", backward="none"))
    soc = find_soc("ascend910b")
    with pytest.raises(SpecError, match=f"{name} cannot be exported: .* --prefix"):
        render_folder(planned.operator, "ops", Recipe(soc, (VECTOR,)))
    prefixed = render_folder(planned.operator, "ops", Recipe(soc, (VECTOR,), "my")).interface
    assert (prefixed.stem, prefixed.inputs[0].name) == (f"my_{name}", "stdin_value")

"""What each style writes, so that a change to it shows in review. EXPECTTEST_ACCEPT=1 rewrites the files."""

import os
from pathlib import Path

import pytest

from opgen.chips import find_soc
from opgen.emit.tree import render_tree
from opgen.export.folder import Recipe, render_folder
from opgen.project.compile import plan_project
from opgen.project.project import open_project
from opgen.project.style_survey import analysed
from opgen.styles import ATVOSS, STYLES

GOLDEN = Path(__file__).with_name("golden")
SOC = find_soc("ascend950")
# All of them are compiled and run in test_kernels.py.
KEPT = {"reg": ["add", "softmax"], "simt": ["sqrt"], "vector": ["exp"], "atvoss": ["rsqrt"]}


def _own_files(project, style, name):
    if style is ATVOSS:
        (operator,) = analysed(project, style, [name])
        files = render_folder(operator, project.settings.package, Recipe(SOC, (style,))).files
        kept = (path for path in files if path.startswith("op_kernel/") or path.endswith("_tiling.cpp"))
        return {Path(path).name: files[path] for path in kept if "/_common/" not in path}
    planned = plan_project(project, [SOC.arch], only=[name])
    assert planned[0].kernels[0].style is style
    files = render_tree(project.settings.package, [SOC.arch], planned)
    own = {Path(path).name: text for path, text in files.items() if f"/{name}/{SOC.arch.name}/" in path}
    # The catalog's own tree shows the rest, which differs little from style to style.
    return {path: text for path, text in own.items() if Path(path).stem in (name, f"{name}_tiling")}


@pytest.mark.parametrize(("style", "name"), [(style, name) for style in KEPT for name in KEPT[style]])
def test_output_is_as_kept(sample, style, name):
    files, folder = _own_files(open_project(sample), STYLES[style], name), GOLDEN / style / name
    if os.environ.get("EXPECTTEST_ACCEPT"):
        folder.mkdir(parents=True, exist_ok=True)
        for stale in folder.iterdir():
            stale.unlink()
        for file_name, text in files.items():
            (folder / file_name).write_text(text, encoding="utf-8")
    assert {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()} == files

"""Packages import in one direction."""

import ast
import sys
from pathlib import Path

import pytest

import opgen

ROOT = Path(opgen.__file__).parent
# Each may import those before it.
LAYERS = """
    __init__ runtime errors graphs resources disk dtypes chips styles spec ir mathlib frontend passes memory
    schedule targets emit export project importers toolchain sim verify testing speed probe fuse cli __main__
""".split()
GENERATOR = LAYERS[LAYERS.index("dtypes") : LAYERS.index("project")]


def imported_by(layer):
    """The layers that its modules import anywhere, each with one place that does."""
    found = {}
    for path in [*ROOT.glob(f"{layer}.py"), *ROOT.glob(f"{layer}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = [(prefix + alias.name).split(".") for alias in node.names]
                found |= {name[1]: f"{path}:{node.lineno}" for name in names if name[0] == "opgen"}
    return {name: place for name, place in found.items() if name != "__version__"}


def test_every_package_has_a_layer():
    assert {path.relative_to(ROOT).parts[0].removesuffix(".py") for path in ROOT.rglob("*.py")} == {*LAYERS}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_earlier_ones(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    assert {name: place for name, place in imported_by(layer).items() if name not in allowed} == {}


def test_the_simulator_takes_no_rule_from_the_generator():
    """It reads the chips' names alone."""
    assert imported_by("sim").keys() & {*GENERATOR} == {"chips"}


@pytest.mark.parametrize("path", sorted(ROOT.glob("runtime/*.py")), ids=lambda path: path.name)
def test_what_ships_in_a_package_needs_only_torch_and_an_old_python(path):
    nodes = list(ast.walk(ast.parse(path.read_bytes(), feature_version=(3, 9))))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    assert {name.partition(".")[0] for name in modules} <= {"torch", *sys.stdlib_module_names}

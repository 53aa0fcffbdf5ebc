"""opgen as pip installs it, with no checkout in sight."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import yaml
from support.manual import follow, shell, user_environment
from support.specs import REPOSITORY

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]


def _files(folder):
    """Through links too."""
    paths = (Path(top, name) for top, _, names in os.walk(folder, followlinks=True) for name in names)
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.suffix != ".pyc"}


def _copy_of_checkout(folder):
    """A build writes into its source, and would take stale files from an earlier one."""
    for name in ("opgen", "op_specs", "templates"):
        shutil.copytree(
            REPOSITORY / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY / name, folder)
    return folder


def _wheel(source):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", source / "dist", source], check=True)
    return next((source / "dist").iterdir()), ""


def _git_url(source):
    for command in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=all"]):
        subprocess.run([*GIT, *command], cwd=source, check=True)
    commit = subprocess.check_output([*GIT, "rev-parse", "HEAD"], cwd=source, text=True).strip()
    return f"git+{source.as_uri()}", f"git+{source.as_uri()}@{commit}"


@pytest.mark.parametrize("packed", [_wheel, _git_url], ids=["wheel", "git"])
def test_installed(tmp_path, exhaustive, packed):
    """The simulator takes a minute to build for each place that it is installed in."""
    source, home, project = _copy_of_checkout(tmp_path / "source"), tmp_path / "venv", tmp_path / "project"
    requirement, pinned = packed(source)
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": home}))
    # This brings the dependencies, and not the .pth file among them that leads to the checkout.
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    programs = os.pathsep.join([str(home / "bin"), sysconfig.get_path("scripts")])
    env = user_environment(programs) | {"PYTHONPATH": "", "OPGEN_CACHE_DIR": str(tmp_path / "cache")}
    install = [home / "bin/python", *PIP[1:], "install", "--ignore-installed", "--no-compile", *OFFLINE]
    subprocess.run([*install, requirement], env=env, check=True)
    shutil.rmtree(source)
    assert _files(packages / "opgen") == _files(REPOSITORY / "opgen")

    project.mkdir()
    line = (
        "python -c 'import opgen; print(opgen.__file__)' && opgen new rms_norm && opgen check && opgen doctor"
    )
    status, output, _ = shell(line, project, env)
    assert (status, output.split("\n")[0]) == (0, str(packages / "opgen/__init__.py")), output
    workflow = yaml.safe_load((project / ".github/workflows/opgen.yml").read_text())
    (step,) = (step for step in workflow["jobs"]["operators"]["steps"] if "env" in step)
    assert step["env"]["OPGEN_SOURCE"] == "${{ vars.OPGEN_SOURCE" + f" || '{pinned}'" * bool(pinned) + " }}"
    if exhaustive:
        (tmp_path / "readme").mkdir()
        follow(REPOSITORY / "README.md", tmp_path / "readme", env)

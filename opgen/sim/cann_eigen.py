"""Finds Eigen, which AI CPU kernels include."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from opgen.errors import OpgenError

INSTALL_EIGEN = "sudo apt install libeigen3-dev (Debian, Ubuntu) or sudo dnf install eigen3-devel"
TENSOR_HEADER = "unsupported/Eigen/CXX11/Tensor"
_STANDARD_FOLDERS = ("/usr/include/eigen3", "/usr/local/include/eigen3")


def find_eigen() -> Path:
    """The include folder that EIGEN3_INCLUDE_DIR or else pkg-config names, or a standard one."""
    if named := os.environ.get("EIGEN3_INCLUDE_DIR"):
        if not Path(named, TENSOR_HEADER).is_file():
            raise OpgenError(f"EIGEN3_INCLUDE_DIR is {named}, which has no {TENSOR_HEADER}")
        return Path(named).resolve()
    for folder in (*_named_by_pkg_config(), *_STANDARD_FOLDERS):
        if Path(folder, TENSOR_HEADER).is_file():
            return Path(folder).resolve()
    raise OpgenError(f"AI CPU kernels need Eigen 3.4, which was not found.\nInstall it: {INSTALL_EIGEN}")


def _named_by_pkg_config() -> list[str]:
    if not (program := shutil.which("pkg-config")):
        return []
    answer = subprocess.run([program, "--cflags-only-I", "eigen3"], capture_output=True, text=True)
    return [option.removeprefix("-I") for option in shlex.split(answer.stdout)]

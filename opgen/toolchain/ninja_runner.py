"""Running ninja, with its progress passed on."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import ninja

from opgen.toolchain.request import Progress

# BIN_DIR is empty where the package belongs to another environment, as under --system-site-packages.
NINJA = Path(shutil.which("ninja", path=ninja.BIN_DIR or None) or "ninja")
_STATUS_LINE = re.compile(r"\[step (\d+)/(\d+)\] (.*)")


@dataclass(frozen=True)
class NinjaResult:
    succeeded: bool
    output: str  # without the status lines


def run_ninja(folder: Path, progress: Progress, env: Mapping[str, str] = os.environ) -> NinjaResult:
    # ninja's default of two more jobs than cores gains nothing, and a job can take a gigabyte.
    jobs = len(os.sched_getaffinity(0))
    lines = []
    with subprocess.Popen(
        [NINJA, f"-j{jobs}"],
        cwd=folder,
        env={**env, "NINJA_STATUS": "[step %f/%t] "},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        assert process.stdout is not None
        for line in process.stdout:
            if status := _STATUS_LINE.match(line):
                progress(int(status[1]), int(status[2]), status[3])
            elif not line.startswith("ninja: build stopped"):
                lines.append(line)
    return NinjaResult(process.returncode == 0, "".join(lines).rstrip())

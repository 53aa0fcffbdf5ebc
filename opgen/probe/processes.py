"""Running a program that may crash, hang, or be stuck in a driver."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_SECONDS_TO_DIE = 5


@dataclass(frozen=True)
class Ending:
    failure: str  # "" after a status of 0
    printed: str


def run_bounded(command: Sequence[str], folder: Path, env: Mapping[str, str], seconds: float) -> Ending:
    # A pipe would keep us waiting for a process that cannot be killed.
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        except OSError as error:
            return Ending("could not start", f"{command[0]}: {error.strerror}")
        try:
            failure = _described(process.wait(seconds))
        except subprocess.TimeoutExpired:
            failure = f"did not end within {seconds:g} s"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_SECONDS_TO_DIE)
        log.seek(0)
        return Ending(failure, log.read().decode(errors="replace").strip())


def _described(status: int) -> str:
    if status < 0:
        return f"crashed ({signal.strsignal(-status)})"
    return "failed" if status else ""

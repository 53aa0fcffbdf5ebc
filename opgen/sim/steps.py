"""Build steps whose outputs are named by a digest of all that went into them.

An output that still has its checksum is therefore right, whatever the files' times say, and a build with
nothing to do starts no other program. ninja runs the steps that are missing or damaged.
"""

import hashlib
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock

from opgen.disk import partial_in, remove_partials, write_whole
from opgen.errors import OpgenError
from opgen.toolchain.checksums import damaged_files, record_checksums
from opgen.toolchain.ninja_runner import run_ninja
from opgen.toolchain.request import Progress

_STEP_FOLDER = re.compile(r".+-[0-9a-f]{20}")
_DISCARDED = "discarded"
_IN_USE_SECONDS = 15 * 60
_SHOWN_LINES = 80
_IN_ENGLISH = {"LC_ALL": "C.UTF-8", "LANGUAGE": ""}  # which is what `Step.explain` reads


@dataclass(frozen=True, eq=False)
class Step:
    label: str
    folder: Path  # the step's own; the command runs here
    output: Path
    command: tuple[str, ...]  # lacks its "-o OUTPUT"
    needs: tuple["Step", ...] = ()
    files: Callable[[], Mapping[Path, bytes]] = dict  # what to write into the folder first
    explain: Callable[[str], str] = lambda output: ""  # what a failed command's output means


def digest(parts: Iterable[str | bytes]) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        data = os.fsencode(part)
        hasher.update(b"%d:%b" % (len(data), data))
    return hasher.hexdigest()[:20]


def step_folder(store: Path, name: str, inputs: Iterable[str | bytes]) -> Path:
    return store / f"{name[:40]}-{digest(inputs)}"


def make(goals: Sequence[Step], lock: Path, progress: Progress) -> bool:
    """Runs what is missing for `goals`, earlier ones first, and tells whether anything was."""
    try:
        for step in _with_needs(goals, lambda step: step.needs):
            if step.output.exists() and os.access(step.folder, os.W_OK):
                step.folder.touch()  # which keeps it from `prune`
        if not _missing(goals):
            return False
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            if missing := _missing(goals):
                _run(missing, progress)
    except OSError as error:
        raise OpgenError(f"cannot build in {lock.parent}: {error}") from None
    return True


def prune(store: Path, keep_bytes: int) -> None:
    """Removes the outputs that were used longest ago, beyond `keep_bytes` of them."""
    idle_since = time.time() - _IN_USE_SECONDS
    with FileLock(store / "prune.lock"):
        shutil.rmtree(store / _DISCARDED, ignore_errors=True)
        folders = [
            (path.stat().st_mtime, path) for path in store.iterdir() if _STEP_FOLDER.fullmatch(path.name)
        ]
        for used, folder in sorted(folders, reverse=True):
            if used < idle_since:
                keep_bytes -= sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
                if keep_bytes < 0:
                    # A kill must not leave an output without the files beside it.
                    with suppress(OSError):  # another user's
                        shutil.rmtree(folder.rename(store / _DISCARDED))


def _with_needs(goals: Sequence[Step], needs: Callable[[Step], Sequence[Step]]) -> list[Step]:
    found: dict[Path, Step] = {}

    def visit(step: Step) -> None:
        if step.output not in found:
            for need in needs(step):
                visit(need)
            found[step.output] = step

    for goal in goals:
        visit(goal)
    return list(found.values())


def _missing(goals: Sequence[Step]) -> list[Step]:
    is_whole = cache(lambda step: damaged_files(step.folder) == [])

    def needs(step: Step) -> list[Step]:
        """An output that is whole needs no objects, but it still loads its libraries."""
        return [need for need in step.needs if not is_whole(step) or need.output.suffix == ".so"]

    return [step for step in _with_needs(goals, needs) if not is_whole(step)]


def _run(steps: Sequence[Step], progress: Progress) -> None:
    # ninja knows the steps only by number, so no path or option needs its escaping.
    numbers = {step.output: number for number, step in enumerate(steps)}
    graph = ["rule run", "  command = sh $out.sh >$out.log 2>&1 && mv $out.log $out", "  description = $out"]
    with tempfile.TemporaryDirectory(prefix="opgen-") as scratch:
        written = [_write_files(step) for step in steps]
        for number, step in enumerate(steps):
            Path(scratch, f"{number}.sh").write_bytes(os.fsencode(_script(step)))
            needs = [str(numbers[need.output]) for need in step.needs if need.output in numbers]
            graph.append(f"build {number}: run {' '.join(needs)}")
        Path(scratch, "build.ninja").write_text("\n".join([*graph, ""]))

        def ended(done: int, total: int, number: str) -> None:
            step = steps[int(number)]
            if Path(scratch, number).exists():
                record_checksums(step.folder, [step.output, *written[int(number)]])
            progress(done, total, step.label)

        progress(0, len(steps), steps[0].label)
        result = run_ninja(Path(scratch), ended, os.environ | _IN_ENGLISH)
        if result.succeeded:
            return
        for number, step in enumerate(steps):
            if (log := Path(scratch, f"{number}.log")).exists():
                raise _failure(step, log.read_text(encoding="utf-8", errors="replace"))
        raise OpgenError(f"ninja failed:\n{result.output}")


def _failure(step: Step, output: str) -> OpgenError:
    lines = output.rstrip().splitlines()
    if len(lines) > _SHOWN_LINES:
        lines[_SHOWN_LINES:] = [f"... and {len(lines) - _SHOWN_LINES} more lines"]
    return OpgenError("\n".join([f"{step.label} failed:", *lines, step.explain(output)]).rstrip())


def _write_files(step: Step) -> list[Path]:
    step.output.parent.mkdir(parents=True, exist_ok=True)
    step.folder.touch()
    remove_partials(step.folder)
    files = {step.folder / name: contents for name, contents in step.files().items()}
    for path, contents in files.items():
        write_whole(path, contents, step.folder)
    return list(files)


def _script(step: Step) -> str:
    """The output gets its real name only when it is whole."""
    partial = str(partial_in(step.folder))
    commands = (["cd", str(step.folder)], [*step.command, "-o", partial], ["mv", partial, str(step.output)])
    return f"{' && '.join(map(shlex.join, commands))} || {{ rm -f {shlex.quote(partial)}; exit 1; }}"

"""A package of just the operators that are being timed, and the process in which they run.

It is rendered and built in the build folder, so `generated/` and the project's own build stay as they are.
"""

import pickle
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from opgen.chips import Soc
from opgen.emit.tree import PlannedOperator, render_tree
from opgen.errors import OpgenError, UsageError
from opgen.project.compile import plan_operators, plan_project
from opgen.project.project import Project
from opgen.project.style_survey import survey
from opgen.project.sync import synchronise
from opgen.sim import build as simulator
from opgen.sim import process
from opgen.styles import STYLES, find_style
from opgen.toolchain import npu
from opgen.toolchain.cann import Toolkit
from opgen.toolchain.command import run_command
from opgen.toolchain.request import BuildRequest, Progress

# Not the project's own name, so that a baseline under that name can load beside it.
PACKAGE = "opgen_timed"


@dataclass(frozen=True)
class Workbench:
    project: Project
    soc: Soc
    purpose: str  # each has a folder of its own
    style: str | None = None  # the kernel style that was asked for
    toolkit: Toolkit | None = None  # None for the simulator
    changes: Mapping[str, Any] = field(default_factory=dict)  # to each spec, by the name of its field
    kernel_options: Sequence[str] = ()  # for the simulator's compiler

    @property
    def folder(self) -> Path:
        name = "-".join(filter(None, [self.purpose, self.soc.arch.name, self.style]))
        return self.project.build / "speed" / name

    @property
    def tree(self) -> Path:
        return self.folder / "generated"

    def plan(self, names: Collection[str]) -> list[PlannedOperator]:
        archs, asked = [self.soc.arch], STYLES.get(self.style or "")
        planned = plan_project(self.project, archs, names, asked)
        if unplanned := sorted({*names} - {entry.operator.name for entry in planned}):
            raise UsageError(f"{unplanned[0]} runs only on the AI CPU, which opgen does not time")
        if by_rows := [entry.operator.name for entry in planned if entry.operator.has_row_body]:
            raise UsageError(f"{by_rows[0]} has a body that takes rows. Time it with: opgen run --profile")
        if not self.changes:
            return planned
        return plan_operators([replace(p.operator.spec, **self.changes) for p in planned], archs, [], asked)

    def render(self, planned: Sequence[PlannedOperator]) -> dict[str, str]:
        return render_tree(PACKAGE, [self.soc.arch], planned)

    def hold(self) -> FileLock:
        """Keeps a second command out from the build to the end of the run."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "workbench.lock")

    def build(self, files: Mapping[str, str], names: Collection[str], progress: Progress) -> Path:
        """Returns the folder that the package is in."""
        synchronise(self.tree, files, force=True)
        folder = self.folder / ("npu" if self.toolkit else "sim")
        request = BuildRequest(self.tree, PACKAGE, tuple(sorted(names)), self.soc, folder)
        if self.toolkit:
            return npu.build(request, self.toolkit, progress)
        return simulator.build(request, progress, self.kernel_options)

    def run(
        self,
        function: str,
        arguments: Sequence[object],
        python_path: Sequence[Path],
        env: Mapping[str, str] | None = None,
        launcher: Sequence[str] = (),
    ) -> Any:
        """Calls "module:function" with this workbench and the arguments, in a process that has the device.

        It goes by name, since only that process should spend seconds on importing torch.
        """
        with tempfile.TemporaryDirectory(prefix="opgen-") as scratch:
            question, answer = Path(scratch, "job"), Path(scratch, "answer")
            question.write_bytes(pickle.dumps((function, [self, *arguments])))
            command = [
                *launcher,
                sys.executable,
                "-P",
                "-m",
                "opgen.speed.worker",
                str(question),
                str(answer),
            ]
            if self.toolkit:
                settings = {**self.toolkit.environment(), **(env or {})}
                status = run_command(command, python_path=python_path, env=settings)
            else:
                profile = Path(scratch, "profile.json")
                status = process.run(command, soc=self.soc, python_path=python_path, profile=profile, env=env)
            if not answer.is_file():
                raise OpgenError(f"the process that runs the kernels ended early, with status {status}")
            result = pickle.loads(answer.read_bytes())
        if isinstance(result, OpgenError):
            raise result
        if status != 0:
            raise OpgenError("a kernel broke one of the simulator's rules")
        return result


def open_workbench(
    project: Project,
    purpose: str,
    ops: Collection[str],
    soc_name: str | None,
    kernel: str | None,
    toolkit: Toolkit | None = None,
) -> Workbench:
    """From the values of --soc and --kernel. Raises if the style cannot serve one of the operators."""
    soc = project.soc(soc_name)
    if kernel is None:
        return Workbench(project, soc, purpose, None, toolkit)
    style = find_style(kernel, soc.arch)
    if style.registry_only:
        raise UsageError(f"'{style.name}' kernels cannot be timed, since the torch package cannot hold them")
    survey(project, soc.arch, style, ops)
    if toolkit:
        toolkit.require(style.oldest_cann, f"a '{style.name}' kernel")
    return Workbench(project, soc, purpose, style.name, toolkit)

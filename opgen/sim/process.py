"""Runs commands on the simulated chip."""

import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from opgen.chips import Soc
from opgen.sim.profile import write_profile
from opgen.sim.recipes import SIM, Recipes
from opgen.toolchain.command import run_command
from opgen.toolchain.request import no_progress

STAND_IN = SIM / "python"
# Spilled registers and software loops are only slow on a chip, but no generated kernel should have them.
REFUSE_SLOW = {"OPGEN_SIM_REFUSE_SLOW": "1"}
_FAULT_SUMMARY_CHARACTERS = 4000
_CRASHES = {128 + number: number for number in (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)}


def run(
    command: Sequence[str],
    *,
    soc: Soc,
    python_path: Sequence[Path],
    profile: Path | None = None,
    perturb: bool = False,
    env: Mapping[str, str] | None = None,
) -> int:
    """Runs `command` where `import torch_npu` gives the simulated device. `env` adds to the environment."""
    settings = {**(env or {}), **device_settings()}
    return run_program(
        command, soc=soc, python_path=[*python_path, STAND_IN], profile=profile, perturb=perturb, env=settings
    )


def device_settings() -> dict[str, str]:
    """What the stand-in for torch_npu needs in the environment. Builds the device if need be."""
    recipes = Recipes()
    recipes.make_shared([recipes.device], no_progress)
    return {"OPGEN_SIM_RUNTIME": str(recipes.runtime.output), "OPGEN_SIM_DEVICE": str(recipes.device.output)}


def run_program(
    command: Sequence[str],
    *,
    soc: Soc,
    python_path: Sequence[Path] = (),
    profile: Path | None = None,
    perturb: bool = False,
    env: Mapping[str, str] | None = None,
) -> int:
    """Like `run`, for a command that does not use torch. After a fault, the status is never 0."""
    with tempfile.TemporaryDirectory(prefix="opgen-") as scratch:
        faults, records = Path(scratch, "faults"), Path(scratch, "profile")
        faults.touch()
        records.touch()
        settings = {
            **(env or {}),
            "OPGEN_SIM_SOC": soc.model,
            "OPGEN_SIM_FAULTS": str(faults),
            "OPGEN_SIM_PROFILE": str(records) if profile else "",
            "OPGEN_SIM_PERTURB": "1" if perturb else "",
        }
        status = run_command(command, python_path=python_path, env=settings)
        if profile:
            write_profile(records, profile)
        reports = faults.read_text(encoding="utf-8", errors="replace").strip()
    if reports and status == 0:
        shown = reports[:_FAULT_SUMMARY_CHARACTERS] + (
            " ..." if len(reports) > _FAULT_SUMMARY_CHARACTERS else ""
        )
        print(f"The command succeeded, but the simulator found faults:\n{shown}", file=sys.stderr)
        return 1
    if crash := _CRASHES.get(status):  # a shell would say so, but it sees only opgen's status
        print(f"The command crashed with {crash.name} in host code, outside any kernel.", file=sys.stderr)
    return status

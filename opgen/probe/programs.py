"""The sources of the probe programs."""

from collections.abc import Sequence
from pathlib import Path

from opgen.chips import Arch
from opgen.emit.templates import fill
from opgen.probe.instructions import instruction_probes
from opgen.probe.launches import launch_probes
from opgen.probe.model import Probe
from opgen.resources import TEMPLATES

SOURCE = Path("probe.asc")


def all_probes(arch: Arch) -> list[Probe]:
    """In the order that they run. The first is the control."""
    return [*instruction_probes(arch), *launch_probes(arch)]


def program_files(probes: Sequence[Probe], arch: Arch) -> dict[Path, bytes]:
    """One program, whose keys count these probes. It has the headers that generated kernels include."""
    csrc = TEMPLATES / "package" / "csrc"
    shared = [*csrc.glob("_common/kernel/*.h"), *csrc.glob("_common/tiling/*.h")]
    return {
        SOURCE: fill(f"probe/{probes[0].template}", {"probes": probes, "arch": arch}).encode(),
        **{Path(path.name): path.read_bytes() for path in sorted(TEMPLATES.glob("probe/*.h"))},
        **{path.relative_to(csrc): path.read_bytes() for path in sorted(shared)},
    }

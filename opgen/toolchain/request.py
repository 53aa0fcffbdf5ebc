"""What a build is asked to do, for either target."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from opgen.chips import Soc

# Called with the steps finished, the steps in all, and what the last step was.
Progress = Callable[[int, int, str], None]


def no_progress(done: int, total: int, step: str) -> None:
    """For a build that nobody watches."""


@dataclass(frozen=True)
class BuildRequest:
    tree: Path  # holds CMakeLists.txt, csrc/ and the Python package; a build never writes here
    package: str
    ops: tuple[str, ...]  # the folders under csrc/ to build; the library holds these and no others
    soc: Soc
    folder: Path  # the build's own, for this target and architecture

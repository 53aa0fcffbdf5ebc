"""The headers that the vendor has for each high-level function, such as adv_api/math/sin.h.

The simulator declares all such functions in one place, so these only forward, and none is on the disk.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from opgen.sim.includes import IncludeGraph
from opgen.sim.recipes import INCLUDE

_FOLDER = INCLUDE.with_name("forwarding")
_HEADER = re.compile(r"(?:adv_api|lib)/(?:math|activation|index|pad|utils)/\w+\.h")


class GraphWithHighLevelHeaders(IncludeGraph):
    def __init__(self, folders: Sequence[Path]) -> None:
        super().__init__([*folders, _FOLDER])

    def read(self, path: Path) -> bytes:
        if not path.is_relative_to(_FOLDER):
            return super().read(path)
        target = "tiling/tiling_api.h" if path.stem.endswith("_tiling") else "kernel_operator.h"
        return f'#include "{target}"\n'.encode()

    def _find(self, folder: Path, name: str) -> Path | None:
        return folder / name if folder == _FOLDER and _HEADER.fullmatch(name) else super()._find(folder, name)

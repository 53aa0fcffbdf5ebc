"""The kinds of kernel that opgen writes, and where each can run.

To add a kernel style:

1. Add a `Style` to `STYLES` in `opgen/styles.py`, with its chips and its oldest CANN. `--kernel`, the spec's
   `kernel` key and export then take it, and it builds and runs as the code of `vector`, so you can replace
   one part at a time.
2. In `opgen/schedule/styles.py`, `refusal` says which operators it cannot serve, and `_default` where it is
   the default.
3. Plan its instructions in `_routine` of `opgen/schedule/planner.py`, and for row kernels in
   `opgen/schedule/staged.py`.
4. Spell them in a module of `opgen/targets/`, which `opgen/emit/device_text.py` calls. A style that only the
   registry can run sets `registry_only`, and is rendered from `opgen/export/folder.py` instead.
5. Implement the calls that the simulator lacks, from the vendor's pages and not from the generator
   (`opgen/sim/__init__.py` says where they go). Add operators in the style to `tests/styles/sample.py`.
"""

from dataclasses import dataclass

from opgen.chips import CHIP_FAMILIES, DAV_2201, DAV_3510, Arch
from opgen.errors import UsageError, nearest_or_all


@dataclass(frozen=True)
class Style:
    name: str
    archs: tuple[Arch, ...]
    oldest_cann: tuple[int, int]  # the first release that has every call that its kernels make
    needs: str = ""  # what the other chips lack
    registry_only: str = ""  # why the torch package cannot hold it, if it cannot

    def chip_refusal(self, arch: Arch) -> str:
        """Why it cannot serve this architecture, or ""."""
        if arch in self.archs:
            return ""
        families = " and ".join(family.name for family in CHIP_FAMILIES if family.arch in self.archs)
        return f"'{self.name}' kernels need {self.needs}, which {arch.name} lacks; they run on {families}"


VECTOR = Style("vector", (DAV_2201, DAV_3510), (8, 5))
REG = Style("reg", (DAV_3510,), (9, 0), needs="vector registers")
SIMT = Style("simt", (DAV_3510,), (9, 0), needs="SIMT threads")
ATVOSS = Style(
    "atvoss",
    (DAV_3510,),
    (9, 0),
    needs="vector registers",
    registry_only="ATVOSS tiles through the registry's tiling context",
)
AICPU = Style("aicpu", (DAV_2201, DAV_3510), (8, 5), registry_only="the AI CPU's runtime starts them by name")
STYLES = {style.name: style for style in (VECTOR, REG, SIMT, ATVOSS, AICPU)}


def find_style(name: str, arch: Arch) -> Style:
    """The style that --kernel names, in any letter case, if it can serve the architecture."""
    if (style := STYLES.get(name.strip().lower())) is None:
        raise UsageError(f"unknown kernel style '{name}'; {nearest_or_all(name, STYLES)}")
    if refusal := style.chip_refusal(arch):
        raise UsageError(refusal)
    return style

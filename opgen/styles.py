"""The kinds of kernel that opgen writes, and where each can run."""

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

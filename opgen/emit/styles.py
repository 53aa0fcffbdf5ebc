"""What a kernel's files take from its style."""

from opgen.chips import Arch
from opgen.schedule.model import Kernel
from opgen.styles import REG, SIMT, VECTOR, Style

_ALIASES = {REG: "namespace Reg = AscendC::Reg;", SIMT: "namespace simt = opgen::simt;"}


def style_alias(style: Style) -> str:
    return _ALIASES.get(style, "")


def device_pass(style: Style, arch: Arch) -> str:
    """The host's pass over a kernel file knows none of the 950's own types and calls."""
    is_portable = style is VECTOR and not arch.saturates_halves
    return "" if is_portable else f"defined(__NPU_ARCH__) && __NPU_ARCH__ == {arch.number}"


def options(kernel: Kernel) -> str:
    """The expression for its tiling choices."""
    return "opgen::OnTrial(kOptions)" if kernel.is_tunable else "kOptions"

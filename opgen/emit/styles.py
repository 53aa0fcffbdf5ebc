"""What a kernel's files take from its style."""

from typing import Any

from opgen.chips import Arch
from opgen.emit.device_text import DeviceText
from opgen.schedule.model import Kernel
from opgen.styles import REG, SIMT, VECTOR, Style

_ALIASES = {REG: "namespace Reg = AscendC::Reg;", SIMT: "namespace simt = opgen::simt;"}


def style_alias(style: Style) -> str:
    return _ALIASES.get(style, "")


def device_pass(style: Style, arch: Arch) -> str:
    """The host's pass over a kernel file knows none of the 950's own types and calls."""
    is_portable = style is VECTOR and not arch.saturates_halves
    return "" if is_portable else f"defined(__NPU_ARCH__) && __NPU_ARCH__ == {arch.number}"


def general_holes(kernel: Kernel, text: DeviceText, pipeline: str) -> dict[str, Any]:
    """For a general kernel, once all its functions are text. `pipeline` is the header of its loop."""
    own = [pipeline, *text.headers, *["saturation"] * kernel.arch.saturates_halves]
    return {
        "kernel": kernel,
        "is_simt": kernel.style is SIMT,
        "headers": ["threads"] if kernel.style is SIMT else sorted({*own} - {"basics"}),
        "alias": style_alias(kernel.style),
        "device_pass": device_pass(kernel.style, kernel.arch),
    }


def options(kernel: Kernel) -> str:
    """The expression for its tiling choices."""
    return "opgen::OnTrial(kOptions)" if kernel.is_tunable else "kOptions"

"""Reading the `kernel` key, and the dtypes that only an AI CPU kernel has."""

from opgen.chips import CHIP_FAMILIES, FAMILIES, Arch, find_soc
from opgen.dtypes import WIDE_SPELLINGS
from opgen.errors import UsageError
from opgen.spec.document import Field
from opgen.spec.model import StyleChoice
from opgen.spec.source import Text
from opgen.styles import STYLES


def dtype_spelling(word: Text) -> str:
    return word.value.lower().removeprefix("torch.").removeprefix("dt_")


def aicpu_only_dtype(word: Text) -> str | None:
    dtype = WIDE_SPELLINGS.get(dtype_spelling(word))
    return dtype.value if dtype else None


def _family(name: str) -> str:
    try:
        return find_soc(name).family
    except UsageError:
        return name


def read_styles(field: Field) -> dict[Arch, StyleChoice]:
    """One style alone is for every chip that has it."""
    if not field.is_mapping:
        style = STYLES.get(field.choice(STYLES) or "")
        return {arch: StyleChoice(style, field.span) for arch in style.archs} if style else {}
    entries = field.fields(FAMILIES, "SoC", _family)
    choices: dict[Arch, StyleChoice] = {}
    for family in CHIP_FAMILIES:
        entry = entries.get(family.name)
        if entry is None or (style := STYLES.get(entry.choice(STYLES) or "")) is None:
            continue
        if refusal := style.chip_refusal(family.arch):
            others = [other.name for other in STYLES.values() if family.arch in other.archs]
            entry.refuse(refusal, f"use one of: {', '.join(others)}")
        elif choices.setdefault(family.arch, StyleChoice(style, entry.span)).style is not style:
            sharing = " and ".join(other.name for other in CHIP_FAMILIES if other.arch is family.arch)
            entry.refuse(f"{sharing} share their kernels", "give them one style")
    return choices

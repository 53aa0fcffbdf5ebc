"""What the generator knows about each chip. The simulator keeps its own copy.

Sources: hicann/runtime src/platform/platform_config/*.ini (cores, UB size) and
asc-devkit impl/basic_api/utils/kernel_utils_constants.h (where the API's own scratch begins), and
the API pages of Div, Exp, Ln and Sqrt (subnormals) and SetCtrlSpr (saturation).

The generator and the simulator each keep their own table, on purpose.

To add a chip:

1. Add a `Soc` to `SOCS` in `opgen/chips.py`, and a `Family` if its model names begin differently.
2. Add its cores, clock and memory sizes to `kSocs` in `opgen/sim/runtime/chip/chip.cpp`.
3. Run `opgen test --soc NAME`. For a chip of a known architecture, that is all.

A new architecture also needs:

- `opgen/chips.py`, `opgen/styles.py`: An `Arch` with its UB budget, its banks and its quirks, listed in each
  style that it has.
- `_common/tiling/costs.h`: `kCosts<number>`, by which the host chooses cores and tiles.
- `opgen/sim/include/opgen_sim/ascendc/`: Its `__NPU_ARCH__`, which `language.h` refuses until then, and the
  dtypes and modes of its instructions.
- `opgen/sim/runtime/`: Its rules and timing constants. Each `Is2201()` and `ByChip` there chooses between two
  architectures.
- `opgen/sim/cann_build.py`: The folder that the registry keeps its kernels in.
"""

from dataclasses import dataclass

from opgen.errors import UsageError, did_you_mean


@dataclass(frozen=True)
class Arch:
    """An instruction set. Chips that share one share their kernels."""

    name: str  # the value of --npu-arch
    number: int  # the value of __NPU_ARCH__
    ub_budget: int  # UB bytes below the scratch area that Select and register spills use
    flushes_subnormals: bool  # in Div, Exp, Ln and Sqrt, by default
    saturates_halves: bool  # a cast to a 16-bit float gives no infinity or NaN, by default
    oldest_cann: tuple[int, int]  # the first release whose compiler knows it
    needs_barriers: bool = False  # between vector instructions on the same bytes
    has_bank_sides: bool = False  # an instruction's two sources should lie 256 bytes out of step


@dataclass(frozen=True)
class Family:
    name: str
    model_prefix: str  # how aclrtGetSocName() begins on its chips
    arch: Arch


@dataclass(frozen=True)
class Soc:
    """One chip model."""

    family: str
    model: str
    arch: Arch
    vector_cores: int


DAV_2201 = Arch(
    "dav-2201",
    2201,
    184 * 1024,
    flushes_subnormals=False,
    saturates_halves=False,
    oldest_cann=(8, 5),
    needs_barriers=True,
    has_bank_sides=True,
)
DAV_3510 = Arch(
    "dav-3510", 3510, 248 * 1024, flushes_subnormals=True, saturates_halves=True, oldest_cann=(9, 0)
)
CHIP_FAMILIES = (
    Family("ascend910b", "Ascend910B", DAV_2201),
    Family("ascend910_93", "Ascend910_93", DAV_2201),
    Family("ascend950", "Ascend950", DAV_3510),
)

# A family's name stands for the first of its models.
SOCS = (
    Soc("ascend910b", "Ascend910B1", DAV_2201, 48),
    Soc("ascend910b", "Ascend910B2", DAV_2201, 48),
    Soc("ascend910b", "Ascend910B3", DAV_2201, 40),
    Soc("ascend910b", "Ascend910B4", DAV_2201, 40),
    Soc("ascend910b", "Ascend910B4-1", DAV_2201, 40),
    Soc("ascend910_93", "Ascend910_9391", DAV_2201, 48),
    Soc("ascend910_93", "Ascend910_9392", DAV_2201, 48),
    Soc("ascend910_93", "Ascend910_9381", DAV_2201, 48),
    Soc("ascend910_93", "Ascend910_9382", DAV_2201, 48),
    Soc("ascend910_93", "Ascend910_9372", DAV_2201, 40),
    Soc("ascend910_93", "Ascend910_9362", DAV_2201, 40),
    Soc("ascend950", "Ascend950PR_9589", DAV_3510, 64),
    Soc("ascend950", "Ascend950PR_9579", DAV_3510, 56),
    Soc("ascend950", "Ascend950PR_9599", DAV_3510, 72),
)
FAMILIES = tuple(family.name for family in CHIP_FAMILIES)
DEFAULT_SOC = "ascend910b"


def find_soc(name: str) -> Soc:
    """The chip that a family or model name, in any letter case, stands for."""
    for soc in SOCS:
        if name.strip().lower() in (soc.family, soc.model.lower()):
            return soc
    suggestion = did_you_mean(name, [*FAMILIES, *(soc.model for soc in SOCS)])
    supported = f"Supported: {', '.join(FAMILIES)}, or a model such as Ascend910B3."
    raise UsageError(" ".join(filter(None, [f"unsupported SoC '{name}'.", supported, suggestion])))

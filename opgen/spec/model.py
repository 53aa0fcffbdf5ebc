"""An operator's spec, in the user's terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from opgen.chips import Arch
from opgen.dtypes import Dtype
from opgen.spec.schema import Argument, Schema
from opgen.spec.source import Source, Span, Text
from opgen.styles import Style

FORMAT_VERSION = 1
TILING_RANGES = {
    "min_elems_per_core": (1, 2**62),
    "max_cores": (1, 65535),
    "buffers": (1, 8),  # a queue position has eight events
    "tile_elems": (1, 2**31 - 1),
}

# In the message for a call that a float-only operator refuses.
UNLISTED_INTEGERS = "would be in integers, and the spec lists only floats"


class Variant(Enum):
    OUT = "out"
    INPLACE = "inplace"
    SCALAR = "scalar"


class Precision(Enum):
    TORCH = "torch"
    EXACT = "exact"
    FAST = "fast"


class Autocast(Enum):
    NONE = "none"
    LOWER = "lower"  # autocast's own dtype
    FLOAT32 = "float32"
    PROMOTE = "promote"


class Policy(Enum):
    ELEMENTWISE = "elementwise"
    GENERATOR = "generator"
    ROWS = "rows"
    REDUCE = "reduce"


@dataclass(frozen=True)
class Setting:
    value: int
    span: Span


@dataclass(frozen=True)
class Tiling:
    """What is None is planned."""

    min_elems_per_core: Setting | None = None
    max_cores: Setting | None = None
    buffers: Setting | None = None
    tile_elems: Setting | None = None
    policy: tuple[Policy, Span] | None = None


@dataclass(frozen=True)
class StyleChoice:
    style: Style
    span: Span


@dataclass(frozen=True)
class Tolerance:
    rtol: float
    atol: float
    reason: str


@dataclass(frozen=True)
class TestOptions:
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    shapes: tuple[tuple[int, ...], ...] = ()
    tolerances: Mapping[int, Tolerance] = field(default_factory=dict)  # by the result's position
    surrogate_gradients: tuple[str, ...] = ()  # tensors whose `backward` is not meant to be the derivative


class Scratch(Enum):
    FLOAT = "float32"
    INT = "int32"
    PROMOTED = "promoted"  # the one of those two that the main tensors are given in
    MASK = "mask"


@dataclass(frozen=True)
class Custom:
    span: Span
    files: tuple[Source, ...]  # the body, then the user's files that it includes
    scratch: Mapping[Text, Scratch]
    scalars: Mapping[Text, Text]
    takes_rows: bool  # or else tiles, of elements that do not depend on each other
    has_formula: bool  # or else the spec's `compute` is opgen's, and gives only dtypes and shapes


@dataclass(frozen=True)
class Spec:
    schema: Schema
    dtypes: tuple[Dtype, ...]
    compute: Text
    tiling: Tiling = Tiling()
    arg_dtypes: Mapping[str, tuple[Dtype, ...]] = field(default_factory=dict)
    checks: tuple[Text, ...] = ()
    variants: Mapping[Variant, Span] = field(default_factory=dict)
    differentiable: bool = True
    gradients: Mapping[str, Text] = field(default_factory=dict)  # by argument; the others are derived
    precision: Precision = Precision.TORCH
    reference: Text | None = None
    test: TestOptions = field(default_factory=TestOptions)
    doc: str = ""
    shape: tuple[Text, ...] | None = None  # the results' sizes; an item that is a list stands for its items
    shapes: Mapping[str, tuple[Text, ...]] = field(default_factory=dict)  # by argument: sizes, or one "..."
    styles: Mapping[Arch, StyleChoice] = field(default_factory=dict)
    aicpu_dtypes: tuple[str, ...] = ()  # what an AI CPU kernel adds: of float64, complex64 and complex128
    aicpu_only: bool = False  # the spec lists no others, and `dtypes` stands in for reading the formula
    custom: Custom | None = None
    aten: Text | None = None  # the ATen operator that it can stand in for, or "none"
    autocast: Autocast | None = None  # None for that ATen operator's policy
    # Of one that opgen derives from a random operator's, and whose further arguments are the random bits.
    without_bits: "Spec | None" = None

    @property
    def lists_float8(self) -> bool:
        return any(dtype.is_float8 for own in (self.dtypes, *self.arg_dtypes.values()) for dtype in own)

    @property
    def own_arguments(self) -> tuple[Argument, ...]:
        """Those that the user wrote. Random bits have no gradient, and no variant takes a number for them."""
        return (self.without_bits or self).schema.arguments

    @property
    def bits_arguments(self) -> range:
        return range(len(self.own_arguments), len(self.schema.arguments))

    @property
    def formula(self) -> str:
        """What it computes, for people to read."""
        if self.custom and not self.custom.has_formula:
            return f"As {self.reference.value}." if self.reference else "A custom body."
        return self.compute.value.strip()

    @property
    def name(self) -> str:
        return self.schema.name

    @property
    def patterns(self) -> dict[str, tuple[str, ...]]:
        """`shapes`, as plain text."""
        return {name: tuple(item.value.strip() for item in items) for name, items in self.shapes.items()}

    @property
    def defined_names(self) -> list[str]:
        """Under torch.ops. The other variants are overloads."""
        return [self.name, f"{self.name}_"] if Variant.INPLACE in self.variants else [self.name]

    @property
    def path(self) -> str:
        return self.compute.span.source.path

    @property
    def scalar_variant_arguments(self) -> tuple[int, ...]:
        """The positions that NAME.Scalar takes numbers for: the last tensor, or all the optional ones."""
        arguments = self.own_arguments
        tensors = [at for at, argument in enumerate(arguments) if argument.is_tensor]
        if Variant.SCALAR not in self.variants or not tensors:
            return ()
        if arguments[tensors[-1]].optional:
            return tuple(at for at in tensors if arguments[at].optional)
        return (tensors[-1],)

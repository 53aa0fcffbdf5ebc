"""A branch of an operator as kernels.

Within a stage every value is full or reduced. A full one has an element for each of the stage's domain. A
reduced one is the same all along the reduced dimensions, and is held once.
"""

from dataclasses import dataclass, field

from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node, Update

# The host keeps a stage's tensors as the bits of one word.
MAX_TENSORS = 64


@dataclass(frozen=True)
class Leaf:
    """The detail of a TENSOR node, until its stage numbers it."""

    slot: int
    is_reduced: bool = False
    precedes_sort: bool = False  # so it has the key's shape, and not that of the columns kept
    operand: int | None = None  # which it is of a kernel that takes each in its own shape


@dataclass(frozen=True)
class SharedKernel:
    """One that all operators have, and that does a stage's work in place of a generated kernel."""

    name: str  # of its header under _common/host/
    launcher: str  # a function there that stands in for LaunchRows
    otherwise: "SharedKernel | None" = None  # for the calls that it declines
    slot: int | None = None  # whose name goes in the launcher's {}


@dataclass(frozen=True)
class Cause:
    """Why a value is written, for `opgen explain`."""

    value: Node  # a result, an update, or what could not be fused
    is_stored: bool = False  # for a later launch
    reader: Node | None = None  # the view, lookup, reduction, sort or update that needs it in memory


@dataclass(frozen=True)
class Write:
    """A graph of pointwise functions and reductions over leaves, and the view that it goes to."""

    value: Node
    slot: int
    domain: int
    reduced: int | None = None  # the slot of one of its reductions. All have the same dimensions.
    is_reduced: bool = False
    accumulates: bool = False  # it is added to the gradient of that view
    update: Update | None = None  # it then replaces some of what earlier writes left in the tensor
    starts_scatter: bool = False  # it is zeros, which the scatter that follows can write itself
    shared: SharedKernel | None = None
    sort: Node | None = None  # the one that its kernel does. `domain` is then what that keeps.
    cause: Cause | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Output:
    slot: int
    is_reduced: bool
    accumulates: bool
    reads: tuple[int, ...]  # inputs
    copy_of: int | None = None  # the input that it equals, so that it need not be stored onto that
    is_verbatim: bool = False  # ... even if that is no float
    is_zeros: bool = False


@dataclass(frozen=True)
class Part:
    """Outputs over one domain. Parts whose domains turn out equal share a launch."""

    domain: int
    reduced: int | None
    outputs: tuple[int, ...]
    seed: int | None = None  # the input that holds the gradient from which they follow


@dataclass(frozen=True)
class Stage:
    inputs: tuple[Leaf, ...]
    outputs: tuple[Output, ...]
    parts: tuple[Part, ...]
    results: tuple[Node, ...]  # for each output. The detail of a TENSOR is its place among the inputs.
    shared: SharedKernel | None = None
    sort: int | None = None  # the slot of the ranks that it keeps, if it sorts
    causes: tuple[Cause, ...] = field(default=(), compare=False)

    @property
    def reduces(self) -> bool:
        return any(part.reduced is not None for part in self.parts)

    @property
    def scans(self) -> bool:
        return any(node.is_scan for node in in_dependency_order(self.results, lambda node: node.inputs))


@dataclass(frozen=True)
class Schedule:
    """A branch's last schedule has no conditions."""

    conditions: tuple[Node, ...]  # a later one may need the earlier to hold
    slots: tuple[int, ...]
    stages: tuple[Stage, ...]

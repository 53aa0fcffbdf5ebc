"""An operator as graphs: one for each path through its host-decided branches."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from opgen.dtypes import FLOAT8S, FLOATS, Dtype
from opgen.graphs import in_dependency_order
from opgen.ir.composite import Composite
from opgen.ir.dtype_rules import DtypeRule, Promoter, Typed
from opgen.ir.graph import FIRST_SLOT, Node, Role
from opgen.ir.slots import Slots
from opgen.ir.sources import Source
from opgen.spec.model import Spec
from opgen.spec.schema import Argument


@dataclass(frozen=True)
class Requirement:
    """A dtype that the host checks at each call."""

    dtype: DtypeRule
    allowed: frozenset[Dtype]
    message: str
    hint: str = ""


@dataclass(frozen=True)
class Check:
    """A condition that the host checks at each call."""

    condition: Node
    message: str
    is_about_shapes: bool = False  # so Meta checks it too
    is_about_values: bool = False  # so Meta does not, which would fix them in a compiled graph


@dataclass(frozen=True)
class Branch:
    conditions: tuple[tuple[Node, bool], ...]
    results: tuple[Node, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    checks: tuple[Check, ...] = ()
    refusal: str = ""  # the error that this path raises, in place of results
    slots: tuple[int, ...] = ()  # all that it derives, for their errors if for nothing else
    promoter: Promoter | None = None
    differentiated: tuple[Node, ...] = ()  # of a staged backward operator: the forward's results
    unchecked: tuple[Node, ...] = ()  # computed beside the results, for their errors alone
    sources: Mapping[Node, Source] = field(default_factory=dict, compare=False)
    declared: Mapping[int, tuple[Node | None, ...]] = field(
        default_factory=dict, compare=False
    )  # by `shapes`
    draws: tuple[Typed, ...] = ()  # for each tensor of random bits, one of its shape and its width

    @property
    def is_pointwise(self) -> bool:
        nodes = in_dependency_order((*self.results, *self.differentiated), lambda node: node.operands)
        return not self.unchecked and all(
            max(node.tensors, default=0) < FIRST_SLOT
            and not node.is_view
            and node.role not in (Role.LOOKUP, Role.UPDATE, Role.SORT)
            for node in nodes
        )


@dataclass(frozen=True)
class Operator:
    """A forward operator's results are the tensors that it makes, then the arguments that it writes.

    A backward operator takes the forward's arguments, a gradient for each of its results and, if there are
    several, whether each is given. Its results are the gradients of the tensor arguments.
    """

    name: str
    spec: Spec
    arguments: tuple[Argument, ...]
    main_tensors: tuple[int, ...]  # those that the spec's `dtypes` speak of
    branches: tuple[Branch, ...]
    backward: "Operator | None" = None
    slots: Slots = field(default_factory=Slots)
    is_staged: bool = False  # it is not plainly pointwise, so opgen.passes.fusion plans its launches
    composite: Composite | None = None  # it then has no branches, and its parts have the kernels
    given_bits: "Operator | None" = None  # of a random operator: the one that it calls, which has the kernels

    @property
    def as_called(self) -> "Operator":
        """The random operator, if this is the one that it calls with its bits."""
        if not (spec := self.spec.without_bits):
            return self
        return replace(self, spec=spec, arguments=spec.schema.arguments, given_bits=self)

    @property
    def is_backward(self) -> bool:
        return self.name != self.spec.name

    @property
    def has_custom_body(self) -> bool:
        return self.spec.custom is not None and not self.is_backward

    @property
    def has_row_body(self) -> bool:
        return self.has_custom_body and self.is_staged

    @property
    def has_stages(self) -> bool:
        return self.is_staged and not self.has_custom_body

    @cached_property
    def float_tensors(self) -> frozenset[int]:
        """The main tensors, if the spec lists only floats. But not an unlisted index or mask."""
        if not (FLOATS | FLOAT8S).issuperset(self.spec.dtypes):
            return frozenset()
        needs = (need for branch in self.branches for need in branch.requirements)
        integral = (need.dtype.arguments for need in needs if FLOATS.isdisjoint(need.allowed))
        return frozenset(self.main_tensors).difference(*integral)

    @cached_property
    def view_names(self) -> dict[int, str]:
        """The formula's variables, by slot."""
        named = (item for branch in self.branches for item in branch.sources.items())
        return {node.detail: s.variable for node, s in named if node.is_view and s.variable}

    @property
    def result_count(self) -> int:
        return max(len(branch.results) for branch in self.branches)

"""A branch of an operator as instructions, for one class of dtypes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

from opgen.dtypes import Dtype
from opgen.ir.dtype_rules import DtypeRule
from opgen.ir.graph import Node
from opgen.ir.instructions import QuickEnum
from opgen.ir.sources import Labels, relabelled
from opgen.ir.values import Guard, Value


class Form(QuickEnum):
    """How a tensor's elements lie in 32-bit lanes, whatever dtype they are stored in."""

    FLOAT = "kFloat"
    INT32 = "kInt32"
    INT64 = "kInt64"  # as two planes: the low words, and the high
    TRUTH = "kTruth"  # of results only: a bool as 0.0 or 1.0, or a float that an int8 store is to round

    @property
    def planes(self) -> int:
        return 2 if self is Form.INT64 else 1


class Origin(QuickEnum):
    TENSOR = "kTensor"
    STATE = "kState"  # of a reduction, over the chunks so far
    PARTIAL = "kPartial"  # the same, over the next chunk alone
    SORTED = "kSorted"  # by the kernel itself: the positions, and then its payloads
    CARRY = "kCarry"  # of a scan, over the chunks before this one


@dataclass(frozen=True)
class Loaded:
    """The source of a LOAD."""

    argument: int
    form: Form
    plane: int = 0
    is_reduced: bool = False
    origin: Origin = Origin.TENSOR


@dataclass(frozen=True)
class HostNumber:
    """The source of a PARAMETER."""

    node: Node
    plane: int = 0


@dataclass(frozen=True)
class Stored:
    result: int
    form: Form
    planes: tuple[Value, ...]
    is_reduced: bool = False
    condition: Value | None = None  # without which the host does not want it
    carried_from: Value | None = None  # for the next carry of a scan: the constant that it starts from


@dataclass(frozen=True)
class Check:
    """Values for which PyTorch raises. The host refuses a call if it can tell, and else the kernel stops."""

    message: str
    failed: Value  # a mask
    conditions: Guard  # the host decides them
    results: tuple[int, ...]  # those that follow from the values
    stored: Value | None = None  # whether a launch stores any of those

    @property
    def guard(self) -> Guard:
        return self.conditions if self.stored is None else ((self.stored, True), *self.conditions)


@dataclass(frozen=True)
class Assumption:
    """How a program takes the steps whose dtype is known only at the call."""

    floats: bool | None  # all in floats, all in integers, or None for each as its dtype says
    wide: bool  # integers have 64 bits
    numbers: tuple[int, ...] = ()  # the tensor arguments that are given as Python numbers
    may_be_numbers: tuple[int, ...] = ()  # those that some call gives so
    is_mixed: bool = False  # the tensors differ in dtype, so that promotion may round some
    float_tensors: frozenset[int] = frozenset()  # no step that reads one of these is in integers
    # Of a stage's inputs:
    reduced: frozenset[int] = frozenset()
    iotas: frozenset[int] = frozenset()  # those that are an index, and not in memory
    has_int64_iota: bool = False  # an index may be beyond int32
    finds_positions: bool = False  # those of extremes count along the lines, and need no iota


@dataclass(frozen=True)
class Program:
    name: str  # tells it from the other programs of its branch
    assumption: Assumption
    conditions: tuple[tuple[Node, bool], ...]  # what must hold at a call that it serves
    stores: tuple[Stored, ...]
    uniform_dtypes: frozenset[Dtype]  # it is for calls whose main tensors all have one of these
    checks: tuple[Check, ...] = ()
    # Those inside functions of one argument, whose formulas choose both operands.
    inner_divisions: frozenset[Value] = frozenset()
    # What it takes for floats, since only an unlisted dtype could make it integers. The host must check.
    float_rules: tuple[DtypeRule, ...] = field(default=(), compare=False)
    labels: Labels = field(default_factory=dict, compare=False)

    @property
    def planes(self) -> list[Value]:
        return [plane for store in self.stores for plane in store.planes]

    @property
    def kernel_checks(self) -> list[Check]:
        return [check for check in self.checks if not check.failed.uniform]

    @property
    def host_checks(self) -> list[Check]:
        return [check for check in self.checks if check.failed.uniform]

    @property
    def roots(self) -> list[Value]:
        """All that a kernel must compute."""
        return [*self.planes, *(check.failed for check in self.kernel_checks)]

    @property
    def is_mixed(self) -> bool:
        return self.assumption.is_mixed

    def storing(self, new: Mapping[Value, Value]) -> "Program":
        """With the new form of each root, and of any other value whose label it is to keep."""
        stores = (replace(store, planes=tuple(new[plane] for plane in store.planes)) for store in self.stores)
        checks = (replace(check, failed=new.get(check.failed, check.failed)) for check in self.checks)
        labels = relabelled(self.labels, new)
        return replace(self, stores=tuple(stores), checks=tuple(checks), labels=labels)

    def checking_for(self, is_stored: Callable[[int], Value]) -> "Program":
        """For launches that leave results out, and with them the inputs that only those read."""
        checks = (replace(check, stored=reduce(or_, map(is_stored, check.results))) for check in self.checks)
        return replace(self, checks=tuple(checks))

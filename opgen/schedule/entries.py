"""A file of an operator's kernels: their tiling keys, and the functions that run the one of a key."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from opgen.ir.expressions import (
    BYTES,
    Array,
    Callee,
    Class,
    Expr,
    Index,
    Record,
    Scalar,
    Struct,
    Var,
    number,
    size_of,
    test,
)
from opgen.ir.kernel import Block, Call, Constant, Definition, Function, If, KernelClass, Let, Unit
from opgen.memory.layout import HALF_BANK_ROW
from opgen.schedule.elementwise import ElementwiseKernel
from opgen.schedule.elementwise_memory import BUFFERS
from opgen.schedule.general.kernel import DIMS, GeneralKernel
from opgen.schedule.general.kernels import GeneralKernels, general_kernels
from opgen.schedule.general.operands import member
from opgen.schedule.kernel_class import BLOCK_INDEX, HIGH_END, ClassBuilder, Data, shared_data
from opgen.schedule.model import Kernel, StagedKernel
from opgen.schedule.names import GENERAL, Namer, OperatorNames, pascal, snake
from opgen.schedule.rows import RowsKernel
from opgen.schedule.scopes import Definitions, used_in
from opgen.styles import SIMT

KEY = Var("kKey", Scalar.UINT32)
KEEP_INFINITIES = Var("keepInfinities", Class("opgen::KeepInfinities", is_const=True, header="saturation"))
_MAX_RANK = 6


@dataclass(frozen=True)
class Case:
    """One value of the tiling key."""

    key: str
    kernel: Class
    addresses: tuple[Var, ...]
    slots: tuple[int, ...]  # of the addresses, among the problem's
    data: tuple[Data, ...]
    takes_block: bool
    pipe: Var


@dataclass(frozen=True)
class Entry:
    function: Function
    cases: tuple[Case, ...]

    @property
    def argument_bytes(self) -> int:
        case = self.cases[0]
        return BYTES[Scalar.ADDRESS] * len(case.addresses) + sum(size_of(data.struct) for data in case.data)


class KernelFile:
    def __init__(
        self, kernel: Kernel, names: OperatorNames, kernels: Sequence[ClassBuilder], definitions: Definitions
    ) -> None:
        self.kernel, self.names, self.kernels, self._definitions = kernel, names, kernels, definitions
        self.further, self.pipe = self._further(), kernels[0].pipe
        self.keys: dict[tuple[ClassBuilder, str], str] = {}  # by class and variant
        known: dict[tuple[Class, tuple[int, ...], tuple[Data, ...]], Case] = {}
        namer = Namer(["kKey", "kEmpty", "kOptions", BUFFERS.name, HIGH_END.name])
        uses = Counter(label for built in kernels for label in built.variants)
        for built in kernels:
            for label, instance, data in self._instances(built):
                slots = tuple(built.addresses.values())
                if (instance, slots, data) not in known:
                    key = namer.new(f"k{self._key_stem(built, uses[label] > 1)}{label}")
                    known[instance, slots, data] = Case(
                        key, instance, tuple(built.addresses), slots, data, built.takes_block, built.pipe
                    )
                self.keys[built, label] = known[instance, slots, data].key
        self.cases = list(known.values())

    def _key_stem(self, built: ClassBuilder, is_ambiguous: bool) -> str:
        return built.path * is_ambiguous

    def _further(self) -> Data | None:
        """Only the calls that have them pass them, since a kernel starts later for each 64 bytes."""
        general = [built for built in self.kernels if isinstance(built, GeneralKernel)]
        if not general or not (geometry := general[0].geometry).further_dims:
            return None
        count = max(built.further_operands for built in general)
        size = BYTES[Scalar.INT64] * (_MAX_RANK + count * geometry.further_dims)
        return shared_data("further", geometry.struct(f"Further</*operands=*/{count}>", size))

    def _instances(self, built: ClassBuilder) -> Iterator[tuple[str, Class, tuple[Data, ...]]]:
        for label, binding in built.variants.items():
            instance = Class(built.class_name, tuple(binding.values()))
            yield label, instance, built.data
            if self.further:
                yield f"{label}Nd", instance, (*built.data, self.further)

    @property
    def data(self) -> list[Data]:
        """What the host's plan holds."""
        return list({data.member: data for case in self.cases for data in case.data}.values())

    @property
    def definitions(self) -> list[Definition]:
        classes = [each for each in self._definitions.items if isinstance(each, KernelClass)]
        used = {var for each in classes for method in each.public for var in used_in(method.body)}
        values = {BUFFERS: self.kernel.buffers, HIGH_END: self.kernel.arch.ub_budget - HALF_BANK_ROW}
        constants = [Constant(var, number(value)) for var, value in values.items() if var in used]
        return [*constants, *self._definitions.items]

    def _body(
        self, cases: Sequence[Case], address: Callable[[Var, int], Expr], argument: Callable[[Data], Expr]
    ) -> Block:
        shares_pipe = len({case.pipe for case in cases}) == 1

        def run(case: Case) -> Block:
            op = Var("op", case.kernel)
            given = [
                *map(address, case.addresses, case.slots),
                *(argument(d) for d in case.data if d != self.further),
            ]
            if self.further:
                parts = ("shape", "strides") * (self.further in case.data)
                assert isinstance(DIMS.type, Class)
                given.append(
                    Record(DIMS.type, tuple(("", member(argument(self.further), part)) for part in parts))
                )
            return (
                *(() if shares_pipe else self._prologue(case.pipe)),
                Let(op),
                Call(Callee("Init", receiver=op), (case.pipe, *given, *[BLOCK_INDEX] * case.takes_block)),
                Call(Callee("Process", receiver=op)),
            )

        arms = tuple((test("==", KEY, Var(case.key, Scalar.UINT32)), run(case)) for case in cases)
        return *self._prologue(cases[0].pipe) * shares_pipe, If(arms, is_static=True)

    @property
    def prologue(self) -> Block:
        return self._prologue(self.pipe)

    def _prologue(self, pipe: Var) -> Block:
        saturates = self.kernel.arch.saturates_halves and self.kernel.style is not SIMT
        return Let(pipe), *[Let(KEEP_INFINITIES)] * saturates

    @property
    def slot_count(self) -> int:
        return 1 + max(slot for case in self.cases for slot in case.slots)

    @property
    def registry_entry(self) -> Function:
        """The registry hands every key the same arguments. A stage's are views, which only have numbers."""
        plan = Var("plan", Struct("Plan"))
        views = Var("views", Array(Scalar.ADDRESS, self.slot_count))
        is_staged = isinstance(self.kernel, StagedKernel)
        addresses = [views] if is_staged else [Var(name, Scalar.ADDRESS) for name in self.names.addresses]
        body = self._body(
            self.cases,
            lambda own, slot: Index(views, number(slot)) if is_staged else own,
            lambda data: member(plan, data.member, data.parameter.type),
        )
        return Function("Run", (*addresses, plan), body, (KEY,))

    @cached_property
    def entries(self) -> list[Entry]:
        """One for each list of arguments."""
        alike = defaultdict(list)
        for case in self.cases:
            alike[case.addresses, case.data].append(case)
        entries: list[Entry] = []
        namer = Namer()
        for (addresses, data), cases in sorted(alike.items(), key=lambda item: -len(item[1])):
            name = cases[0].kernel.name
            is_first = not entries or name == entries[0].cases[0].kernel.name
            own = "" if is_first else name.removeprefix(f"Kernel{self.names.class_stem}")
            parts = [self.names.stem, snake(own), "nd" * (self.further in data), "kernel"]
            body = self._body(cases, lambda own, _: own, lambda each: each.parameter)
            parameters = *addresses, *(each.parameter for each in data)
            function = Function(
                namer.new("_".join(filter(None, parts))), parameters, body, (KEY,), Unit.ENTRY
            )
            entries.append(Entry(function, tuple(cases)))
        return entries


class SpecialisedFile(KernelFile):
    def __init__(self, kernel: Kernel, names: OperatorNames) -> None:
        definitions, stem = Definitions(), f"Kernel{names.class_stem}"
        built: list[ClassBuilder]
        if isinstance(kernel, StagedKernel):
            rows = kernel.row_specialisations
            built = [RowsKernel(kernel, names, s, stem + s.name * bool(rows[1:]), definitions) for s in rows]
        else:
            flat = kernel.specialisations
            built = [
                ElementwiseKernel(kernel, names, s, stem + s.name * bool(flat[1:]), definitions) for s in flat
            ]
        super().__init__(kernel, names, built, definitions)


class GeneralFile(KernelFile):
    def __init__(self, kernel: Kernel, names: OperatorNames) -> None:
        definitions = Definitions()
        self.by_instance: GeneralKernels = general_kernels(kernel, names, definitions)
        super().__init__(
            kernel, names, [built for each in self.by_instance.values() for built in each], definitions
        )

    def _key_stem(self, built: ClassBuilder, is_ambiguous: bool) -> str:
        return pascal(self.names.part) + built.name


@dataclass(frozen=True)
class KernelFiles:
    """The host tries the specialised kernels first. Without any, the general file takes their name."""

    specialised: SpecialisedFile | None
    general: GeneralFile | None

    @classmethod
    def of(cls, kernel: Kernel, names: OperatorNames, with_general: bool = True) -> "KernelFiles":
        has_own = bool(
            kernel.row_specialisations if isinstance(kernel, StagedKernel) else kernel.specialisations
        )
        general = GeneralFile(kernel, replace(names, part=GENERAL * has_own)) if with_general else None
        return cls(SpecialisedFile(kernel, names) if has_own else None, general)

    @property
    def all(self) -> list[KernelFile]:
        return [each for each in (self.specialised, self.general) if each]

    @property
    def keys(self) -> list[str]:
        return [case.key for each in self.all for case in each.cases]

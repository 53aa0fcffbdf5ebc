"""An operator's specialised kernels: their tiling keys, and the functions that run the one of a key."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from opgen.ir.expressions import BYTES, Callee, Class, Expr, Field, Scalar, Struct, Var, number, test
from opgen.ir.kernel import Block, Call, Constant, Definition, Function, If, KernelClass, Let, Unit
from opgen.memory.layout import HALF_BANK_ROW
from opgen.schedule.elementwise import ElementwiseKernel
from opgen.schedule.elementwise_memory import BUFFERS
from opgen.schedule.kernel_class import HIGH_END, PIPE, ClassBuilder
from opgen.schedule.model import Kernel, StagedKernel, Typing
from opgen.schedule.names import Namer, OperatorNames, camel, pascal, snake
from opgen.schedule.rows import RowsKernel
from opgen.schedule.scopes import Definitions, used_in
from opgen.schedule.templating import typing_names

_WORD = 8
KEY = Var("kKey", Scalar.UINT32)
_KEEP_INFINITIES = Var("keepInfinities", Class("opgen::KeepInfinities", is_const=True, header="saturation"))


@dataclass(frozen=True)
class Case:
    """One value of the tiling key."""

    key: str
    kernel: Class
    addresses: tuple[Var, ...]
    structs: tuple[Struct, ...]  # the tiling data, and any scalars
    builder: ClassBuilder


@dataclass(frozen=True)
class Entry:
    function: Function
    cases: tuple[Case, ...]

    @property
    def argument_bytes(self) -> int:
        """At most, whatever the padding."""
        case = self.cases[0]
        sizes = (
            sum(BYTES[f.type] for f in struct.fields if isinstance(f.type, Scalar)) for struct in case.structs
        )
        return sum(-(-size // _WORD) * _WORD for size in sizes) + _WORD * len(case.addresses)


def _role(struct: Struct) -> str:
    return next((end.lower() for end in ("Scalars", "Groups") if struct.name.endswith(end)), "tiling")


def plan_member(struct: Struct) -> Var:
    """Where the host's plan holds it."""
    return Var(camel(struct.name) if _role(struct) == "scalars" else _role(struct), Struct(struct.name))


class Specialised:
    def __init__(self, kernel: Kernel, names: OperatorNames) -> None:
        self.kernel, self.names, self._definitions = kernel, names, Definitions()
        self.kernels = self._built()
        self.cases: dict[tuple[ClassBuilder, Typing], Case] = {}
        known = dict[Class, Case]()
        namer = Namer(["kKey", "kEmpty", "kOptions", BUFFERS.name, HIGH_END.name])
        labels = {built: typing_names(built.typings) for built in self.kernels}
        uses = Counter(label for own in labels.values() for label in own)
        for built in self.kernels:
            for typing, label in zip(built.typings, labels[built], strict=True):
                instance = Class(built.class_name, tuple(built.template.binding(typing).values()))
                if instance not in known:
                    key = namer.new(f"k{built.path * (uses[label] > 1)}{label}")
                    known[instance] = Case(key, instance, built.addresses, built.structs, built)
                self.cases[built, typing] = known[instance]

    def _built(self) -> Sequence[ClassBuilder]:
        kernel, stem = self.kernel, f"Kernel{pascal(self.names.stem)}"
        if isinstance(kernel, StagedKernel):
            rows = kernel.row_specialisations
            return [
                RowsKernel(kernel, self.names, s, stem + s.name * bool(rows[1:]), self._definitions)
                for s in rows
            ]
        flat = kernel.specialisations
        return [
            ElementwiseKernel(kernel, self.names, s, stem + s.name * bool(flat[1:]), self._definitions)
            for s in flat
        ]

    @cached_property
    def distinct_cases(self) -> list[Case]:
        return list(dict.fromkeys(self.cases.values()))

    @property
    def structs(self) -> list[Struct]:
        return list(dict.fromkeys(struct for case in self.distinct_cases for struct in case.structs))

    @property
    def definitions(self) -> list[Definition]:
        classes = [each for each in self._definitions.items if isinstance(each, KernelClass)]
        used = {var for each in classes for method in each.public for var in used_in(method.body)}
        values = {BUFFERS: self.kernel.buffers, HIGH_END: self.kernel.arch.ub_budget - HALF_BANK_ROW}
        constants = [Constant(var, number(value)) for var, value in values.items() if var in used]
        return [*constants, *self._definitions.items]

    def body(self, cases: Sequence[Case], argument: Callable[[Struct], Expr]) -> Block:
        def run(case: Case) -> Block:
            op = Var("op", case.kernel)
            arguments = (PIPE, *case.addresses, *map(argument, case.structs))
            return Let(op), Call(Callee("Init", receiver=op), arguments), Call(Callee("Process", receiver=op))

        arms = tuple((test("==", KEY, Var(case.key, Scalar.UINT32)), run(case)) for case in cases)
        return (
            Let(PIPE),
            *[Let(_KEEP_INFINITIES)] * self.kernel.arch.saturates_halves,
            If(arms, is_static=True),
        )

    @property
    def registry_entry(self) -> Function:
        """The registry hands every key the same arguments."""
        plan = Var("plan", Struct("Plan"))
        addresses = (Var(name, Scalar.ADDRESS) for name in self.names.addresses)
        body = self.body(self.distinct_cases, lambda struct: Field(plan, plan_member(struct)))
        return Function("Run", (*addresses, plan), body, (KEY,))

    @cached_property
    def entries(self) -> list[Entry]:
        """One for each list of arguments, since a kernel starts later for each 64 bytes of them."""
        alike = defaultdict(list)
        for case in self.distinct_cases:
            alike[case.addresses, case.structs].append(case)
        entries: list[Entry] = []
        namer = Namer()
        for (addresses, structs), cases in sorted(alike.items(), key=lambda item: -len(item[1])):
            own = cases[0].kernel.name.removeprefix(f"Kernel{pascal(self.names.stem)}") if entries else ""
            name = namer.new("_".join(filter(None, [self.names.stem, snake(own), "kernel"])))
            data = {struct: Var(_role(struct), Struct(struct.name)) for struct in structs}
            body = self.body(cases, data.__getitem__)
            entries.append(
                Entry(Function(name, (*addresses, *data.values()), body, (KEY,), Unit.ENTRY), tuple(cases))
            )
        return entries

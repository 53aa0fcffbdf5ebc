"""Planning the list kernels of a part: for pointwise work, or for sums and extremes of whole items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

from opgen.dtypes import Dtype
from opgen.ir.composite import ForEach
from opgen.ir.graph import Node
from opgen.ir.operator import Branch, Operator
from opgen.ir.program import Program
from opgen.ir.values import Guard
from opgen.memory.allocate import allocate
from opgen.memory.banks import Banks
from opgen.memory.loops import allocate_loops
from opgen.passes.lowering.cuts import CutProgram, Fold, cut_program, loads_in
from opgen.schedule.list_kernel import ListKernel, ListMemory
from opgen.schedule.model import Instance, Kernel, Specialisation, Typing
from opgen.schedule.names import Namer, OperatorNames, path_name
from opgen.schedule.planner import in_banks, routine_for
from opgen.schedule.scopes import Definitions
from opgen.schedule.specialisations import cut_specialisations, specialisations, typing_of
from opgen.spec.schema import Argument, ArgumentType, Return
from opgen.styles import REG, VECTOR

_MOST_COLUMNS = 32  # the tiling data has a bit for each
_LEAST_TILE = 256


@dataclass(frozen=True)
class ListCase:
    """The kernels for the items that meet some conditions. The first and the last go by the same typings."""

    conditions: tuple[tuple[Node, bool], ...]
    guard: Guard
    reduced: tuple[int, ...]  # the slots of reductions, each of which must take a whole item
    kernels: tuple[ListKernel, ...]  # for a reduction, a second merges the partial results
    typings: tuple[tuple[Typing, ...], ...]  # for each kernel


class ListPlanner:
    def __init__(self, kernel: Kernel, step: ForEach) -> None:
        self.kernel = Kernel(**{each.name: getattr(kernel, each.name) for each in fields(Kernel)})
        self.operator, self.definitions, self._namer = kernel.operator, Definitions(), Namer()
        self.names = OperatorNames(self.operator)
        shared = (at for at in self.names.tensor_positions if not step.inputs[at].is_list)
        self._shared = frozenset(shared)
        self.cases = list(self._reductions() if self.operator.is_staged else self._pointwise())

    def _class_name(self, suffix: str) -> str:
        return self._namer.new(f"Kernel{self.names.class_stem}{suffix}")

    def _fits(self, kernel: Kernel, special: Specialisation) -> bool:
        memory = ListMemory(kernel, special)
        is_narrow = len(memory.operands) <= _MOST_COLUMNS and bool(special.routine.inputs)
        return is_narrow and all(min(memory.longest_tiles(each)) >= _LEAST_TILE for each in special.typings)

    def _columns(self, tensors: Sequence[str]) -> dict[str, int]:
        """A tensor that is read and written has one."""
        written = [
            self.names.input(at) for at, argument in enumerate(self.operator.arguments) if argument.alias
        ]
        same = dict(zip(self.names.tensors[::-1], written[::-1], strict=False))
        numbers = list(dict.fromkeys(same.get(tensor, tensor) for tensor in tensors))
        return {tensor: numbers.index(same.get(tensor, tensor)) for tensor in tensors}

    def _pointwise(self) -> Iterator[ListCase]:
        kernel, is_vector = self.kernel, self.kernel.style is VECTOR
        allocator = allocate_loops if kernel.style is REG else allocate
        found = specialisations(self.operator, kernel.instances, allocator, is_vector, self._shared)
        for special in (in_banks(kernel, each) for each in found):
            if self._fits(kernel, special):
                columns = self._columns([operand.tensor for operand in ListMemory(kernel, special).operands])
                name = self._class_name(f"List{special.name * bool(found[1:])}")
                built = ListKernel(kernel, special, name, self.definitions, columns, {})
                conditions = special.instance.branch.conditions + special.instance.routine.program.conditions
                yield ListCase(conditions, special.conditions, (), (built,), (special.typings,))

    def _special(self, kernel: Kernel, branch: Branch, name: str, program: Program) -> Specialisation:
        routine = routine_for(program, kernel.arch, kernel.style, self.operator.spec.precision)
        instance = Instance(name, name, branch, (), routine)
        return Specialisation(name, instance, (), routine, (), Banks(), False)

    def _halves(self, cut: CutProgram) -> tuple[Kernel, Kernel]:
        """For names: an operator that gives the reductions' terms, and one that also takes their totals."""
        operator, count = self.operator, len(cut.cuts)
        terms = (*operator.spec.schema.returns, *(Return(f"term{at}") for at in range(count)))
        giving = replace(
            operator, spec=replace(operator.spec, schema=replace(operator.spec.schema, returns=terms))
        )
        totals = (Argument(f"total{at}", ArgumentType.TENSOR) for at in range(count))
        taking: Operator = replace(operator, arguments=(*operator.arguments, *totals))
        return replace(self.kernel, operator=giving), replace(self.kernel, operator=taking)

    def _reduction(
        self,
        branch: Branch,
        cut: CutProgram,
        guard: Guard,
        calls: Sequence[tuple[Sequence[object], Sequence[object]]],
    ) -> ListCase | None:
        """Each call has the dtypes of its arguments and of its results."""
        results = replace(cut.program, stores=cut.program.stores[: cut.results])
        read = [cut.cut_of(value) for value in loads_in(results.roots)]
        used = sorted(at for at in read if at is not None)
        terms = replace(cut.program, stores=tuple(cut.program.stores[cut.results + at] for at in used))
        if None in read or not used or any(cut.cut_of(value) is not None for value in loads_in(terms.roots)):
            return None
        folds = {at: fold for at in used if isinstance(fold := cut.cuts[at], Fold)}
        first, second = self._halves(cut)
        path = path_name(self.operator, branch) * bool(self.operator.branches[1:])
        name = self._namer.new(path.removeprefix("Default") + "Terms")
        reducing, merging = (
            self._special(first, branch, name, terms),
            self._special(second, branch, name.replace("Terms", "Totals"), results),
        )
        floats = [Dtype.FLOAT32] * len(cut.program.stores)
        unstored = {*range(len(floats))} - {cut.results + at for at in used}
        pairs = {
            (own, other): None
            for inputs, outputs in calls
            if (own := typing_of(reducing.routine, inputs.__getitem__, floats, unstored))
            if (other := typing_of(merging.routine, lambda _: Dtype.FLOAT32, outputs))
        }
        if not pairs:
            return None
        typings = tuple(own for own, _ in pairs), tuple(other for _, other in pairs)
        built = []
        for kernel, special, served in zip((first, second), (reducing, merging), typings, strict=True):
            special = in_banks(kernel, replace(special, typings=tuple(dict.fromkeys(served))))
            if not self._fits(kernel, special):
                return None
            names = OperatorNames(kernel.operator)
            stems = [
                names.result(cut.results + at) if kernel is first else names.input(cut.arguments + at)
                for at in used
            ]
            partials = {
                stem: (number, folds[at].op)
                for number, (stem, at) in enumerate(zip(stems, used, strict=True))
            }
            tensors = dict.fromkeys(
                o.tensor for o in ListMemory(kernel, special).operands if o.tensor not in partials
            )
            columns = {tensor: at for at, tensor in enumerate(tensors)}
            built.append(
                ListKernel(
                    kernel, special, self._class_name(special.name), self.definitions, columns, partials
                )
            )
        reduced = tuple(dict.fromkeys(fold.slot for fold in folds.values()))
        return ListCase(branch.conditions + cut.program.conditions, guard, reduced, tuple(built), typings)

    def _reductions(self) -> Iterator[ListCase]:
        operator = self.operator
        for branch in () if any(argument.alias for argument in operator.arguments) else operator.branches:
            if cut := cut_program(operator, branch):
                for special, calls in cut_specialisations(operator, branch, cut, cut.results).items():
                    dtypes = [
                        ([each.inputs.get(at) for at in range(cut.arguments)], outputs)
                        for each, outputs in calls
                    ]
                    if case := self._reduction(
                        branch, cut._replace(program=special.program), special.conditions, dtypes
                    ):
                        yield case

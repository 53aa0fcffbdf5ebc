"""The files of the kernels for a loop over lists, and for a counted loop."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opgen.emit import literals
from opgen.emit.check_code import add_refusals, all_of
from opgen.emit.device_text import DeviceText
from opgen.emit.host_code import HostCode
from opgen.emit.plan_code import add_scalars, add_work, work_literal
from opgen.emit.shape_names import shape_enum
from opgen.emit.styles import device_pass, style_alias
from opgen.emit.templates import fill
from opgen.emit.wrapping import within_columns
from opgen.ir.expressions import Callee, Class, Expr, Field, Scalar, Struct, Var, number, test
from opgen.ir.kernel import Block, Call, Constant, Function, If, KernelClass, Let, Unit
from opgen.memory.layout import HALF_BANK_ROW
from opgen.memory.segments import Phase, Transfer
from opgen.schedule.elementwise_memory import BUFFERS
from opgen.schedule.entries import KEEP_INFINITIES, KEY
from opgen.schedule.kernel_class import HIGH_END, ClassBuilder
from opgen.schedule.list_kernel import ListKernel
from opgen.schedule.lists import ListCase, ListPlanner
from opgen.schedule.model import Kernel, Typing
from opgen.schedule.names import Namer, OperatorNames
from opgen.schedule.planes import TILING, PlanesCase, PlanesKernel
from opgen.schedule.scopes import Definitions, used_in
from opgen.schedule.workload import Work, workload

_PLAN = Var("plan", Struct("Plan"))
_TABLE, _WORDS = Var("table", Struct("opgen::lists::Table<kWords>")), Var("kWords", Scalar.UINT32)
_REDUCTION = Work(5, 2)  # of lines of planes, with the broadcast
_TRANSPOSITION = Work(6, 2)


class _Key(NamedTuple):
    name: str
    built: ClassBuilder
    instance: Class


class _File:
    """Its entry takes a plan, with the scalars of all its classes."""

    def __init__(
        self, kernel: Kernel, names: OperatorNames, classes: Sequence[ClassBuilder], definitions: Definitions
    ) -> None:
        self.kernel, self.names, self._classes, self._definitions = kernel, names, classes, definitions
        self.host, self._keys = HostCode(kernel.operator), dict[tuple[object, ...], _Key]()
        self._namer = Namer(["kKey", "kWords", "kOptions", "kKernels", BUFFERS.name, HIGH_END.name])

    def key(self, built: ListKernel | PlanesKernel, typing: Typing) -> str:
        instance = Class(built.class_name, tuple(built.template.binding(typing).values()))
        same = (
            instance,
            built.scalar_data,
            tuple(built.addresses),
            len({*getattr(built, "columns", {}).values()}),
        )
        if same not in self._keys:
            stem = (
                built.class_name.removeprefix(f"Kernel{self.names.class_stem}")
                .removeprefix("List")
                .removeprefix("Loop")
            )
            self._keys[same] = _Key(
                self._namer.new(f"k{stem if stem[:1].isalpha() else ''}{built.template.label(typing)}"),
                built,
                instance,
            )
        return self._keys[same].name

    def entry(
        self,
        parameters: tuple[Var, ...],
        template: tuple[Var, ...],
        start: Callable[[Any], tuple[Block, list[Expr], list[Expr]]],
    ) -> Function:
        """`start` gives what a class needs first, and its Init's arguments before and after the scalars."""

        def run(key: _Key) -> Block:
            op, (before, first, last) = Var("op", key.instance), start(key.built)
            scalars = [Field(_PLAN, Var(data.member, data.parameter.type)) for data in key.built.data]
            return (
                Let(key.built.pipe),
                *before,
                Let(op),
                Call(Callee("Init", receiver=op), (key.built.pipe, *first, *scalars, *last)),
                Call(Callee("Process", receiver=op)),
            )

        arms = tuple((test("==", KEY, Var(key.name, Scalar.UINT32)), run(key)) for key in self._keys.values())
        body = (*[Let(KEEP_INFINITIES)] * self.kernel.arch.saturates_halves, If(arms, is_static=True))
        return Function(
            f"{self.names.stem.lstrip('_')}_kernel", parameters, body, (KEY, *template), Unit.ENTRY
        )

    def files(self, kind: str, entry: Function, **more: object) -> dict[str, str]:
        kernel, items = self.kernel, self._definitions.items
        guard = device_pass(kernel.style, kernel.arch)
        text = DeviceText(kernel.arch, guard)
        methods = (method for each in items if isinstance(each, KernelClass) for method in each.public)
        used = {var for method in methods for var in used_in(method.body)}
        values = {BUFFERS: kernel.buffers, HIGH_END: kernel.arch.ub_budget - HALF_BANK_ROW}
        constants = [Constant(var, number(value)) for var, value in values.items() if var in used]
        scalars = {data.member: data.struct for built in self._classes for data in built.data}
        holes = {
            "names": self.names,
            "kernel": kernel,
            "device_pass": guard,
            "alias": style_alias(kernel.style),
            "definitions": text.definitions([*constants, *items]),
            "entry": entry,
            "entry_function": text.definitions([entry]),
            "headers": text.headers,
            "keys": [key.name for key in self._keys.values()],
            "scalars": scalars,
            "structs": text.definitions(dict.fromkeys(scalars.values())),
            "host": self.host,
            "shapes": shape_enum(kernel.operator, self.host.shapes),
            **more,
        }
        own = {end: fill(f"{kind}/NAME{end}.j2", holes) for end in (".asc", "_tiling_data.h", "_tiling.cpp")}
        own["_tiling_key.h"] = fill("kernel/NAME_tiling_key.h.j2", holes)
        return {self.names.stem + end: within_columns(each) for end, each in own.items()}


def _dtypes(typing: Typing) -> str:
    return literals.braced(literals.dtype(dtype).removeprefix("opgen::") for dtype in typing)


def _add_list_case(file: _File, case: ListCase) -> None:
    host, first, last = file.host, case.kernels[0], case.kernels[-1]
    for built in case.kernels:
        add_refusals(host, built.special.routine.program)
        add_scalars(host, built)
    add_work(host, first.special.routine)
    inputs = [operand.tensor for operand in first.operands if operand.is_input]
    outputs = [operand.tensor for operand in last.operands if not operand.is_input]
    columns = {column: tensor for tensor, column in reversed([*first.columns.items()])}
    slots = (
        literals.braced(f"{each}Slot" for each in own)
        for own in (inputs, outputs, map(columns.get, sorted(columns)))
    )
    reductions = f", /*reductions=*/{len(first.special.routine.outputs)}" * bool(case.reduced)
    host.add(
        "const opgen::lists::Kernel kernel{{/*inputs=*/{}, /*outputs=*/{}, /*columns=*/{}, work{}}};".format(
            *slots, reductions
        )
    )
    host.add("const std::initializer_list<opgen::lists::Instance> instances{")
    for own, other in zip(case.typings[0], case.typings[-1], strict=True):
        longest, apart = first.memory.longest_tiles(own)
        typing = (*own[: len(inputs)], *other[-len(outputs) :])
        tiles = [
            file.key(first, own),
            _dtypes(typing),
            f"/*longestTile=*/{longest}",
            *[f"/*inOwnBanks=*/{apart}"] * (apart != longest),
        ]
        totals = (
            [file.key(last, other), f"/*mostPartials=*/{last.memory.longest_tiles(other).fitting}"]
            if case.reduced
            else []
        )
        host.add(f"    {literals.braced([literals.braced(tiles), *totals])},")
    host.add("};")
    with host.when("opgen::lists::Choose(choice, plan, problem, kernel, instances, kOptions)"):
        host.add("return true;")


def list_files(planner: ListPlanner, package: str) -> dict[str, str]:
    """By bare name."""
    names = OperatorNames(planner.operator, package, "list")
    file = _File(
        planner.kernel,
        names,
        [built for case in planner.cases for built in case.kernels],
        planner.definitions,
    )
    host = file.host
    for case in planner.cases:
        whole = [f"call.ReducedCount({host.slot(slot)}) == problem.shape[0]" for slot in case.reduced]
        own = " && ".join(filter(None, [host.all_of(case.conditions), *whole]))
        with host.when(own or "true" * bool(planner.cases[1:])), host.when(all_of(host, case.guard)):
            _add_list_case(file, case)

    def start(built: ListKernel) -> tuple[Block, list[Expr], list[Expr]]:
        walk = Var("walk", built.walk_type)
        return (
            (
                Let(walk),
                Call(Callee("Init", receiver=walk), (_TABLE, number(len({*built.columns.values()})))),
            ),
            [],
            [walk],
        )

    return file.files("list", file.entry((_TABLE, _PLAN), (_WORDS,), start))


def _planes_work(built: PlanesKernel, in_turn: bool) -> str:
    total = Work() if in_turn else sum([_TRANSPOSITION] * len(built.tensors), Work())
    for step in (each for each in built.segments.steps if (each.phase is Phase.TURN) == in_turn):
        shares = (
            [_REDUCTION if step.fold else Work(1, 1)]
            if isinstance(step, Transfer)
            else workload(built.routines[step]).values()
        )
        total = sum(shares, total)
    return work_literal(total.instructions, total.cycles)


def _add_planes_case(file: _File, case: PlanesCase) -> None:
    host, built, slots = file.host, case.kernel, file.kernel.operator.slots

    def pairs(shapes: Sequence[tuple[int, int]]) -> str:
        return literals.braced(literals.braced(map(host.slot, pair)) for pair in shapes)

    add_scalars(host, built)
    parts = {
        "inputs": literals.braced(map(host.slot, built.segments.inputs)),
        "results": literals.braced(map(host.slot, case.results)),
        "reductions": pairs([(slots[slot].parent, slot) for slot in built.reduced]),
        "alike": pairs(case.alike),
        "buffers": built.buffers,
        "once": _planes_work(built, in_turn=False),
        "inTurn": _planes_work(built, in_turn=True),
    }
    host.add(
        "const opgen::planes::Kernel kernel{",
        *(f"    /*{name}=*/{text}," for name, text in parts.items()),
        "};",
    )
    host.add("const std::initializer_list<opgen::planes::Instance> instances{")
    host.add(
        *(f"    {{{file.key(built, typing)}, {_dtypes(typing)}}}," for typing in built.template.typings), "};"
    )
    with host.when("opgen::planes::Tile(tiled, plan.lines, problem, kernel, instances, kOptions)"):
        host.add("return true;")


def planes_files(
    kernel: Kernel, cases: Sequence[PlanesCase], definitions: Definitions, package: str
) -> dict[str, str]:
    """By bare name."""
    file = _File(
        kernel, OperatorNames(kernel.operator, package, "loop"), [case.kernel for case in cases], definitions
    )
    host = file.host
    for case in cases:
        with (
            host.when(host.all_of(case.conditions) or "true" * bool(cases[1:])),
            host.when(all_of(host, case.guard)),
        ):
            _add_planes_case(file, case)
    addresses = [
        Var(f"tensor{at}", Scalar.ADDRESS) for at in range(max(len(case.kernel.tensors) for case in cases))
    ]

    def start(built: PlanesKernel) -> tuple[Block, list[Expr], list[Expr]]:
        lines = [Field(_PLAN, Var("lines", Struct("Lines")))] * bool(built.reduced)
        return (), [*addresses[: len(built.tensors)]], [Field(_PLAN, TILING), *lines]

    entry = file.entry((*addresses, _PLAN), (), start)
    return file.files(
        "loop", entry, addresses=addresses, line_count=max(1, *(len(case.kernel.reduced) for case in cases))
    )

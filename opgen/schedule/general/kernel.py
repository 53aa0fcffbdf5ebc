"""What all general kernels share: their operands, their queues, and a loop over their tiles.

Each tensor is a member of a shared class, which copies one tile by its strides and converts it to 32-bit
lanes. Where integers are listed, one further instance serves calls such as `a * b + c` with integer `a` and
`b`: each step has both forms, under a flag from the host. `simt` kernels and custom bodies that take rows
have a general kernel alone, which is then in `NAME.asc`.
"""

from collections.abc import Callable, Iterable, Sequence

from opgen.ir.expressions import (
    Callee,
    Class,
    Expr,
    Scalar,
    Tensor,
    Type,
    Var,
    View,
    aliases_of,
    number,
    sliced,
    viewed,
)
from opgen.ir.kernel import Assign, Block, Call, Function, Let, Queueing, QueueOp, Statement, While, when
from opgen.ir.program import Form, Loaded, Origin
from opgen.ir.routine import Output, Routine, Space
from opgen.memory.layout import Region, total
from opgen.memory.row_banks import HighSide
from opgen.schedule.general import operands as general
from opgen.schedule.general.code import OUT_BYTES, STAGING, GeneralCode, Surroundings
from opgen.schedule.general.memory import UB, UB_SIZES, GeneralMemory, length_of
from opgen.schedule.general.operands import Geometry, Key, Operand, Role, asked, key_of, member
from opgen.schedule.kernel_class import (
    FIXED_PIPE,
    HIGH_END,
    ClassBuilder,
    Data,
    own_data,
    shared_data,
)
from opgen.schedule.model import Kernel
from opgen.schedule.names import Namer, OperatorNames
from opgen.schedule.row_code import ROW_SCRATCH
from opgen.schedule.scopes import Definitions, chosen

DIMS = Var("dims", Class("opgen::DimsView", is_const=True))
IN_BYTES = Var("inBytes_", Tensor(Scalar.UINT8))
RELEASE_INPUTS = Call(Callee("ReleaseInputs"))
_COPY_IN = Callee("CopyIn")
_INTEGER_STEMS = {Form.INT32: "Int", Form.INT64: "Int"}


def called(
    receiver: Var, method: str, *arguments: Expr, reads: Iterable[Expr] = (), writes: Iterable[Expr] = ()
) -> Call:
    return Call(Callee(method, receiver=receiver), arguments, aliases_of(*reads), aliases_of(*writes))


class GeneralKernel(ClassBuilder):
    """A subclass builds its methods, and then calls `_finish`."""

    holds_inputs = 1.0  # the share of its work for which it may need its buffer of inputs
    lends_lanes = True  # of an operand, to the routines that do not use it
    has_line_loops = False
    own_tiling: tuple[Data, ...] = ()
    more_layouts: tuple[Var, ...] = ()  # tiling data that is no operand's

    def __init__(
        self,
        kernel: Kernel,
        names: OperatorNames,
        name: str,
        definitions: Definitions,
        geometry: Geometry,
        routines: Sequence[Routine],
        sides: HighSide,
        tensor_of: Callable[[Loaded | Output], general.Tensor],
    ) -> None:
        super().__init__(kernel, name, "", definitions)
        self.geometry, self.routines, self._names = geometry, routines, names
        self.tile, self._tiles = (
            Var("tile", geometry.type("Tile", is_const=True)),
            Var("tiles_", geometry.type("Tiles")),
        )
        self._walk = self._walk_by(f"opgen::TileCursor<decltype(tiles_), {geometry.type('Tile').name}>")
        self.operands = self._operands(tensor_of)
        self.memory = GeneralMemory(
            routines,
            list(map(self._results, range(len(routines)))),
            self.operands,
            sides,
            self.lends_lanes,
            self._has_fixed_queues(),
        )
        if self.memory.layout.is_fixed:
            self.pipe = FIXED_PIPE
        self.copied_in = [operand for operand in self.operands.values() if operand.is_copied_in]
        self.addresses = {o.address: o.tensor.slot for o in self.operands.values() if o.role is not Role.IOTA}
        self.variants = {"": {}}

    def _has_fixed_queues(self) -> bool:
        return False

    def _results(self, at: int) -> Sequence[Output]:
        """The outputs of a routine that go to tensors."""
        return self.routines[at].outputs

    def _operands(self, tensor_of: Callable[[Loaded | Output], general.Tensor]) -> dict[Key, Operand]:
        loads = (load for routine in self.routines for load in routine.inputs if load.origin is Origin.TENSOR)
        results = (output for at in range(len(self.routines)) for output in self._results(at))
        namer, found = Namer(), dict[Key, Operand]()
        every: list[Loaded | Output] = [*loads, *results]
        for each in every:
            if key_of(each) not in found:
                tensor = tensor_of(each)
                suffix = _INTEGER_STEMS.get(each.form, "") * self.routines[0].program.is_mixed
                found[key_of(each)] = Operand(
                    self.geometry, tensor, namer.new(tensor.stem + suffix), each.form, each.is_reduced
                )
        return found

    @property
    def further_operands(self) -> int:
        """Those with strides in FurtherDims: indices have some too."""
        return len(self.operands) + sum(operand.has_indices for operand in self.operands.values())

    def _around(self, at: int) -> Surroundings:
        memory = self.memory
        return Surroundings(
            self._names,
            self.tile,
            memory.layout,
            memory.homes[at],
            self.operands,
            self._scalar,
            self.has_line_loops,
        )

    # The parts of a tile's work

    def _tile_of(self, operand: Operand) -> Expr:
        """What is copied in of it."""
        return self.tile

    def _load_arguments(self, operand: Operand) -> tuple[Expr, ...]:
        return IN_BYTES, STAGING, self.tile

    def _loads(self, routine: Routine) -> Block:
        """The operands order their uses of the staging buffer themselves."""
        planes = [
            (at, key_of(plane)) for at, plane in enumerate(routine.planes) if plane.origin is Origin.TENSOR
        ]
        return self._joined(
            Call(
                Callee("Load", receiver=self.operands[key].var),
                self._load_arguments(self.operands[key]),
                frozenset([ROW_SCRATCH]),
                frozenset((Space.INPUT, at) for at, own in planes if own == key),
            )
            for key in dict.fromkeys(key for _, key in planes)
        )

    def _stores(self, code: GeneralCode) -> Block:
        def store(at: int, output: Output) -> Call:
            words, operand = code.words(at), self.operands[key_of(output)]
            return called(operand.var, "Store", OUT_BYTES, *words, STAGING, self.tile, writes=words)

        return tuple(store(*each) for each in enumerate(code.routine.results))

    def _copies_out(self, outputs: Sequence[Output], name: str = "CopyOut") -> Function:
        copies = (called(self.operands[key_of(o)].var, "CopyOut", OUT_BYTES, self.tile) for o in outputs)
        taken, freed = (
            QueueOp(op, self.memory.out_queue, OUT_BYTES) for op in (Queueing.DEQUEUE, Queueing.FREE)
        )
        return Function(name, (self.tile,), (taken, *copies, freed))

    def _take_inputs(self) -> Block:
        return (QueueOp(Queueing.DEQUEUE, self.memory.in_queue, IN_BYTES, is_declared=True),) * bool(
            self.copied_in
        )

    def _joined(self, calls: Iterable[Call]) -> Block:
        """Calls of the operands' methods."""
        return tuple(calls)

    # Copies in run ahead of the work, and take turns with it in one loop

    @staticmethod
    def _walk_by(cursor: str) -> Var:
        return Var("walk_", Class(f"opgen::Walk<{cursor}>", header="walks"))

    def _of_cursor(self, method: str, result: Type, cursor: str = "Now") -> Expr:
        return asked(self._walk, f"{cursor}().{method}", result)

    def _fetching(self) -> list[Function]:
        if not self.copied_in:
            return []
        buffer = Var("inBytes", IN_BYTES.type)
        copies = (called(operand.var, "CopyIn", buffer, self._tile_of(operand)) for operand in self.copied_in)
        taken, sent = (QueueOp(op, self.memory.in_queue, buffer) for op in (Queueing.ALLOC, Queueing.ENQUEUE))
        return [Function(_COPY_IN.name, (self.tile,), (taken, *self._joined(copies), sent))]

    def _releasing(self) -> list[Function]:
        refill = Call(_COPY_IN, (self._of_cursor("Current", self.tile.type, "Ahead"),))
        body = (
            QueueOp(Queueing.FREE, self.memory.in_queue, IN_BYTES),
            when(asked(self._walk, "Refills", Scalar.BOOL), refill),
        )
        return [Function(RELEASE_INPUTS.callee.name, (), body)] * bool(self.copied_in)

    def _each_tile(self, *work: Statement, opening: Block = ()) -> Statement:
        """`opening` comes once for each unit."""
        tile = Let(
            Var(self.tile.name, self.geometry.type("Tile")), self._of_cursor("Current", self.tile.type)
        )
        fetch = asked(self._walk, "Fetches", Scalar.BOOL), (Call(_COPY_IN, (self.tile,)),)
        opened = [when(asked(self._walk, "Opens", Scalar.BOOL), *opening)] * bool(opening)
        turns = chosen([fetch, (None, work)]) if self.copied_in else work
        return While(asked(self._walk, "Next", Scalar.BOOL), (tile, *opened, *turns))

    # Init

    def _buffer(self, what: object) -> Expr:
        place = self.memory.layout.places[what]
        return sliced(
            View(self.memory.layout.storage(place.region), Tensor(Scalar.FLOAT)),
            total(place.offset, length_of),
        )

    def _start_fetching(self) -> Block:
        buffers = member(UB, "inBuffers") if self.copied_in else number(0)
        return (called(self._walk, "Init", self._tiles, buffers),)

    def _own_tiling(self, tiling: Var, layouts: Var) -> Expr:
        return tiling

    def _init(self, rest: Block) -> Function:
        tiling, ub, layouts = (data.parameter for data in self.tiling_data[:3])
        regions = [region for region in Region if region in self.memory.layout.places]
        own = {r: Var(f"{r.name.lower()}Bytes", Tensor(Scalar.UINT8)) for r in regions}

        def start(operand: Operand) -> Call:
            address = [operand.address] * (operand.role is not Role.IOTA)
            given = [
                member(layouts, var.name, var.type) for var in filter(None, [operand.layout, operand.extra])
            ]
            given[1:1] = [own[self.memory.region_of(operand)], *[ub] * operand.is_input]
            given[-1:-1] = [STAGING] * (operand.role is Role.INDEXED_STORE) + [
                operand.indices
            ] * operand.has_indices
            return called(operand.var, "Init", *address, *given)

        dims = [DIMS] * bool(self.geometry.further_dims)
        body = (
            Assign(UB, ub),
            called(self._tiles, "Init", self._own_tiling(tiling, layouts), *dims),
            *self._start_fetching(),
            *self.memory.layout.allocations(self.pipe, HIGH_END),
            *(Let(own[region], viewed(self._buffer(region), Scalar.UINT8)) for region in regions),
            called(STAGING, "Init", own[Region.SCRATCH], member(ub, "staging")),
            *map(start, self.operands.values()),
            *rest,
        )
        return self._initialiser(body, *dims)

    def _finish(
        self,
        process: Block,
        methods: Sequence[Function],
        queues: Sequence[Var] = (),
        members: Sequence[Var] = (),
        state_words: int = 0,
        more_init: Callable[[], Block] = tuple,
    ) -> None:
        """The methods are in the order of their work. The queues and members are those beyond the usual."""
        every_queue = [*queues, *[self.memory.in_queue] * bool(self.copied_in), self.memory.out_queue]
        self.temporaries = self.memory.finish(every_queue, state_words)
        fields = tuple(var for o in self.operands.values() for var in filter(None, [o.layout, o.extra]))
        self.layouts = own_data(
            "layouts", self._definitions.struct("", "Layouts", (*fields, *self.more_layouts))
        )
        tiling = self.geometry.struct("Tiling", self.geometry.tiling_bytes)
        self.tiling_data = [
            shared_data("tiling", tiling),
            shared_data("ub", UB_SIZES),
            self.layouts,
            *self.own_tiling,
        ]
        self._define(
            f"Kernel{self._names.class_stem}{self.name}",
            (self._init(more_init()), Function("Process", (), process)),
            methods,
            (
                *every_queue,
                *map(self.memory.layout.storage, Region),
                *(operand.var for operand in self.operands.values()),
                *(self._tiles, STAGING, IN_BYTES, *members, UB, self._walk),
            ),
        )

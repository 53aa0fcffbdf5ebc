"""What all general kernels share: their operands, their queues, and a loop over their tiles."""

from collections.abc import Callable, Iterable, Sequence

from opgen.ir.expressions import (
    Callee,
    Class,
    Const,
    Expr,
    Scalar,
    Tensor,
    Var,
    View,
    aliases_of,
    number,
    sliced,
    smaller,
    test,
    viewed,
)
from opgen.ir.kernel import Assign, Block, Call, For, Function, Let, Queueing, QueueOp, Statement, when
from opgen.ir.program import Form, Loaded, Origin
from opgen.ir.routine import Output, Routine, Space
from opgen.memory.layout import Region, total
from opgen.memory.row_banks import HighSide
from opgen.schedule.general import operands as general
from opgen.schedule.general.code import OUT_BYTES, STAGING, GeneralCode, Surroundings
from opgen.schedule.general.memory import IN_QUEUE, OUT_QUEUE, UB, UB_SIZES, GeneralMemory, fixed, length_of
from opgen.schedule.general.operands import Geometry, Key, Operand, Role, asked, key_of, member
from opgen.schedule.kernel_class import (
    FIXED_PIPE,
    HIGH_END,
    ClassBuilder,
    Data,
    invoke,
    own_data,
    shared_data,
)
from opgen.schedule.model import Kernel
from opgen.schedule.names import Namer, OperatorNames
from opgen.schedule.row_code import ROW_SCRATCH
from opgen.schedule.scopes import Definitions

DIMS = Var("dims", Class("opgen::DimsView", is_const=True))
IN_BYTES = Var("inBytes_", Tensor(Scalar.UINT8))
AT = Var("at", Scalar.INT64)
RELEASE_INPUTS = Call(Callee("ReleaseInputs"))
_FETCHED = Var("fetched_", Scalar.INT64, note="the tiles whose copies have been started")
_INTEGER_STEMS = {Form.INT32: "Int", Form.INT64: "Int"}


def called(
    receiver: Var, method: str, *arguments: Expr, reads: Iterable[Expr] = (), writes: Iterable[Expr] = ()
) -> Call:
    return Call(Callee(method, receiver=receiver), arguments, aliases_of(*reads), aliases_of(*writes))


class GeneralKernel(ClassBuilder):
    """A subclass builds its methods, and then calls `_finish`."""

    in_queue, out_queue = IN_QUEUE, OUT_QUEUE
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
        self.operands = self._operands(tensor_of)
        self.memory = GeneralMemory(
            routines, list(map(self._results, range(len(routines)))), self.operands, sides, self.lends_lanes
        )
        self.memory.layout.is_fixed = self._has_fixed_queues()
        if self.memory.layout.is_fixed:
            self.pipe = FIXED_PIPE
            self.in_queue, self.out_queue = fixed(IN_QUEUE), fixed(OUT_QUEUE)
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
        return tuple(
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
        taken, freed = (QueueOp(op, self.out_queue, OUT_BYTES) for op in (Queueing.DEQUEUE, Queueing.FREE))
        return Function(name, (self.tile,), (taken, *copies, freed))

    def _take_inputs(self) -> Block:
        return (QueueOp(Queueing.DEQUEUE, self.in_queue, IN_BYTES, is_declared=True),) * bool(self.copied_in)

    # Copies in run two tiles ahead of the work, since that holds up the scalar unit

    def _next_copies(self, copy_in: Function) -> Block:
        fetch = (
            invoke(copy_in, asked(self._tiles, "At", self.tile.type, _FETCHED)),
            Assign(_FETCHED, _FETCHED + 1),
        )
        return (when(test("<", _FETCHED, asked(self._tiles, "Count", Scalar.INT64)), *fetch),)

    def _fetching(self) -> list[Function]:
        """Prefetch and CopyIn."""
        if not self.copied_in:
            return []
        buffer = Var("inBytes", IN_BYTES.type)
        copies = (called(operand.var, "CopyIn", buffer, self._tile_of(operand)) for operand in self.copied_in)
        taken, sent = (QueueOp(op, self.in_queue, buffer) for op in (Queueing.ALLOC, Queueing.ENQUEUE))
        copy_in = Function("CopyIn", (self.tile,), (taken, *copies, sent))
        return [Function("Prefetch", (), self._next_copies(copy_in)), copy_in]

    def _first_copies(self) -> Block:
        ahead = smaller(member(UB, "inBuffers"), number(2))
        loop = For(Var("buffer", Scalar.UINT32), ahead, number(1), (Call(Callee("Prefetch")),))
        return (loop,) * bool(self.copied_in)

    def _releasing(self) -> list[Function]:
        body = QueueOp(Queueing.FREE, self.in_queue, IN_BYTES), Call(Callee("Prefetch"))
        return [Function(RELEASE_INPUTS.callee.name, (), body)] * bool(self.copied_in)

    def _each_tile(self, *body: Statement) -> For:
        tile = Let(
            Var(self.tile.name, self.geometry.type("Tile")), asked(self._tiles, "At", self.tile.type, AT)
        )
        return For(AT, asked(self._tiles, "Count", Scalar.INT64), number(1), (tile, *body))

    # Init

    def _buffer(self, what: object) -> Expr:
        place = self.memory.layout.places[what]
        return sliced(
            View(self.memory.layout.storage(place.region), Tensor(Scalar.FLOAT)),
            total(place.offset, length_of),
        )

    def _start_fetching(self) -> Block:
        return (Assign(_FETCHED, Const(0, Scalar.INT64)),) * bool(self.copied_in)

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
        every_queue = [*queues, *[self.in_queue] * bool(self.copied_in), self.out_queue]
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
                *(self._tiles, STAGING, IN_BYTES, *members, UB, _FETCHED),
            ),
        )

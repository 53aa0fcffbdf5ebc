"""A routine's SIMT kernel, in which each thread takes one element at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from opgen.ir.expressions import (
    Apply,
    Array,
    Callee,
    Class,
    Expr,
    Index,
    Pointer,
    Scalar,
    Struct,
    TypeParameter,
    Var,
    number,
)
from opgen.ir.instructions import Op
from opgen.ir.kernel import Assign, Block, Call, For, Function, Let, Statement, Unit
from opgen.ir.program import Form, Loaded
from opgen.ir.routine import Output, Routine
from opgen.ir.values import Value
from opgen.schedule.diagonal import find_diagonal
from opgen.schedule.general.operands import Role, Tensor, member
from opgen.schedule.kernel_class import PIPE, ClassBuilder, Data
from opgen.schedule.model import Kernel
from opgen.schedule.names import Namer, OperatorNames
from opgen.schedule.scalars import literal, scalar_var
from opgen.schedule.scopes import Definitions
from opgen.schedule.thread_code import thread_statements
from opgen.schedule.threads import thread_count

_INDEX = TypeParameter("Index")
_TABLE, _AT = Var("table", Pointer(_INDEX)), Var("at", _INDEX)
_RANGE = tuple(Var(name, _INDEX) for name in ("first", "end", "step"))
_SHARE = Var("share_", Class("simt::Share", header="threads"))
# The type of an element, and the suffix of its name.
_ELEMENTS = {
    Form.FLOAT: (Scalar.FLOAT, "Element"),
    Form.INT32: (Scalar.INT32, "Int"),
    Form.INT64: (Scalar.INT64, "Long"),
}


def _applied(
    name: str, result: Scalar | Pointer | TypeParameter | Class, *arguments: Expr, of: object = None
) -> Expr:
    return Apply(
        Callee(name, template=(of,) if isinstance(of, Scalar | TypeParameter) else ()), arguments, result
    )


def _kept(var: Var) -> Var:
    return Var(f"{var.name}_", var.type)


class ThreadsKernel(ClassBuilder):
    def __init__(
        self,
        kernel: Kernel,
        names: OperatorNames,
        routine: Routine,
        name: str,
        definitions: Definitions,
        tensor_of: Callable[[Loaded | Output], Tensor],
    ) -> None:
        super().__init__(kernel, name, "", definitions)
        self.routine, self.tensors = routine, list(map(tensor_of, routine.operands))
        self.diagonal = find_diagonal(routine) if kernel.operator.is_staged else None
        count = len(self.tensors)
        # As in _common/tiling/thread_layout.h.
        self.layout = Data(
            "layout", Struct(f"opgen::simt::Layout<{count}>", size=208 + 80 * count), f"layoutOf{count}"
        )
        self.tiling_data = [self.layout]
        self.addresses = {
            self._address(at): t.slot for at, t in enumerate(self.tensors) if t.role is not Role.IOTA
        }
        self.variants = {"": {_INDEX: Scalar.UINT32}, "Index64": {_INDEX: Scalar.UINT64}}
        self._offsets = Var("offsets", Array(_INDEX, count))
        self._namer, self._scalars = Namer(), dict[Value, Var]()
        process = self._process()
        members = _kept(_TABLE), _SHARE, *map(_kept, self.addresses)
        self._define(f"Kernel{names.class_stem}{name}", (self._init(), process), (), members)

    def _address(self, at: int) -> Var:
        return Var(f"{self.tensors[at].stem}Addr", Scalar.ADDRESS)

    def _words(self, at: int) -> Expr:
        return _applied("simt::WordsOf", _TABLE.type, _TABLE, number(at))  # type: ignore[arg-type]

    def _load(self, at: int, element: Var) -> Let:
        assert isinstance(element.type, Scalar)
        place = Index(self._offsets, number(at)), self._words(at)
        if self.tensors[at].role is Role.IOTA:
            return Let(element, _applied("simt::Iota", element.type, *place, of=element.type))
        if element.type is Scalar.FLOAT:
            return Let(element, _applied("simt::LoadFloat", element.type, self._address(at), *place))
        return Let(
            element, _applied("simt::LoadInteger", element.type, self._address(at), *place, of=element.type)
        )

    def _store(self, at: int, form: Form, words: list[Expr]) -> Call:
        (value, *_) = words
        if form is Form.INT64:
            value = _applied("simt::Join", Scalar.INT64, *words)
        elif form is Form.TRUTH:
            value = _applied("__float2int_rz", Scalar.INT32, value)
        arguments = self._address(at), Index(self._offsets, number(at)), self._words(at), value
        return Call(Callee("simt::StoreFloat" if form is Form.FLOAT else "simt::StoreInteger"), arguments)

    def _parameter(self, value: Value) -> Expr:
        if value.op is not Op.CONSTANT and value not in self._scalars:
            self._scalars[value] = scalar_var(self.kernel.operator, value, self._namer)
        return self._scalars.get(value) or literal(value)

    def _element(self) -> Iterator[Statement]:
        routine = self.routine
        elements = {
            load: Var(self._namer.new(tensor.stem + _ELEMENTS[load.form][1]), _ELEMENTS[load.form][0])
            for load, tensor in zip(routine.inputs, self.tensors, strict=False)
        }

        def loaded(value: Value) -> Expr:
            element = elements[replace(value.detail, plane=0)]
            word = _applied("simt::Word", Scalar.INT32, element, number(value.detail.plane))
            return word if value.detail.form is Form.INT64 else element

        yield Let(self._offsets)
        yield Call(Callee("simt::Locate", template=(str(len(self.tensors)),)), (self._offsets, _TABLE, _AT))
        yield from (self._load(*each) for each in enumerate(elements.values()))
        statements, words = thread_statements(routine.program, self._parameter, loaded, self._namer)
        yield from statements
        for at, output in enumerate(routine.outputs, len(routine.inputs)):
            yield self._store(at, output.form, [words.pop(0) for _ in output.registers])

    def _process(self) -> Function:
        (first, end, step), threads = _RANGE, thread_count(self.routine)
        loop = For(
            _AT, end, step, tuple(self._element()), first + member(Var("threadIdx", Class("dim3")), "x")
        )
        parameters = _TABLE, *_RANGE, *self.addresses, *self._scalars.values()
        function = Function(f"{self.name}Threads", parameters, (loop,), (_INDEX,), Unit.THREAD, threads)
        arguments = (
            _applied("dim3", Class("dim3"), number(threads)),
            _kept(_TABLE),
            *(_applied("static_cast", _INDEX, member(_SHARE, var.name), of=_INDEX) for var in _RANGE),
            *map(_kept, self.addresses),
            *map(self._scalar, self._scalars),
        )
        callee = Callee(self._definitions.add(function), template=(_INDEX,))
        return Function("Process", (), (Call(callee, arguments, is_vector_function=True),))

    def _init(self) -> Function:
        layout, threads, last = (
            self.layout.parameter,
            number(thread_count(self.routine)),
            len(self.tensors) - 1,
        )
        share = _applied("simt::ShareOf", Class("simt::Share"), layout, threads)
        if self.diagonal:
            given = PIPE, layout, self._address(last), number(last), threads
            share = _applied("simt::ShareAfterZeros", Class("simt::Share"), *given)
        table = _applied("simt::TableInUb", Pointer(_INDEX), PIPE, member(layout, "table"), of=_INDEX)
        body: Block = (
            *(Assign(_kept(address), address) for address in self.addresses),
            Assign(_kept(_TABLE), table),
            Assign(_SHARE, share),
        )
        return self._initialiser(body)

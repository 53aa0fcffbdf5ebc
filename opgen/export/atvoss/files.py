"""An exported operator's kernel and tiling in ATVOSS. A tiling key is one graph in one set of dtypes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from opgen.chips import Arch
from opgen.dtypes import Dtype
from opgen.emit.check_code import add_refusals
from opgen.emit.host_code import HostCode
from opgen.emit.templates import fill
from opgen.errors import Unexportable
from opgen.export.atvoss.graph import Graph, build_graph, cpp_type
from opgen.export.cann_dtypes import stored_name
from opgen.export.interface import Interface
from opgen.export.kernel_headers import key_header
from opgen.ir.graph import Query
from opgen.ir.instructions import Kind, Op
from opgen.ir.program import Program
from opgen.ir.values import Value, constant
from opgen.passes.if_conversion import rewritten
from opgen.passes.signatures import Signature, signatures
from opgen.schedule.model import Instance
from opgen.schedule.names import argument_name
from opgen.schedule.planner import plan_kernel
from opgen.styles import VECTOR

# Each tensor takes two of the scheduler's 32 buffers, and its cast a third.
_MOST_TENSORS = 8


@dataclass(frozen=True)
class _Case:
    instance: Instance
    graph: Graph
    inputs: tuple[Dtype, ...]
    outputs: tuple[Dtype, ...]

    @property
    def key(self) -> str:
        dtypes = self.inputs + self.outputs
        dtypes = dtypes[:1] if len(set(dtypes)) == 1 else dtypes
        return f"k{self.instance.name}_{'_'.join(dtype.value for dtype in dtypes)}"


def _calls(interface: Interface) -> Iterator[Signature]:
    for signature in signatures(interface.operator, interface.core_dtypes):
        for branch in filter(signature.can_take, interface.operator.branches):
            signature.outputs(branch)  # which tells it whether ranks matter
        yield signature
        yield from signature.with_zero_dims()


def _for_dtypes(program: Program, signature: Signature) -> Program:
    """Without the branches that other dtypes take, since a node would compute both sides."""

    def outcome(value: Value) -> Value | None:
        query = value.detail.node.detail if value.op is Op.PARAMETER else None
        if not isinstance(query, Query) or query.what != "same_dtype":
            return None
        first, second = map(signature.dtype, query.dtypes)
        return constant(first is second, Kind.MASK) if second in (Dtype.FLOAT32, Dtype.INT32) else None

    if len(set(signature.inputs.values())) > 1:  # then ranks decide, which a tiling key does not tell
        return program
    return program.storing(rewritten(program.roots, outcome))


def _storing_all(instance: Instance) -> Instance:
    """A graph leaves no result out, so its checks need not ask."""
    program = instance.routine.program
    checks = tuple(replace(check, stored=None) for check in program.checks)
    return replace(instance, routine=replace(instance.routine, program=replace(program, checks=checks)))


def _cases(interface: Interface, arch: Arch, nodes: dict[str, str]) -> list[_Case]:
    """In the order of the instances, since the first whose conditions hold serves a call."""
    operator = interface.operator
    unbounded = replace(operator, spec=replace(operator.spec, styles={}))
    instances = [
        _storing_all(instance)
        for instance in plan_kernel(unbounded, arch, VECTOR).instances
        if not instance.routine.program.assumption.numbers
    ]
    cases = {}
    for signature in _calls(interface):
        inputs = {at: Dtype(dtype.value) for at, dtype in signature.inputs.items()}
        for branch in filter(signature.can_take, operator.branches):
            own = (instance for instance in instances if instance.branch is branch)
            instance = next(i for i in own if signature.can_take(replace(branch, conditions=i.conditions)))
            outputs = tuple(Dtype(dtype.value) for dtype in signature.outputs(branch))
            try:
                program = _for_dtypes(instance.routine.program, signature)
                graph = build_graph(operator, program, inputs, outputs, nodes)
            except Unexportable as reason:
                raise Unexportable(f"in {signature.main.value}, {reason}") from reason
            if len(graph.inputs) + graph.outputs > _MOST_TENSORS:
                raise Unexportable(f"an ATVOSS graph has UB buffers for {_MOST_TENSORS} tensors at most")
            case = _Case(instance, graph, tuple(inputs[at] for at in graph.inputs), outputs)
            cases[case.key] = case
    return sorted(cases.values(), key=lambda case: instances.index(case.instance))


def _tiling(interface: Interface, cases: list[_Case], dags: dict[str, str]) -> list[str]:
    host = HostCode(interface.operator)
    tensors = (argument_name(interface.operator, at) for at in interface.names.tensor_positions)
    host.add(f"RequireWhole(call, {{{', '.join(tensors)}}});")
    for case in cases:
        arguments = [argument_name(interface.operator, at) for at in case.graph.inputs]
        tests = [
            f"call.StoredAs({a}) == {stored_name(d)}" for a, d in zip(arguments, case.inputs, strict=True)
        ]
        tests += [f"call.Results()[{at}].stored == {stored_name(d)}" for at, d in enumerate(case.outputs)]
        with host.when(" && ".join(filter(None, [host.all_of(case.instance.conditions), *tests]))):
            add_refusals(host, case.instance.routine.program)
            for index, value in enumerate(case.graph.variables):
                number = host.scalar(value)
                if value.kind is Kind.FLOAT and case.graph.variable_kind is Kind.INT:
                    number = f"opgen::lane::Bitcast<int32_t>({number})"
                host.add(f"data.{case.graph.variable_array}[{index}] = {number};")
            host.add(f"return Split<{dags[case.key]}>(call, tiling, data.base, {case.key});")
    host.add('call.Refuse("no graph takes these dtypes");')
    return host.lines


def atvoss_files(interface: Interface, arch: Arch) -> dict[str, str]:
    """Raises Unexportable."""
    nodes: dict[str, str] = {}
    cases = _cases(interface, arch, nodes)
    graphs: dict[tuple[str, ...], tuple[str, Graph]] = {}
    dags = {}
    for case in cases:
        name, _ = graphs.setdefault(case.graph.lines, (f"Graph{len(graphs)}", case.graph))
        dags[case.key] = f"{name}<{', '.join(map(cpp_type, case.inputs + case.outputs))}>::OpDag"
    holes = {
        "op": interface,
        "names": interface.names,
        "nodes": list(nodes.values()),
        "graphs": list(graphs.values()),
        "cases": cases,
        "dags": dags,
        "counts": {
            array: max((len(c.graph.variables) for c in cases if c.graph.variable_array == array), default=0)
            for array in ("floats", "ints")
        },
        "tiling": _tiling(interface, cases, dags),
        "files": (),
    }
    name, stem = interface.operator.name, interface.stem
    return {
        f"op_kernel/{name}_dag.h": fill("atvoss/NAME_dag.h.j2", holes),
        f"op_kernel/{name}_tiling_data.h": fill("atvoss/NAME_tiling_data.h.j2", holes),
        **key_header(interface, list(dags)),
        f"op_kernel/{stem}.h": fill("atvoss/NAME.h.j2", holes),
        f"op_kernel/{stem}.cpp": fill("export/NAME.cpp.j2", holes),
        f"op_host/{stem}_tiling.cpp": fill("atvoss/NAME_tiling.cpp.j2", holes),
    }

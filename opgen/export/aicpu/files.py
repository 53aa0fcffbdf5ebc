"""An operator's op_kernel_aicpu/: the kernel, its class and its descriptor."""

import json
from collections import defaultdict
from dataclasses import dataclass

from opgen.dtypes import AnyDtype
from opgen.emit import literals
from opgen.emit.host_code import HostCode
from opgen.emit.templates import fill
from opgen.export.aicpu.element_code import CPP_TYPES, ElementCode, element_code
from opgen.export.aicpu.support import faults
from opgen.export.cann_dtypes import stored_name
from opgen.export.host_files import dtype_columns
from opgen.export.interface import Interface
from opgen.ir.graph import presence
from opgen.ir.operator import Branch
from opgen.passes.signatures import Signature, signatures
from opgen.schedule.names import argument_name

_OP_INFO = {
    "computeCost": "100",
    "engine": "DNN_VM_AICPU",
    "flagAsync": "False",
    "flagPartial": "False",
    "functionName": "RunCpuKernel",
    "kernelSo": "libmath_aicpu_kernels.so",
    "opKernelLib": "CUSTAICPUKernel",
    "userDefined": "True",
    "workspaceSize": "100",
}


@dataclass(frozen=True)
class _Function:
    name: str
    code: ElementCode


def _choices(signature: Signature, branch: Branch) -> list[tuple[list[str], ElementCode]]:
    """The code for these dtypes, each with the tests that choose it. The first that passes counts."""
    operator, decided = signature.operator, dict(branch.conditions)
    own = {at: dtype for at, dtype in signature.inputs.items() if at not in operator.main_tensors}
    tests = [
        f"call.StoredAs({argument_name(operator, at)}) == {stored_name(dtype)}"
        for at, dtype in (own | dict(signature.named)).items()
        if len(operator.spec.arg_dtypes.get(operator.arguments[at].name, operator.spec.dtypes)) > 1
        and decided.get(presence(at), not operator.arguments[at].optional)
    ]
    usual = element_code(signature, branch)
    by_ranks: dict[ElementCode, list[str]] = defaultdict(list)
    for other in signature.with_zero_dims():
        if (code := element_code(other, branch)) != usual:
            by_ranks[code].append(f"call.ZeroDims() == {sum(1 << at for at in other.zero_dims):#b}")
    return [
        *(([*tests, f"({' || '.join(ranks)})"], code) for code, ranks in by_ranks.items()),
        (tests, usual),
    ]


def _dispatch(interface: Interface, functions: dict[ElementCode, _Function]) -> list[str]:
    """Adds the functions that it calls."""
    operator = interface.widened
    host = HostCode(operator)
    for branch in (branch for branch in operator.branches if not branch.refusal):
        cases: dict[AnyDtype, dict[str, str]] = defaultdict(dict)
        for signature in (s for s in signatures(operator, interface.dtypes) if s.can_take(branch)):
            if found := faults(signature, branch):
                message = literals.string(f"the kernel cannot serve these arguments: {found[0].reason}")
                cases[signature.main][""] = f"call.Refuse({message});"
                continue
            for tests, code in _choices(signature, branch):
                function = functions.setdefault(code, _Function(f"Compute{len(functions) or ''}", code))
                statement = f"return {function.name}<{CPP_TYPES[signature.main]}>(call);"
                cases[signature.main].setdefault(" && ".join(tests), statement)
        with host.when(host.all_of(branch.conditions)):
            host.add("switch (call.SharedDtype()) {")
            for dtype, statements in cases.items():
                host.add(f"    case {stored_name(dtype)}:")
                for test, statement in statements.items():
                    lines = [f"if ({test}) {{", f"    {statement}", "}"] if test else [statement]
                    host.add(*(f"        {line}" for line in lines))
                if "" not in statements:
                    host.add("        break;")
            host.add("    default:", "        break;", "}")
    return host.lines


def _descriptor(interface: Interface) -> str:
    entry: dict[str, dict[str, str]] = {"opInfo": _OP_INFO}
    for side, columns in dtype_columns(interface, interface.combinations(interface.dtypes)).items():
        for index, (port, dtypes) in enumerate(columns):
            entry[f"{side[:-1]}{index}"] = {"name": port.name, "type": ",".join(dict.fromkeys(dtypes))}
    return json.dumps({interface.op_type: entry}, indent=4) + "\n"


def aicpu_files(interface: Interface) -> dict[str, str]:
    functions: dict[ElementCode, _Function] = {}
    holes = {
        "op": interface,
        "names": interface.names,
        "dispatch": _dispatch(interface, functions),
        "functions": list(functions.values()),
        "required_inputs": max(
            (index + 1 for index, port in enumerate(interface.inputs) if not port.optional), default=0
        ),
    }
    start = f"op_kernel_aicpu/{interface.stem}"
    return {
        f"{start}_aicpu.h": fill("aicpu/NAME_aicpu.h.j2", holes),
        f"{start}_aicpu.cpp": fill("aicpu/NAME_aicpu.cpp.j2", holes),
        f"{start}.json": _descriptor(interface),
    }

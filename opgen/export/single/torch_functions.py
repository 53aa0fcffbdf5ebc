"""A pointwise operator's Meta and NPU functions, written as the vendor's examples write them."""

from typing import Any

from opgen.emit import literals
from opgen.emit.file_holes import host_holes
from opgen.emit.templates import fill
from opgen.emit.torch_file import inference
from opgen.schedule.entries import KernelFiles
from opgen.schedule.model import Kernel
from opgen.schedule.names import OperatorNames
from opgen.schedule.specialisations import usual_signatures
from opgen.spec.schema import Argument, ArgumentType

# What the two refusals that the package does not have say.
OTHER_DTYPES = "this file has no kernel for that mix of dtypes"
OTHER_SHAPES = "this file needs results of one shape"

_TYPES = {
    ArgumentType.TENSOR: "at::Tensor",
    ArgumentType.SCALAR: "at::Scalar",
    ArgumentType.STR: "std::string",
    ArgumentType.FLOAT: "double",
    ArgumentType.INT: "int64_t",
    ArgumentType.SYMINT: "c10::SymInt",
    ArgumentType.BOOL: "bool",
    ArgumentType.DTYPE: "at::ScalarType",
}
_BY_REFERENCE = (ArgumentType.TENSOR, ArgumentType.SCALAR, ArgumentType.STR)


def _serves_listed_dtypes(kernel: Kernel) -> bool:
    served = {(each.instance.branch, typing) for each in kernel.specialisations for typing in each.typings}
    return all(
        any(own is branch and list(typing[-len(outputs) :]) == outputs for own, typing in served)
        for signature in usual_signatures(kernel.operator)
        for branch in filter(signature.can_take, kernel.operator.branches)
        if not branch.refusal and (outputs := list(signature.outputs(branch)))
    )


def can_be_plain(kernel: Kernel) -> bool:
    """Whether its kernels for contiguous tensors are enough, and its host needs no more than dtypes."""
    operator = kernel.operator
    return (
        not operator.is_staged
        and all(argument.type in _TYPES and not argument.is_list for argument in operator.arguments)
        and any(argument.is_tensor and not argument.optional for argument in operator.arguments)
        and not any(result.alias for result in operator.spec.schema.returns)
        and not inference(operator, kernel=kernel).is_symbolic
        and bool(kernel.specialisations)
        and _serves_listed_dtypes(kernel)
    )


def _parameter(argument: Argument, name: str) -> str:
    spelt = f"std::optional<{_TYPES[argument.type]}>" if argument.optional else _TYPES[argument.type]
    return f"const {spelt}& {name}" if argument.type in _BY_REFERENCE else f"{spelt} {name}"


def _described(argument: Argument, name: str) -> str:
    is_dtype = argument.type is ArgumentType.DTYPE
    return literals.braced([literals.string(argument.name), name, *["/*isDtype=*/true"] * is_dtype])


def _holes(kernel: Kernel, names: OperatorNames) -> dict[str, Any]:
    operator, schema = kernel.operator, kernel.operator.spec.schema
    parameters = [f"{names.input(at)}In" for at in range(len(operator.arguments))]
    made = [f"{names.result(index)}Tensor" for index in range(len(schema.returns))]
    written = [names.arguments[at] for at, argument in enumerate(operator.arguments) if argument.alias]
    results = [f"call.NewResult({index})" for index in range(len(made))]
    results += [f"call.WrittenResult({index}, {at})" for index, at in enumerate(written, len(made))]
    returns = {0: "void", 1: "at::Tensor"}.get(
        len(made), f"std::tuple<{', '.join(['at::Tensor'] * len(made))}>"
    )
    return {
        "name": operator.name,
        "schema": literals.string(str(schema)),
        "inference": inference(operator, kernel=kernel).lines,
        "returns": returns,
        "parameters": list(map(_parameter, operator.arguments, parameters)),
        "described": list(map(_described, operator.arguments, parameters)),
        "results": {f"{names.result(index)}Tensor": result for index, result in enumerate(results)},
        "returned": made[0] if len(made) == 1 else literals.braced(made) if made else "",
        "inputs": [names.arguments[at] for at in names.tensor_positions],
        "other_dtypes": literals.string(f"{OTHER_DTYPES}; convert the tensors to one"),
        "other_shapes": literals.string(f"{OTHER_SHAPES}; expand the inputs"),
    }


def host_file(code: KernelFiles, kernel: Kernel, names: OperatorNames) -> str:
    return fill("single/NAME_host.cpp.j2", host_holes(code) | _holes(kernel, names))

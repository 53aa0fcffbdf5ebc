"""Calls a built registry operator with torch tensors, as the framework would.

It works in a process that `opgen run` or `opgen test` started, where the "npu" device is the simulator's.

A call's arguments are:

- inputs: npu tensors in the definition's order, with `None` for an absent optional one.
- `attributes`: By name: bool, int, float, str, or lists of numbers. A float is a C `float`, and a
  `torch.dtype` its `ge::DataType` number.
- `output_dtypes`: By default from InferDataType, or else from the one position of the dtype lists that fits.
  On the AI CPU the last resort is the first input's.
- `outputs`: Tensors to write, which may be inputs. An output with an input's name is that input. They supply
  a size that infershape leaves as -1.

A call checks the arguments against the definition, then runs infershape, tiling, and the instance that the
key selects. It returns when the kernel has. If every output is empty, tiling and kernel are skipped, unless
the definition says `LaunchWithZeroEleOutputTensors(true)`.

In a folder with no OpDef, attributes have the types and the order in which the caller gives them.
"""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from opgen.chips import find_soc
from opgen.errors import UsageError
from opgen.sim.cann_build import MANIFEST_NAME
from opgen.sim.cann_definition import Attribute, Definition, Parameter
from opgen.sim.cann_dtypes import DT_UNDEFINED, GE_DTYPES
from opgen.sim.cann_library import AttributeArg, Call, CallRefused, Launch, Library, TensorArg

__all__ = ["CallRefused", "Launch", "Operator", "fits_kind", "kind_of", "load_operator"]

_GE_DTYPES = {getattr(torch, dtype.torch_name): dtype for dtype in GE_DTYPES.values()}
_TORCH_DTYPES = {dtype.number: torch_dtype for torch_dtype, dtype in _GE_DTYPES.items()}
_SCALAR_KINDS = {bool: "Bool", int: "Int", float: "Float", str: "String"}
_MAX_RANK = 25

_Inputs = Sequence[torch.Tensor | None]


def load_operator(library: Path) -> "Operator":
    """`library` is what `build_operator` returned."""
    if "OPGEN_SIM_DEVICE" not in os.environ:
        raise UsageError("a registry operator runs only under `opgen run` or `opgen test`")
    return Operator(Path(library))


class Operator:
    def __init__(self, library: Path) -> None:
        manifest = json.loads(library.with_name(MANIFEST_NAME).read_bytes())
        self.definition = Definition.from_dict(manifest["definition"])
        self.last_launch: Launch | None = None
        self._library = Library(library, self.definition.name)
        self.on_aicpu = manifest["engine"] == "aicpu"
        self._kernels = (
            {} if self.on_aicpu else dict(zip(self.definition.dtype_rows, manifest["kernels"], strict=True))
        )
        if not self.on_aicpu and find_soc(self._library.soc).family != manifest["family"]:
            raise UsageError(
                f"{self.definition.name} was built for {manifest['family']}, not {self._library.soc}"
            )

    def __call__(
        self,
        *inputs: torch.Tensor | None,
        attributes: Mapping[str, Any] | None = None,
        output_dtypes: Sequence[torch.dtype] | None = None,
        outputs: Sequence[torch.Tensor] | None = None,
    ) -> list[torch.Tensor]:
        """Inputs are in the definition's order, with None for an absent one. Returns once the kernel has."""
        self.last_launch = None
        self._check_tensors("input", self.definition.inputs, inputs)
        if outputs is not None:
            self._check_tensors("output", self.definition.outputs, outputs)
            output_dtypes = [output.dtype for output in outputs]
        dense_inputs = [None if tensor is None else self._dense(tensor) for tensor in inputs]
        torch.accelerator.synchronize()
        input_args = list(map(_tensor_arg, dense_inputs, self.definition.inputs))
        attribute_args = self._attribute_args(attributes or {})
        query = Call(input_args, [TensorArg(DT_UNDEFINED)] * len(self.definition.outputs), attribute_args)

        self._rows_that_fit(inputs)  # before any of the operator's code sees dtypes that it does not list
        dtypes = output_dtypes or self._infer_dtypes(inputs, query)
        if len(dtypes) != len(self.definition.outputs):
            raise self._refusal(f"there are {len(self.definition.outputs)} outputs, not {len(dtypes)}")
        rows = self._rows_that_fit(inputs, dtypes)
        results, dense_results = self._outputs(query, inputs, dense_inputs, dtypes, outputs)
        torch.accelerator.synchronize()

        call = Call(
            input_args, list(map(_tensor_arg, dense_results, self.definition.outputs)), attribute_args
        )
        if self.on_aicpu:
            self._library.run_aicpu(call)
        elif self.definition.launches_when_empty or not results or any(result.numel() for result in results):
            self.last_launch = self._library.run_aicore(call, self._kernels[rows[0]])
        for result, dense in zip(results, dense_results, strict=True):
            if dense is not result:
                result.copy_(dense)
        return results

    def _refusal(self, why: str) -> CallRefused:
        return CallRefused(f"{self.definition.name}: {why}")

    def _check_tensors(self, side: str, parameters: Sequence[Parameter], tensors: _Inputs) -> None:
        if len(tensors) != len(parameters):
            names = ", ".join(parameter.name for parameter in parameters)
            raise self._refusal(f"there are {len(parameters)} {side}s ({names}), not {len(tensors)}")
        for parameter, tensor in zip(parameters, tensors, strict=True):
            if tensor is None and side == "input" and not parameter.required:
                continue
            if not isinstance(tensor, torch.Tensor) or tensor.device.type != "npu":
                raise self._refusal(f"{side} {parameter.name} must be a tensor on the npu")
            if tensor.dim() > _MAX_RANK:
                raise self._refusal(f"{side} {parameter.name} has more than {_MAX_RANK} dimensions")

    def _dense(self, tensor: torch.Tensor) -> torch.Tensor:
        if not tensor.is_contiguous() and not self.definition.auto_contiguous:
            raise self._refusal("an input is not contiguous, and the definition has no AutoContiguous()")
        return tensor.resolve_conj().resolve_neg().contiguous()

    def _rows_that_fit(self, inputs: _Inputs, outputs: Sequence[torch.dtype] = ()) -> list[tuple[str, ...]]:
        """The rows of the dtype lists, of which the AI CPU has none. Refuses dtypes that are not listed."""
        parameters = (*self.definition.inputs, *self.definition.outputs)
        dtypes = [*(None if tensor is None else tensor.dtype for tensor in inputs), *outputs]
        given = {
            index: _GE_DTYPES[dtype].name if dtype in _GE_DTYPES else str(dtype)
            for index, dtype in enumerate(dtypes)
            if dtype is not None
        }
        for index, name in given.items():
            if name not in (listed := dict.fromkeys(parameters[index].dtypes)):
                raise self._refusal(f"{parameters[index].name} is {name}, and may be {', '.join(listed)}")
        rows = [row for row in self._kernels if all(row[index] == name for index, name in given.items())]
        if not rows and not self.on_aicpu:
            combination = ", ".join(f"{parameters[index].name} {name}" for index, name in given.items())
            raise self._refusal(f"no position of the dtype lists has {combination}")
        return rows

    def _infer_dtypes(self, inputs: _Inputs, query: Call) -> list[torch.dtype]:
        if self._library.infers_dtypes:
            return [_TORCH_DTYPES[number] for number in self._library.infer_dtypes(query)]
        options = {row[len(inputs) :] for row in self._rows_that_fit(inputs)}
        if len(options) == 1:
            return [_TORCH_DTYPES[GE_DTYPES[name].number] for name in options.pop()]
        if self.on_aicpu and inputs and inputs[0] is not None:
            return [inputs[0].dtype] * len(self.definition.outputs)
        raise self._refusal("nothing decides the outputs' dtypes: pass output_dtypes")

    def _outputs(
        self,
        query: Call,
        inputs: _Inputs,
        dense_inputs: _Inputs,
        dtypes: Sequence[torch.dtype],
        given: Sequence[torch.Tensor] | None,
    ) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        """The tensors to return, and those that the kernel writes."""
        if given is None or self._library.infers_shapes:
            known = [()] * len(dtypes) if given is None else [output.shape for output in given]
            typed = [
                TensorArg(_GE_DTYPES[dtype].number, shape) for dtype, shape in zip(dtypes, known, strict=True)
            ]
            shapes = self._library.infer_shapes(Call(query.inputs, typed, query.attributes))
        else:
            shapes = [tuple(output.shape) for output in given]
        by_name = {
            p.name: pair for p, *pair in zip(self.definition.inputs, inputs, dense_inputs, strict=True)
        }
        results, dense_results = [], []
        for index, (parameter, shape, dtype) in enumerate(
            zip(self.definition.outputs, shapes, dtypes, strict=True)
        ):
            result, dense = by_name.get(parameter.name, (None, None))  # such an input is written in place
            if given is not None and given[index] is not result:
                if result is not None:
                    raise self._refusal(f"output {parameter.name} must be the input of that name")
                result = given[index]
                dense = result if result.is_contiguous() else None
            if dense is None:
                dense = torch.empty(shape, dtype=dtype, device="npu")
            result = dense if result is None else result
            if (result.shape, result.dtype) != (shape, dtype):
                found = f"{list(result.shape)} {result.dtype}"
                raise self._refusal(f"output {parameter.name} is {found}, and must be {list(shape)} {dtype}")
            results.append(result)
            dense_results.append(dense)
        return results, dense_results

    def _attribute_args(self, values: Mapping[str, Any]) -> list[AttributeArg]:
        values = {
            name: _GE_DTYPES[v].number if isinstance(v, torch.dtype) else v for name, v in values.items()
        }
        defined = self.definition.attributes
        if defined is None:  # then the caller's order and types are all there is
            defined = [Attribute(name, kind_of(value), True, None) for name, value in values.items()]
        if unknown := set(values) - {attribute.name for attribute in defined}:
            raise self._refusal(f"there is no attribute '{min(unknown)}'")
        arguments = []
        for attribute in defined:
            if attribute.required and attribute.name not in values:
                raise self._refusal(f"attribute '{attribute.name}' is required")
            value = values.get(attribute.name, attribute.default)
            if not fits_kind(value, attribute.kind):
                raise self._refusal(
                    f"attribute '{attribute.name}' must be {attribute.kind}, and is {value!r}"
                )
            arguments.append(AttributeArg(attribute.name, attribute.kind, value))
        return arguments


def _tensor_arg(tensor: torch.Tensor | None, parameter: Parameter) -> TensorArg:
    if tensor is None or tensor.dtype not in _GE_DTYPES:
        return TensorArg(DT_UNDEFINED)
    address = tensor.data_ptr() if tensor.numel() else 0
    return TensorArg(_GE_DTYPES[tensor.dtype].number, tensor.shape, address, parameter.value_depend)


def kind_of(value: Any) -> str:
    if isinstance(value, list | tuple):
        kinds = set(map(kind_of, value))
        return "ListBool" if kinds == {"Bool"} else "ListFloat" if "Float" in kinds else "ListInt"
    return _SCALAR_KINDS.get(type(value), "Int")


def fits_kind(value: Any, kind: str) -> bool:
    if kind.startswith("List"):
        return isinstance(value, list | tuple) and all(fits_kind(item, kind[4:]) for item in value)
    if type(value) is int:
        return kind in ("Int", "Float") and -(2**63) <= value < 2**63
    return _SCALAR_KINDS.get(type(value)) == kind

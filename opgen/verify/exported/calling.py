"""Calling an exported operator with its schema's arguments."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import torch

from opgen.export.interface import Interface
from opgen.sim.cann_operator import Operator as Loaded
from opgen.verify.sample import gradient_name
from opgen.verify.verdicts import Mismatch, is_refusal


def _attributes(
    interface: Interface, arguments: Mapping[str, Any], with_defaults: bool, unwanted: Container[int]
) -> dict[str, Any]:
    attributes = {}
    for attribute in interface.attributes:
        value: Any = attribute.value_for(arguments[interface.operator.arguments[attribute.position].name])
        value = attribute.position not in unwanted if attribute.asks_for_gradient else value
        value = tuple(value) if attribute.kind == "ListInt" else value
        if with_defaults or value != attribute.default:
            attributes[attribute.name] = float(value) if attribute.kind == "Float" else value
    return attributes


def tensors_of(interface: Interface, arguments: Mapping[str, Any]) -> list[torch.Tensor | None]:
    """The inputs. A result's gradient goes by its name in a sample."""
    return [
        arguments[interface.operator.arguments[port.position or 0].name]
        if port.gradient_of is None
        else arguments.get(gradient_name(port.gradient_of))
        for port in interface.inputs
    ]


def run_exported(
    interface: Interface,
    loaded: Loaded,
    arguments: Mapping[str, Any],
    output_dtypes: Sequence[torch.dtype] | None = None,
    unwanted: Container[int] = (),
) -> list[torch.Tensor]:
    """Takes the schema's arguments, and gives the tensors that are made, then those that are written.

    `unwanted` are the positions of the tensors whose gradients are not asked for.
    """
    given = tensors_of(interface, arguments)
    inputs = [None if tensor is None else tensor.to("npu") for tensor in given]
    # Where there is a definition, it supplies the defaults, and so they are tested too.
    attributes = _attributes(interface, arguments, loaded.definition.attributes is None, unwanted)
    results = loaded(*inputs, attributes=attributes, output_dtypes=output_dtypes)
    for port, before, after in zip(interface.inputs, given, inputs, strict=True):
        if before is not None and after is not None and port not in interface.outputs:
            bits = [tensor.cpu().flatten().view(torch.uint8) for tensor in (before, after)]
            if not torch.equal(*bits):
                raise Mismatch(f"the call changed its input '{port.name}'")
    return [result.cpu() for result in results]


def must_refuse(interface: Interface, loaded: Loaded, arguments: Mapping[str, Any], reason: str) -> None:
    try:
        run_exported(interface, loaded, arguments)
    except RuntimeError as error:
        if is_refusal(error):
            return
        raise
    raise Mismatch(f"{reason}, and the call was not refused")

"""Judging an exported gradient against PyTorch's autograd."""

from collections.abc import Container, Mapping
from typing import Any

import torch

from opgen.export.interface import Interface
from opgen.sim.cann_operator import Operator as Loaded
from opgen.verify.expectation import Expectation
from opgen.verify.exported.calling import must_refuse, run_exported
from opgen.verify.reference import passes_checks
from opgen.verify.sample import Operand, Sample, gradient_name
from opgen.verify.values import ValueSource
from opgen.verify.verdicts import Mismatch, NoAnswer, PyTorchRaises, Raised

# A call of up to so many elements is made again with each gradient left out.
_SMALL = 4096


def _expect(
    interface: Interface, arguments: Mapping[str, Any], grads: list[Any] | None = None
) -> Expectation:
    return Expectation(interface.operator.spec, arguments, grads, pointwise=not interface.operator.is_staged)


def with_gradients(interface: Interface, sample: Sample) -> Sample:
    """With one for each float result. One number stands for all its elements."""
    if not passes_checks(interface.operator.spec, arguments := sample.arguments()):
        raise NoAnswer("the spec's checks refuse these arguments")
    try:
        forward = _expect(interface, arguments)
    except PyTorchRaises as error:
        raise NoAnswer(f"the forward call raises ({error})") from None
    if not interface.operator.is_staged and len({value.shape for value in forward.values}) > 1:
        raise NoAnswer("the forward call is refused, since its results differ in shape")
    if not forward.differentiated or not any(dtype.is_floating_point for dtype in forward.dtypes):
        raise NoAnswer("no float result depends on a float tensor")
    source, found = ValueSource(torch.Generator().manual_seed(0)), {}
    for index, (value, dtype) in enumerate(zip(forward.values, forward.dtypes, strict=True)):
        if dtype.is_floating_point:
            given = sample.inputs.get(name := gradient_name(index))
            grad = (
                given.values if given else source.draw("tame", value.numel(), dtype, None).view(value.shape)
            )
            if grad.dtype is not dtype or grad.shape not in (value.shape, ()):
                raise NoAnswer(f"'{name}' has another dtype or shape than its result")
            found[name] = Operand(grad.expand(value.shape).contiguous())
    return sample.but(found)


def _compare(
    interface: Interface,
    loaded: Loaded,
    given: Mapping[str, Any],
    expected: Expectation,
    unwanted: Container[int],
) -> None:
    results = run_exported(interface, loaded, given, unwanted=unwanted)
    for port, result in zip(interface.outputs, results, strict=True):
        name = interface.operator.arguments[port.gradient_of or 0].name
        if name in expected.differentiated and port.gradient_of not in unwanted:
            fault = expected.mismatch(expected.differentiated.index(name), result)
        else:
            fault = f"has shape {tuple(result.shape)}, and is not asked for" * (result.shape != (0,))
        if fault:
            raise Mismatch(f"output '{port.name}' {fault}")


def try_gradient(interface: Interface, loaded: Loaded, sample: Sample) -> int:
    """Counts the elements that have no answer. Raises a verdict, or what the operator raises."""
    arguments = sample.arguments()
    names = [gradient_name(index) for index in range(interface.operator.result_count)]
    grads = {name: sample.inputs[name].values for name in names if name in sample.inputs}
    try:
        expected = _expect(interface, arguments, [grads.get(name) for name in names])
    except PyTorchRaises as error:
        must_refuse(interface, loaded, arguments | grads, reason := f"PyTorch has no gradient here ({error})")
        raise Raised(reason) from None
    _compare(interface, loaded, arguments | grads, expected, ())
    unanswered = expected.unanswered_if_not_all()
    if sample.size <= _SMALL:
        for flag in (each for each in interface.attributes if each.asks_for_gradient):
            _compare(interface, loaded, arguments | grads, expected, [flag.position])
        for left_out in grads if len(grads) > 1 else ():
            fewer = {name: grad for name, grad in grads.items() if name != left_out}
            expected = _expect(interface, arguments, [fewer.get(name) for name in names])
            _compare(interface, loaded, arguments | fewer, expected, ())
    return unanswered

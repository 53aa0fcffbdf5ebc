"""Finding out, on the CPU, where an autograd.Function's backward is not the derivative of its forward."""

import itertools
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any

import torch

from opgen.importers.custom_functions import Context, applying, run_forward
from opgen.spec.model import Spec
from opgen.spec.schema import Argument, ArgumentType

# Nothing says which shapes the function takes, so these are tried. Clipping shows only at some scales.
_SIZE = 16
_SHAPES = ((_SIZE, _SIZE), (_SIZE,), (), (_SIZE, 1), (2, _SIZE, _SIZE), (2, 2, _SIZE, _SIZE))
_SCALES = (1.0, 1e-3, 1e3)
_MOST_CALLS = 200
_VALUES: dict[ArgumentType, list[object]] = {
    ArgumentType.BOOL: [True, False],
    ArgumentType.INT: [2, -1],
    ArgumentType.SYMINT: [2, -1],
    ArgumentType.FLOAT: [0.7, 2.5],
    ArgumentType.SCALAR: [0.7, 2.5],
    ArgumentType.DTYPE: [torch.float32],
    ArgumentType.DEVICE: ["cpu"],
}


def _choices(argument: Argument) -> list[Any]:
    if argument.is_tensor:
        return list(_SHAPES)
    usual = [[-1], [_SIZE]] if argument.is_list else _VALUES.get(argument.type, [])
    return [*([argument.default.value] if argument.default else []), *usual]


def _calls(spec: Spec) -> Iterator[dict[str, Any]]:
    """Those with the most usual values come first."""
    arguments = spec.schema.arguments
    choices = [_choices(argument) for argument in arguments]
    picks = itertools.islice(itertools.product(*(range(len(each)) for each in choices)), _MOST_CALLS**2)
    for pick, scale in itertools.product(sorted(picks, key=sum)[:_MOST_CALLS], _SCALES):
        call = {}
        for argument, each, at in zip(arguments, choices, pick, strict=True):
            if argument.name in spec.arg_dtypes:
                dtype = getattr(torch, spec.arg_dtypes[argument.name][0].value)
                call[argument.name] = torch.randint(2, each[at]).to(dtype)
            elif argument.is_tensor:
                call[argument.name] = (torch.randn(each[at], dtype=torch.float64) * scale).requires_grad_()
            else:
                call[argument.name] = each[at]
        yield call


def _plain_forward(function: Any, inputs: tuple[Any, ...]) -> Any:
    return run_forward(function, Context(tuple(map(torch.is_tensor, inputs))), inputs)


def _gradients(result: torch.Tensor, inputs: list[torch.Tensor], grad: torch.Tensor) -> list[torch.Tensor]:
    if not result.requires_grad:
        return [torch.zeros_like(each) for each in inputs]
    return list(torch.autograd.grad(result, inputs, grad, materialize_grads=True))


def _differ(written: torch.Tensor, derived: torch.Tensor, grad: torch.Tensor) -> bool:
    """The bound leaves room for steps in float32, and for the noise in a derivative of zero."""
    is_finite = written.isfinite() & derived.isfinite()
    written, derived = written[is_finite], derived[is_finite]
    largest = max(grad.abs().max().item(), derived.abs().max().item() if derived.numel() else 0)
    return not torch.allclose(written, derived, rtol=1e-3, atol=1e-5 * largest)


def surrogate_gradients(
    function: Callable[..., Any], spec: Spec, names: Collection[str]
) -> tuple[str, ...] | None:
    """None if the function took none of the calls."""

    def run(call: dict[str, Any]) -> Any:
        named = {a.name: call[a.name] for a in spec.schema.arguments if a.keyword_only}
        result = function(*(value for name, value in call.items() if name not in named), **named)
        return result[0] if isinstance(result, tuple | list) else result

    verdicts: list[list[bool]] = []
    with torch.random.fork_rng([]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        for call, scale in zip(_calls(spec), itertools.cycle([1.0, 1e3])):
            with suppress(Exception):  # it does not take these shapes or values
                inputs, result = [call[name] for name in names], run(call)
                grad = torch.randn_like(result) * scale
                with applying(_plain_forward):
                    derived = _gradients(run(call), inputs, grad)
                pairs = zip(_gradients(result, inputs, grad), derived, strict=True)
                verdicts.append([_differ(written, own, grad) for written, own in pairs])
    if not verdicts:
        return None
    return tuple(name for at, name in enumerate(names) if any(verdict[at] for verdict in verdicts))

"""The derivatives that no kernel gives: forward mode, and those of a backward operator.

All are made of one step, the pullback, which autograd takes once on fake tensors. Forward mode is the
pullback of a pullback, which is linear in its gradients. So it follows a spec's `backward` formulas too.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import DataDependentOutputException, DynamicOutputShapeException

from .aten_programs import Function, Meta, Program, aten, record
from .calls import GRAD, RESULT, Call, Invocation, Kind, cached, forward_program, written_gradients


def _pullback(
    function: Function, tensors: dict[str, Tensor], grads: dict[int, Tensor], wanted: Sequence[str]
) -> list[Tensor]:
    """`grads` are by the position of their output."""
    with torch.enable_grad():
        # An alias makes this a partial derivative, even if one input was computed from another.
        own = [tensors[name] for name in wanted]
        own = [t.view_as(t) if t.requires_grad else t.detach().requires_grad_() for t in own]
        outputs = function(tensors | dict(zip(wanted, own)))
        reached = {at: grad for at, grad in grads.items() if outputs[at].requires_grad and own}
        roots = [outputs[at].to(grad.dtype).expand_as(grad) for at, grad in reached.items()]
        found = [None] * len(own)
        if roots:
            found = torch.autograd.grad(roots, own, [*reached.values()], create_graph=True, allow_unused=True)
    return [torch.zeros_like(tensor) if grad is None else grad for tensor, grad in zip(own, found)]


def _pushforward(
    function: Function, tensors: dict[str, Tensor], tangents: dict[str, Tensor], around: float
) -> list[Tensor]:
    """A tangent for each output that is a float. The pullback is differentiated at gradients of `around`."""
    outputs = enumerate(function(tensors))
    grads = {str(at): torch.full_like(output, around) for at, output in outputs if output.is_floating_point()}

    def pulled_back(grads: dict[str, Tensor]) -> list[Tensor]:
        return _pullback(function, tensors, {int(at): grad for at, grad in grads.items()}, [*tangents])

    return _pullback(pulled_back, grads, dict(enumerate(tangents.values())), [*grads])


def _with_written_gradients(call: Call, result: Meta) -> Function:
    written, names = written_gradients(call, result), [*call.tensors]
    compute: Function = forward_program(call) if call.formula.compute else lambda _: [result.empty("cpu")]

    def gradient(name: str, tensors: dict[str, Tensor]) -> Tensor | None:
        if name not in written:
            return _pullback(compute, tensors, {0: tensors[GRAD]}, [name])[0]
        for value in written[name](tensors):
            whole = torch.broadcast_shapes(value.shape, tensors[name].shape)
            return value.expand(whole).sum_to_size(tensors[name].shape)
        return None

    class Operator(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: torch.autograd.function.FunctionCtx, *tensors: Tensor) -> Tensor:
            made = compute(dict(zip(names, tensors)))[0].clone()
            context.save_for_backward(*tensors, made)
            return made

        @staticmethod
        def backward(context: torch.autograd.function.FunctionCtx, grad: Tensor) -> tuple[Tensor | None, ...]:
            tensors = dict(zip([*names, RESULT, GRAD], [*context.saved_tensors, grad]))
            needs = zip(names, context.needs_input_grad)
            return tuple(gradient(name, tensors) if is_needed else None for name, is_needed in needs)

    return lambda tensors: [Operator.apply(*(tensors[name] for name in names))]


@dataclass(frozen=True)
class _Meaning:
    """What an overload computes, without values."""

    call: Call
    results: tuple[Meta, ...]  # of the forward operator
    inputs: tuple[tuple[str, Meta], ...]
    grads: tuple[tuple[str, int], ...]  # these two are a backward operator's
    wanted: tuple[str, ...]

    @classmethod
    def of(cls, invocation: Invocation) -> _Meaning:
        call, grads = invocation.call, invocation.grads
        inputs = {**call.tensors, **{name: Meta.of(invocation.arguments[name]) for name in grads}}
        results = tuple(invocation.forward_results())
        return cls(call, results, (*inputs.items(),), (*grads.items(),), (*invocation.wanted,))

    def forward(self) -> Function:
        formula = self.call.formula
        try:
            if formula.gradients:
                return _with_written_gradients(self.call, self.results[0])
            return forward_program(self.call)
        except (DataDependentOutputException, DynamicOutputShapeException) as error:
            message = f"{formula.name} has only a first gradient, since values decide its formula's shapes"
            raise NotImplementedError(message) from error

    def backward(self, forward: Function, wanted: Sequence[str]) -> Function:
        return lambda tensors: _pullback(forward, tensors, {at: tensors[n] for n, at in self.grads}, wanted)

    def function(self) -> Function:
        return self.backward(self.forward(), self.wanted) if self.grads else self.forward()


def _pushforward_of_gradients(
    meaning: _Meaning, forward: Function, tensors: dict[str, Tensor], tangents: dict[str, Tensor]
) -> list[Tensor]:
    """A true Hessian is its own transpose, which saves differentiating a third time."""
    of_grads = {at: tangents[name] for name, at in meaning.grads if name in tangents}
    moved = {name: tangent for name, tangent in tangents.items() if name in meaning.call.tensors}
    linear = _pullback(forward, tensors, of_grads, meaning.wanted)
    curved = _pullback(
        meaning.backward(forward, [*moved]), tensors, dict(enumerate(moved.values())), meaning.wanted
    )
    return [first + second for first, second in zip(linear, curved)]


@cached
def _outputs_program(meaning: _Meaning) -> Program:
    return record(meaning.function(), dict(meaning.inputs), uses_autograd=True)


@cached
def _pullback_program(meaning: _Meaning, given: tuple[int, ...], wanted: tuple[str, ...]) -> Program:
    function, inputs = meaning.function(), dict(meaning.inputs)

    def outputs(tensors: dict[str, Tensor]) -> list[Tensor]:
        return _pullback(function, tensors, {at: tensors[str(at)] for at in given}, wanted)

    return record(outputs, inputs | {str(at): inputs[meaning.wanted[at]] for at in given}, uses_autograd=True)


@cached
def _pushforward_program(meaning: _Meaning, given: tuple[str, ...]) -> Program:
    forward, function, inputs = meaning.forward(), meaning.function(), dict(meaning.inputs)
    is_true = isinstance(forward, Program) and all(
        step.op is not aten.detach.default for step in forward.steps
    )

    def outputs(tensors: dict[str, Tensor]) -> list[Tensor]:
        tangents = {name: tensors[f"{name}'"] for name in given}
        if meaning.grads and is_true:
            return _pushforward_of_gradients(meaning, forward, tensors, tangents)
        # ATen's gradient of logcumsumexp takes a logarithm, and one that a spec writes may clip.
        return _pushforward(function, tensors, tangents, around=0 if meaning.call.formula.gradients else 1)

    return record(outputs, inputs | {f"{name}'": inputs[name] for name in given}, uses_autograd=True)


def _run(program: Program, tensors: dict[str, Tensor], device: torch.device) -> list[Tensor]:
    run = functools.partial(program.run, device=device)
    if "torch.distributed.tensor" not in sys.modules:
        return run(tensors)
    from .sharding import on_whole_tensors

    return on_whole_tensors(run, tensors)


def by_formula(invocation: Invocation) -> list[Tensor]:
    """The outputs, as ATen computes them. It writes no argument."""
    return _outputs_program(_Meaning.of(invocation)).run(invocation.tensors, invocation.device)


def pullback(
    invocation: Invocation, grads: Sequence[Tensor | None], needs: Sequence[bool]
) -> list[Tensor | None]:
    """Of a backward operator: from a gradient for each output to one for each argument."""
    meaning = _Meaning.of(invocation)
    needed = (name for name, is_needed in zip(invocation.arguments, needs) if is_needed)
    wanted = tuple(name for name in needed if name in dict(meaning.inputs))
    given = {at: grad for at, grad in enumerate(grads) if grad is not None}
    tensors = invocation.tensors | {str(at): grad for at, grad in given.items()}
    program = _pullback_program(meaning, (*given,), wanted)
    found = dict(zip(wanted, _run(program, tensors, invocation.device)))
    return [found.get(name) for name in invocation.arguments]


def pushforward(invocation: Invocation, tangents: Sequence[Tensor | None]) -> list[Tensor | None]:
    """From a tangent for each argument to one for each output."""
    meaning = _Meaning.of(invocation)
    pairs = zip(invocation.arguments, tangents)
    given = {name: tangent for name, tangent in pairs if tangent is not None and name in dict(meaning.inputs)}
    tensors = invocation.tensors | {f"{name}'": tangent for name, tangent in given.items()}
    if invocation.written:  # autograd may save what is about to change, under any of its names
        tensors = {name: tensor.clone() for name, tensor in tensors.items()}
    found = iter(_run(_pushforward_program(meaning, (*given,)), tensors, invocation.device))
    if invocation.is_backward:
        return list(found)
    outputs = [next(found).to(own.dtype) if own.dtype.is_floating_point else None for own in meaning.results]
    if invocation.overload.kind is Kind.INPLACE and outputs[0] is not None:
        (name,) = invocation.written
        return [outputs[0].to(tensors[name].dtype).expand_as(tensors[name])]
    return outputs

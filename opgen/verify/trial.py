"""Running one case on the device, and judging it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from opgen.formula.operator import Operator
from opgen.formula.variants import out_names
from opgen.spec.schema import ArgumentType
from opgen.verify import schema_calls
from opgen.verify.cases import Case, Form
from opgen.verify.expectation import Expectation
from opgen.verify.inputs import draw_sample, moved, whole_storage
from opgen.verify.reference import REFUSALS, passes_checks
from opgen.verify.sample import Operand, Sample, gradient_name, laid_out
from opgen.verify.values import ValueSource

# PyTorch's errors for calls that have no meaning. Others may only say that it lacks a kernel.
MEANINGLESS = re.compile(
    "Dimension out of range|appears multiple times|must match the size of|non-zero size|has no identity"
    "|does not have an identity|Expected reduction dim|negative dimension|steps must be non-negative"
    "|step must be nonzero|inconsistent with step sign|unsupported range|a table that has none"
    "|the formula raises"
)


class Mismatch(AssertionError):
    """The operator does not do what PyTorch does."""


class NoAnswer(Exception):
    """PyTorch raises for this case, so there is nothing to compare with."""


def _same_bits(a: torch.Tensor, b: torch.Tensor) -> bool:
    return bool(torch.equal(a.view(torch.uint8), b.view(torch.uint8)))


@dataclass
class Trial:
    operator: Operator
    namespace: Any  # torch.ops.<package>
    case: Case | Sample

    def __post_init__(self) -> None:
        self.source = ValueSource(torch.Generator().manual_seed(0))
        case = self.case
        self.sample = case if isinstance(case, Sample) else draw_sample(self.operator, case, self.source)
        self.arguments = self.sample.arguments()
        self._devices = [a.name for a in self.operator.arguments if a.type is ArgumentType.DEVICE]

    def _on(self, device: str) -> dict[str, Any]:
        placed = {
            name: moved(value, "cpu" if name in self.sample.on_cpu else device)
            if isinstance(value, torch.Tensor)
            else value
            for name, value in self.arguments.items()
        }
        return placed | (dict.fromkeys(self._devices, device) if device == "meta" else {})

    def _call(
        self, arguments: Mapping[str, Any], suffix: str = "", **outs: torch.Tensor
    ) -> list[torch.Tensor]:
        """The tensors that the operator makes, and then those that it writes."""
        schema = self.operator.spec.schema
        returned = schema_calls.call_by(
            schema, getattr(self.namespace, schema.name + suffix), arguments, **outs
        )
        return [*schema_calls.made(schema, returned), *schema_calls.written(schema, arguments)]

    def _expect(self, grads: Sequence[torch.Tensor | None] | None = None) -> Expectation:
        try:
            return Expectation(self.operator.spec, self.arguments, grads, not self.operator.is_staged)
        except REFUSALS as error:
            reason = str(error).partition("\n")[0]
            if grads is None and MEANINGLESS.search(reason):
                self._check_refusal(f"PyTorch refuses these arguments ({reason})")
            raise NoAnswer(reason) from error

    def _compare(
        self, expected: Expectation, results: Sequence[torch.Tensor], name: Callable[[int], str]
    ) -> None:
        for index, result in enumerate(results):
            if fault := expected.mismatch(index, result.detach().cpu()):
                raise Mismatch(f"{name(index)} {fault}")

    def _check_untouched(self, arguments: Mapping[str, Any], written: Sequence[torch.Tensor]) -> None:
        """No element changes but those of the written tensors, not even in a gap between them."""
        for name, before in self.arguments.items():
            if isinstance(before, torch.Tensor):
                after = moved(arguments[name], "cpu")
                if any(arguments[name] is tensor for tensor in written):
                    after.copy_(before)
                if not _same_bits(whole_storage(after), whole_storage(before)):
                    raise Mismatch(f"the call changed elements of '{name}' that are not its to write")

    def _check_meta(self, results: Sequence[torch.Tensor]) -> None:
        if not self._devices and not any(isinstance(v, torch.Tensor) for v in self.arguments.values()):
            return  # no argument can ask for Meta
        for index, (real, meta) in enumerate(zip(results, self._call(self._on("meta")), strict=True)):
            if (meta.device.type, real.device.type) != ("meta", "npu"):
                raise Mismatch(
                    f"result {index} is on {meta.device} for Meta, and on {real.device} for the NPU"
                )
            forms = [(tensor.dtype, tuple(tensor.shape), tensor.stride()) for tensor in (meta, real)]
            if forms[0] != forms[1]:
                raise Mismatch(f"Meta gives result {index} as {forms[0]}, and the device as {forms[1]}")

    def _check_refusal(self, reason: str) -> None:
        arguments = self._on("npu")
        try:
            self._call(arguments)
        except (RuntimeError, IndexError, ValueError):
            raise NoAnswer(reason) from None
        torch.npu.synchronize()  # or a fault of this launch would be blamed on the next case
        raise Mismatch(f"{reason}, and the call did not raise")

    def _in_result_layout(self, values: torch.Tensor, shape: torch.Size) -> torch.Tensor:
        return laid_out(values, Form(tuple(shape), self.sample.result_layout))

    def _call_with_outs(self, arguments: Mapping[str, Any], expected: Expectation) -> list[torch.Tensor]:
        """Dense ones start empty, and are resized. Others have gaps, which must stay zero."""
        is_dense = self.sample.result_layout == "dense"
        outs = [
            torch.empty(0, dtype=dtype, device="npu")
            if is_dense
            else moved(self._in_result_layout(torch.ones(value.shape, dtype=dtype), value.shape), "npu")
            for value, dtype in zip(expected.values, expected.dtypes, strict=True)
        ]
        self._call(arguments, **dict(zip(out_names(self.operator.spec), outs, strict=True)))
        if not is_dense and any(whole_storage(moved(out, "cpu").zero_()).any() for out in outs):
            raise Mismatch("the call wrote between the elements of 'out'")
        return outs

    def _gradient_of(self, index: int, shape: torch.Size, dtype: torch.dtype) -> torch.Tensor:
        """One that the sample lacks is drawn, and joins it. One number stands for all elements."""
        name = gradient_name(index)
        if name not in self.sample.inputs:
            drawn = self.source.draw("tame", shape.numel(), dtype, None)
            self.sample = self.sample.but({name: Operand(drawn.reshape(shape))})
        values = self.sample.inputs[name].values
        if values.dtype is not dtype or values.shape not in (shape, ()):
            raise NoAnswer(f"'{name}' has another dtype or shape than its result")
        return self._in_result_layout(values.expand(shape).contiguous(), shape)

    def _check_gradients(self, forward: Expectation) -> None:
        if not forward.differentiated:
            raise NoAnswer("no argument is a float")
        grads = [
            self._gradient_of(index, value.shape, dtype) if dtype.is_floating_point else None
            for index, (value, dtype) in enumerate(zip(forward.values, forward.dtypes, strict=True))
        ]
        expected = self._expect(grads)
        arguments = self._on("npu")
        leaves = [arguments[name].requires_grad_() for name in expected.differentiated]
        pairs = [
            (r, moved(g, "npu")) for r, g in zip(self._call(arguments), grads, strict=True) if g is not None
        ]
        if not pairs:
            raise NoAnswer("no result is a float")
        found = torch.autograd.grad(
            [r for r, _ in pairs], leaves, [g for _, g in pairs], materialize_grads=True
        )
        self._compare(expected, found, lambda index: f"the gradient of '{expected.differentiated[index]}'")

    def run(self) -> None:
        """Raises Mismatch, NoAnswer, or what the operator raises."""
        if not passes_checks(self.operator.spec, self.arguments):
            self._check_refusal("the spec's shapes or checks refuse these arguments")
        expected = self._expect()
        if self.sample.mode == "gradient":
            self._check_gradients(expected)
            return
        arguments = self._on("npu")
        if self.sample.mode == "inplace":
            target = self.arguments[self.operator.arguments[0].name]
            if (target.dtype, target.shape) != (expected.dtypes[0], expected.values[0].shape):
                raise NoAnswer("the result has another dtype or shape than the first argument")
            results = self._call(arguments, suffix="_")
        elif self.sample.mode == "out":
            results = self._call_with_outs(arguments, expected)
        else:
            results = self._call(arguments)
            self._check_meta(results)
        self._compare(
            expected, results, lambda index: f"result {index}" if len(results) > 1 else "the result"
        )
        self._check_untouched(arguments, results)

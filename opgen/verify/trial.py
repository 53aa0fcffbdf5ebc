"""Running one case on the device, and judging it."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import torch

from opgen.frontend.variants import out_names
from opgen.ir.operator import Operator
from opgen.spec.model import UNLISTED_INTEGERS
from opgen.spec.schema import ArgumentType
from opgen.verify import schema_calls
from opgen.verify.cases import Case, Form
from opgen.verify.expectation import Expectation, takes_gradient
from opgen.verify.inputs import draw_sample, moved, whole_storage
from opgen.verify.integer_steps import has_integer_step
from opgen.verify.reference import passes_checks
from opgen.verify.sample import Operand, Sample, gradient_name, laid_out
from opgen.verify.values import ValueSource
from opgen.verify.verdicts import Mismatch, NoAnswer, PyTorchRaises, Raised, is_refusal

_SURROGATE_HINT = (
    ". If 'backward' is not meant to give the derivative, add test: {{surrogate_gradients: [{}]}}"
)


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
        by_id = {
            id(value): moved(value, "cpu" if name in self.sample.on_cpu else device)
            for name, value in self.arguments.items()
            if isinstance(value, torch.Tensor)
        }
        placed = {name: by_id.get(id(value), value) for name, value in self.arguments.items()}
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
        return Expectation(self.operator.spec, self.arguments, grads, not self.operator.is_staged)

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

    def _check_refusal(self, reason: str, attempt: Callable[[], object], hint: str = "") -> NoReturn:
        try:
            attempt()
            torch.npu.synchronize()
        except (RuntimeError, IndexError, ValueError, TypeError) as error:
            if is_refusal(error):
                raise Raised(reason) from None
            raise
        raise Mismatch(f"{reason}, and the call did not raise{hint}")

    def _has_unlisted_integers(self) -> bool:
        names = [self.operator.arguments[at].name for at in self.operator.float_tensors]
        return has_integer_step(self.operator.spec, self.arguments, names)

    @contextlib.contextmanager
    def _allowing_refusal(self, expected: Expectation) -> Iterator[None]:
        """For strides that forbid a view, a written tensor that is given twice, and unlisted integers."""
        try:
            yield
        except RuntimeError as error:
            writes = self.sample.mode == "inplace" or any(a.alias for a in self.operator.arguments)
            is_unlisted = UNLISTED_INTEGERS in str(error) and self._has_unlisted_integers()
            may_raise = expected.may_raise or (writes and self.sample.repeats_a_tensor) or is_unlisted
            if may_raise and is_refusal(error):
                raise Raised(str(error)) from None
            raise

    def _refused_call(self) -> None:
        """An `out` could not be given its shape."""
        self._call(self._on("npu"), suffix="_" * (self.sample.mode == "inplace"))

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
        if not is_dense and any(whole_storage(moved(out, "cpu").zero_()).bool().any() for out in outs):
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

    def _gradients(self, names: list[str], grads: Sequence[torch.Tensor | None]) -> Any:
        arguments = self._on("npu")
        leaves = [arguments[name].requires_grad_() for name in names]
        pairs = [
            (r, moved(g, "npu")) for r, g in zip(self._call(arguments), grads, strict=True) if g is not None
        ]
        return torch.autograd.grad(
            [r for r, _ in pairs], leaves, [g for _, g in pairs], materialize_grads=True
        )

    def _surrogate_hint(self, names: Sequence[str]) -> str:
        spec = self.operator.spec
        written = [name for name in names if name in spec.gradients.keys() - spec.test.surrogate_gradients]
        return _SURROGATE_HINT.format(", ".join(written)) if written else ""

    def _check_gradients(self, forward: Expectation) -> int:
        if not (names := forward.differentiated):
            raise NoAnswer("no argument is a float")
        if not any(map(takes_gradient, forward.dtypes)):
            raise NoAnswer("no result is a float")
        grads = [
            self._gradient_of(index, value.shape, dtype) if takes_gradient(dtype) else None
            for index, (value, dtype) in enumerate(zip(forward.values, forward.dtypes, strict=True))
        ]
        try:
            expected = self._expect(grads)
        except PyTorchRaises as error:
            reason = f"PyTorch has no gradient here ({error})"
            self._check_refusal(reason, lambda: self._gradients(names, grads), self._surrogate_hint(names))
        with self._allowing_refusal(expected):
            gradients = self._gradients(names, grads)
        for index, (name, found) in enumerate(zip(names, gradients, strict=True)):
            if fault := expected.mismatch(index, found.detach().cpu()):
                raise Mismatch(f"the gradient of '{name}' {fault}{self._surrogate_hint([name])}")
        return expected.unanswered_if_not_all()

    def _results(self, arguments: Mapping[str, Any], expected: Expectation) -> list[torch.Tensor]:
        if self.sample.mode == "out":
            return self._call_with_outs(arguments, expected)
        if self.sample.mode != "inplace":
            return self._call(arguments)
        target = self.arguments[self.operator.arguments[0].name]
        if target.shape != expected.values[0].shape or not torch.can_cast(expected.dtypes[0], target.dtype):
            self._check_refusal("the first argument cannot hold the result", self._refused_call)
        expected.dtypes[0] = target.dtype
        return self._call(arguments, suffix="_")

    def _check_results(self, expected: Expectation) -> int:
        arguments = self._on("npu")
        with self._allowing_refusal(expected):
            results = self._results(arguments, expected)
            torch.npu.synchronize()
        if self.sample.mode in ("call", "scalar"):
            self._check_meta(results)
        expected.follow(results)
        for index, result in enumerate(results):
            if fault := expected.mismatch(index, result.detach().cpu()):
                raise Mismatch(f"result {index} {fault}" if len(results) > 1 else f"the result {fault}")
        self._check_untouched(arguments, results)
        return expected.unanswered_if_not_all()

    def run(self) -> int:
        """Counts the elements that have no answer. Raises a verdict, or what the operator raises."""
        if not passes_checks(self.operator.spec, self.arguments):
            self._check_refusal("the spec's shapes or checks refuse these arguments", self._refused_call)
        try:
            expected = self._expect()
        except PyTorchRaises as error:
            self._check_refusal(error.as_demand(), self._refused_call)
        return (
            self._check_gradients(expected)
            if self.sample.mode == "gradient"
            else self._check_results(expected)
        )

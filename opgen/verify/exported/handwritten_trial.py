"""Running a hand-written folder on the simulator, and judging it against a reference."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from opgen.errors import UsageError
from opgen.sim.cann_definition import Attribute, Definition
from opgen.sim.cann_operator import Operator
from opgen.spec.model import Spec, TestOptions
from opgen.spec.schema import Argument, ArgumentType, Default, Return, Schema
from opgen.spec.source import Text
from opgen.verify.bench import Bench, Failure
from opgen.verify.expectation import Expectation
from opgen.verify.exported.handwritten_cases import Case, Cases, Row, attributes_of, dtype_rows
from opgen.verify.exported.handwritten_reference import Reference, expectation_of, find_reference
from opgen.verify.exported.handwritten_request import Request
from opgen.verify.reference import dtype_name
from opgen.verify.sample import Operand, Sample
from opgen.verify.sample_text import to_json
from opgen.verify.shrinking import shrunk
from opgen.verify.verdicts import Mismatch, NoAnswer, PyTorchRaises

_TYPES = {
    "Bool": ArgumentType.BOOL,
    "Int": ArgumentType.INT,
    "Float": ArgumentType.FLOAT,
    "String": ArgumentType.STR,
}
_FAULT = re.compile(r".*simulator fault \[[\w-]+\]")


def _argument(attribute: Attribute) -> Argument:
    usual = tuple(attribute.default) if isinstance(attribute.default, list) else attribute.default
    kind = _TYPES[attribute.kind.removeprefix("List")]
    brackets = "[]" * attribute.kind.startswith("List")
    return Argument(
        attribute.name, kind, default=None if usual is None else Default(usual), brackets=brackets
    )


def _spec(folder: Path, definition: Definition, request: Request, cases: Cases) -> Spec:
    """What the judging, the shrinking and --input need to know of the operator."""
    inputs = [Argument(each.name, ArgumentType.TENSOR, not each.required) for each in definition.inputs]
    arguments = (*inputs, *map(_argument, attributes_of(definition, request)))
    returns = tuple(Return(each.name) for each in definition.outputs)
    text, tolerance = Text.typed(request.reference, str(folder)), request.allowed_error()
    tolerances = dict.fromkeys(range(len(returns)), tolerance) if tolerance else {}
    options = TestOptions(ranges=cases.ranges, tolerances=tolerances)
    return Spec(Schema(folder.name, arguments, returns, text), (), text, differentiable=False, test=options)


def _same_bits(first: torch.Tensor, second: torch.Tensor) -> bool:
    return bool(torch.equal(first.flatten().view(torch.uint8), second.flatten().view(torch.uint8)))


@dataclass
class _Trial:
    spec: Spec
    operator: Operator
    reference: Reference
    rows: Sequence[Row]
    sample: Sample

    def expectations(self) -> list[Expectation]:
        """One for each way in which the definition lets the outputs go with these inputs."""
        arguments = self.sample.arguments()
        if any(operand.layout != "dense" for _, operand in self.sample.operands()):
            raise NoAnswer("the registry has no strides")
        inputs = [arguments[parameter.name] for parameter in self.operator.definition.inputs]
        fitting = dict.fromkeys(
            row[len(inputs) :]
            for row in self.rows
            if all(
                tensor is None or tensor.dtype is dtype for tensor, dtype in zip(inputs, row, strict=False)
            )
        )
        if not fitting:
            raise NoAnswer("the definition does not list these dtypes")
        try:
            return [expectation_of(self.spec, self.reference, arguments, dtypes) for dtypes in fitting]
        except PyTorchRaises as error:
            raise NoAnswer(f"the reference raises: {error}") from None

    def run(self) -> int:
        return sum(map(self._compare, self.expectations()))

    def _compare(self, expected: Expectation) -> int:
        definition, attributes = self.operator.definition, dict(self.sample.arguments())
        given = {parameter.name: attributes.pop(parameter.name) for parameter in definition.inputs}
        inputs = {name: None if tensor is None else tensor.to("npu") for name, tensor in given.items()}
        # As through aclnn, the caller makes the outputs.
        outputs: dict[str, Any] = {
            parameter.name: inputs[parameter.name]
            if parameter.name in inputs
            else torch.empty(value.shape, dtype=dtype, device="npu")
            for parameter, value, dtype in zip(
                definition.outputs, expected.values, expected.dtypes, strict=True
            )
        }
        self.operator(*inputs.values(), attributes=attributes, outputs=[*outputs.values()])
        for name, tensor in inputs.items():
            if tensor is not None and name not in outputs and not _same_bits(given[name], tensor.cpu()):
                raise Mismatch(f"the call changed its input '{name}'")
        for index, (name, result) in enumerate(outputs.items()):
            if fault := expected.mismatch(index, result.cpu()):
                raise Mismatch(f"output '{name}' ({dtype_name(result.dtype)}) {fault}")
        return expected.unanswered_if_not_all()


def _kind(failure: Failure) -> object:
    fault = _FAULT.match(failure.message)
    return fault[0] if fault else failure.kind


@dataclass(frozen=True)
class _FolderBench(Bench[Any]):
    drawn: Sequence[str] = ()

    def _form(self, sample: Sample) -> object:
        """Nothing says which calls the operator takes, so a smaller one must be like the first."""
        shapes = [
            value.values.shape for name in self.drawn if isinstance(value := sample.inputs[name], Operand)
        ]
        others = Sample({name: value for name, value in sample.inputs.items() if name not in self.drawn})
        return [(len(shape), shapes.index(shape)) for shape in shapes], to_json(others)

    def smallest(self, failure: Failure) -> Failure:
        last, form = failure, self._form(failure.sample)

        def fails_alike(sample: Sample) -> bool:
            nonlocal last
            other = self.run_one(sample).example if self._form(sample) == form else None
            if other is None or _kind(other) != _kind(failure):
                return False
            last = other
            return True

        shrunk(self.spec, failure.sample, fails_alike)
        return last


def _check_fit(trials: Iterable[_Trial], names: Sequence[str]) -> None:
    reasons = []
    for trial in trials:
        try:
            trial.expectations()
        except NoAnswer as reason:
            reasons.append(reason)
        else:
            return
    raise UsageError(
        f"--reference fits no call: {reasons[0]}\n"
        f"A function gets the inputs in order, then attributes by name; a formula has: {', '.join(names)}"
    )


def folder_bench(folder: Path, operator: Operator, request: Request) -> Bench[Any]:
    """Raises UsageError if the request does not fit the operator."""
    definition = operator.definition
    if not definition.outputs:
        raise UsageError(f"{definition.name} has no output to compare. Call it from Python instead")
    rows = dtype_rows(definition, operator.on_aicpu, request)
    cases = Cases(definition, rows, request)
    spec = _spec(folder, definition, request, cases)
    names = [argument.name for argument in spec.schema.arguments]
    inputs, attributes = names[: len(definition.inputs)], names[len(definition.inputs) :]
    reference = find_reference(request.reference, inputs, attributes)

    def trial(case: Case | Sample) -> _Trial:
        return _Trial(
            spec, operator, reference, rows, case if isinstance(case, Sample) else cases.sample(case)
        )

    _check_fit(map(trial, cases.all()), names)
    return _FolderBench(spec, cases.all, trial, cases.drawn)

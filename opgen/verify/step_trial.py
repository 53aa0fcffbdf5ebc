"""Running one case of an operator over lists of tensors, or with a counted loop."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch

from opgen.ir.operator import Operator
from opgen.verify import schema_calls
from opgen.verify.expectation import Expectation
from opgen.verify.flat_specs import flat_results, flat_spec, regrouped
from opgen.verify.noise import Noise
from opgen.verify.sample import Sample
from opgen.verify.step_cases import StepCase, draw_step_sample
from opgen.verify.trial import Trial
from opgen.verify.values import ValueSource

_Runs = Iterator[tuple[Noise, list[torch.Tensor]]]


class _SharingRuns(Expectation):
    """A noisy run gives all results, of which there may be hundreds, so it is made once for them all."""

    def __post_init__(self) -> None:
        self._made: dict[tuple[int, float], _Runs] = {}
        super().__post_init__()

    def _noisy_runs(self, count: int, roughness: float) -> _Runs:
        runs = self._made.get((count, roughness)) or super()._noisy_runs(count, roughness)
        self._made[count, roughness], runs = itertools.tee(runs)
        return runs


class StepTrial(Trial):
    def __init__(self, operator: Operator, namespace: Any, case: StepCase | Sample) -> None:
        source = ValueSource(torch.Generator().manual_seed(1))
        sample = case if isinstance(case, Sample) else draw_step_sample(operator.spec, case, source)
        self._schema = operator.spec.schema
        spec = flat_spec(operator.spec, sample.inputs, operator.composite)
        arguments = spec.schema.arguments
        main = tuple(at for at, a in enumerate(arguments) if a.is_tensor and a.name not in spec.arg_dtypes)
        super().__init__(
            replace(operator, spec=spec, arguments=arguments, main_tensors=main), namespace, sample
        )

    def _call(
        self, arguments: Mapping[str, Any], suffix: str = "", **outs: torch.Tensor
    ) -> list[torch.Tensor]:
        schema = self._schema
        returned = schema_calls.call_by(
            schema, getattr(self.namespace, schema.name), regrouped(schema, arguments)
        )
        return [*flat_results(schema, returned), *schema_calls.written(self.operator.spec.schema, arguments)]

    def _expect(self, grads: Sequence[torch.Tensor | None] | None = None) -> Expectation:
        return _SharingRuns(self.operator.spec, self.arguments, grads, pointwise=False)

"""Testing an operator that was exported as a single file."""

import importlib
from dataclasses import dataclass
from types import SimpleNamespace

import torch

from opgen.chips import Soc
from opgen.export.single.torch_functions import OTHER_DTYPES, OTHER_SHAPES
from opgen.schedule.model import Kernel
from opgen.sim.handwritten import EXTENSION_NAME
from opgen.verify.bench import Bench, Refused
from opgen.verify.cases import Case
from opgen.verify.suite import cases_of
from opgen.verify.trial import Trial


@dataclass
class _SingleTrial(Trial):
    def _may_refuse(self, message: str) -> bool:
        """Tensors of one dtype and shape must always be taken."""
        arguments = self.operator.arguments
        main = [self.arguments[arguments[at].name] for at in self.operator.main_tensors]
        dtypes = {value.dtype for value in main if isinstance(value, torch.Tensor)}
        shapes = {value.shape for value in self.arguments.values() if isinstance(value, torch.Tensor)}
        return (OTHER_DTYPES in message and len(dtypes) > 1) or (OTHER_SHAPES in message and len(shapes) > 1)

    def run(self) -> int:
        try:
            return super().run()
        except RuntimeError as error:
            if self._may_refuse(str(error)):
                raise Refused(str(error)) from None
            raise


def single_bench(kernel: Kernel, name: str, soc: Soc) -> Bench[Case]:
    """The file has registered the kernel's operator under `name`."""
    operator = kernel.operator
    namespace = SimpleNamespace(**{operator.name: getattr(importlib.import_module(EXTENSION_NAME), name)})
    return Bench(
        operator.spec, lambda: cases_of(kernel, soc), lambda case: _SingleTrial(operator, namespace, case)
    )

"""docs/accuracy.md is measured on instruction graphs in numpy. Kernels must give the very same bits."""

import numpy as np
import pytest
import torch
from support.evaluate import evaluate

from opgen.ir.instructions import Kind
from opgen.ir.values import constant, load
from opgen.mathlib.floats import FLOAT_FUNCTIONS, TORCH_FLOAT_FUNCTIONS
from opgen.project.catalog import catalog as catalog_files

NAMES = sorted(set(FLOAT_FUNCTIONS) & set(catalog_files()))


def _inputs(seed):
    """Every float16 and bfloat16, and float32 values of every size and of ordinary size."""
    generator = torch.Generator().manual_seed(seed)
    patterns = torch.randperm(2**16, generator=generator).to(torch.int16)
    any_size = torch.randint(-(2**31), 2**31, (2**16,), generator=generator).to(torch.int32)
    ordinary = torch.randn(2**16, generator=generator) * 3
    halves = [patterns.view(dtype).float() for dtype in (torch.float16, torch.bfloat16)]
    return torch.cat([*halves, any_size.view(torch.float32), ordinary])


@pytest.mark.parametrize("name", NAMES)
def test_kernel_and_graph_agree(catalog, name):
    arguments = catalog.planned[name].operator.arguments
    inputs = [_inputs(at) for at, argument in enumerate(arguments) if argument.is_tensor]
    defaults = [argument.default.value for argument in arguments if argument.type.value == "float"]
    scalars = [constant(default) for default in defaults if default is not None]
    function = (FLOAT_FUNCTIONS | TORCH_FLOAT_FUNCTIONS)[name]
    graph = function(*(load(at, Kind.FLOAT) for at in range(len(inputs))), *scalars)
    expected = evaluate(graph, {at: values.numpy() for at, values in enumerate(inputs)})
    got = getattr(catalog.ops, name)(*(values.npu() for values in inputs)).cpu().numpy()
    np.testing.assert_array_equal(got, expected)
    is_number = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(got[is_number]), np.signbit(expected[is_number]))

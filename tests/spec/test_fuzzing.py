"""Whatever a spec holds, it is rendered and exported, or refused at a line."""

import pytest
from support.fuzzing import attempt
from support.specs import render, spec


def test_random_specs(exhaustive):
    accepted = [attempt(seed) for seed in range(20_000 if exhaustive else 400)]
    assert len(accepted) // 8 < sum(accepted) < len(accepted)


@pytest.mark.parametrize("compute", ["(x * s) ^ 1", "~x.sum(0) if s > 0 else x"])
def test_a_function_of_integers_takes_what_may_be_a_float_at_the_call(compute):
    files = render(spec("op(Tensor x, Scalar s) -> Tensor", compute, ["int32", "float32"]))
    assert "takes no float tensors" in files["csrc/op/op_torch.cpp"]

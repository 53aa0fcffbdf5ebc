"""ATen's operators under torch.autocast("npu")."""

import copy

import pytest
import torch
import torch.nn.functional as F

HALF, FLOAT = torch.float16, torch.float32


@pytest.mark.parametrize("lower", [torch.float16, torch.bfloat16])
def test_the_policies(lower):
    wide = torch.rand(4, 4).npu()
    narrow, at = wide.to(lower), torch.zeros(4, 4, dtype=torch.int64).npu()
    with torch.autocast("npu", dtype=lower):
        assert {y.dtype for y in (wide @ wide, F.linear(wide, narrow), narrow + narrow)} == {lower}
        assert {y.dtype for y in (narrow.exp(), narrow**2, F.layer_norm(narrow, (4,)))} == {FLOAT}
        assert {y.dtype for y in (narrow.sum(), narrow.softmax(0), narrow.norm())} == {FLOAT}
        assert (narrow.sum(dtype=lower).dtype, at.sum().dtype) == (lower, torch.int64)
        assert [narrow.scatter_add(0, at, y).dtype for y in (narrow, wide)] == [lower, FLOAT]
        assert (narrow.clone().exp_().dtype, (wide.double() @ wide.double()).dtype) == (lower, torch.float64)
        assert (wide.cpu() @ wide.cpu()).dtype is FLOAT
        with pytest.raises(RuntimeError, match="unsafe to autocast"):
            F.binary_cross_entropy(wide, wide)
    assert ((wide @ wide).dtype, narrow.exp().dtype) == (FLOAT, lower)


def test_training_with_a_scaler():
    on_cpu, x = torch.nn.Linear(4, 4), torch.randn(8, 4)
    on_npu = copy.deepcopy(on_cpu).npu()
    scaler, optimiser = torch.npu.amp.GradScaler(init_scale=256.0), torch.optim.SGD(on_npu.parameters(), 0.1)
    with torch.npu.amp.autocast():
        assert (torch.npu.is_autocast_enabled(), torch.npu.get_autocast_dtype()) == (True, HALF)
        loss = F.mse_loss(on_npu(x.npu()), x.npu())
    scaler.scale(loss).backward()
    scaler.step(optimiser)
    F.mse_loss(on_cpu(x), x).backward()
    torch.testing.assert_close(
        on_npu.weight.cpu(), on_cpu.weight - 0.1 * on_cpu.weight.grad, atol=1e-3, rtol=0
    )

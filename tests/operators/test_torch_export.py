"""torch.export with dynamic shapes. tests/torch_versions has operators that write, and another process."""

import io

import pytest
import torch
from torch.export import Dim


def under_autocast(ops, x):
    with torch.autocast("npu"):
        return ops.exp(x.half()), ops.sum(x.half(), [1])


class Model(torch.nn.Module):
    def forward(self, x, w, at):
        ops, rows = torch.ops.ascend_ops, x.shape[0]
        return (
            ops.add(x, w, alpha=rows),
            ops.add(x, 1 / rows),
            ops.add(x, torch.tensor(2.0)),
            ops.layer_norm(x, w.shape, w, None),
            ops.sum(x, 1, True, dtype=torch.half),
            ops.topk(x, 2),
            ops.embedding(x, at),
            ops.arange(1, rows, dtype=x.dtype, device=x.device),
            under_autocast(ops, x),
        )


def inputs(rows, width, count):
    return torch.randn(rows, width).npu(), torch.randn(width).npu(), torch.arange(count).npu()


@pytest.mark.usefixtures("ops")
def test_no_size_is_fixed():
    sizes = [dict.fromkeys(range(rank), Dim.DYNAMIC) for rank in (2, 1, 1)]
    file = io.BytesIO()
    torch.export.save(torch.export.export(Model(), inputs(6, 20, 4), dynamic_shapes=tuple(sizes)), file)
    file.seek(0)
    given = inputs(9, 33, 7)
    torch.testing.assert_close(torch.export.load(file).module()(*given), Model()(*given), rtol=0, atol=0)

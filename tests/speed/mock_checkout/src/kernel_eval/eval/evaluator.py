"""As much of the interface of cann-bench's evaluator as benchmarks/cann_bench_speed.py uses."""

from pathlib import Path
from types import SimpleNamespace

import torch
import yaml

GOLDEN = {"twice": lambda x: x + x, "centred": lambda x: x - x.mean(-1, keepdim=True)}


def _draw(shapes, dtypes, bounds, seed):
    torch.manual_seed(seed)
    return [
        torch.empty(s, dtype=getattr(torch, d)).uniform_(*bounds) for s, d in zip(shapes, dtypes, strict=True)
    ]


class Evaluator:
    def __init__(self, config):
        self.tasks = Path(config.tasks_root)
        self.data_generator = SimpleNamespace(generate_input_tensors_from_case=_draw)
        self.golden_loader = SimpleNamespace(get_input_function=lambda folder: None)
        self.case_loader = SimpleNamespace(scan_by_rel_path=self._cases)

    def _cases(self, folder):
        cases = yaml.safe_load((self.tasks / folder / "cases.yaml").read_text())["cases"]
        return [SimpleNamespace(case_num=raw["case_id"], task=Path(folder).name, **raw) for raw in cases]

    def evaluate_case(self, case, *, ai_op_func):
        (x,) = _draw(case.input_shape, case.dtype, case.value_range, case.case_num)
        is_right = torch.allclose(ai_op_func(x=x.npu(), **case.attrs).cpu(), GOLDEN[case.task](x), atol=1e-5)
        return SimpleNamespace(success=is_right, error_msg=None if is_right else "the values differ")

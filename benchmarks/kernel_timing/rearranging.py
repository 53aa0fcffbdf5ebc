"""The calls of the specs in benchmarks/rearrangements, timed in the process that has the device."""

import functools
import importlib
from collections.abc import Sequence

import torch

from kernel_timing.on_device import copy_timing
from opgen.speed import sampling
from opgen.speed.clocks import EventClock, ModelClock
from opgen.speed.workbench import PACKAGE, Workbench

_IMAGES, _MAPS, _MATRIX = (16, 16, 224, 224), (64, 64, 56, 56), (4096, 4096)
CALLS: dict[str, list[tuple[object, ...]]] = {
    "pad": [
        (_MAPS, [1, 1, 1, 1], "constant"),
        (_IMAGES, [1, 1, 1, 1], "replicate"),
        (_IMAGES, [3, 3, 3, 3], "reflect"),
        (_IMAGES, [2, 2, 2, 2], "circular"),
        (_MATRIX, [0, 61], "constant"),
        ((64, 160_000), [200, 200], "reflect"),
    ],
    "flip": [(_MATRIX, [0]), (_MATRIX, [1]), (_IMAGES, [2, 3])],
    "roll": [(_MATRIX, [1], [1]), ((32, 56, 56, 96), [-3, -3], [1, 2])],
    "tile": [((1024, 1024), [4, 4]), ((512, 512, 8), [4])],
    "repeat_interleave": [((4, 8, 1024, 128), 4, 1), ((2048, 4096), 2, -1)],
    "diagonal": [((256, 256, 1024), 0, 1)],
    "unfold": [((64, 65_536), -1, 400, 160), ((2048, 2048), -1, 3, 1)],
    "pixel_shuffle": [((16, 256, 64, 64), 2)],
    "pixel_unshuffle": [((16, 64, 128, 128), 2)],
    "permute": [(_MAPS, [0, 2, 3, 1]), ((8, 1024, 16, 128), [0, 2, 1, 3])],
    "sliced": [(_IMAGES, [0, 1, 1, 1], [1, 1, 1, 1]), (_MATRIX, [0, 0], [2, 1])],
}


def time_calls(bench: Workbench, ops: Sequence[str]) -> None:
    """The copy reads as many bytes as the input or the result has, whichever is smaller."""
    importlib.import_module(PACKAGE)
    clock = EventClock() if bench.toolkit else ModelClock(samples=True)

    @functools.cache
    def copy_time(read: int, written: int) -> float:
        return copy_timing(read, written, bench.soc.arch.ub_budget, clock).microseconds

    print(f"Microseconds, {clock.word}, and the ratio to a copy, on the {torch.npu.get_device_name()}\n")
    print("| operator | arguments | float32 | float16 |\n|---|---|--:|--:|")
    for op in ops:
        for shape, *values in CALLS[op]:
            cells = [op, ", ".join(["x".join(map(str, shape)), *map(str, values)])]
            for dtype in (torch.float32, torch.float16):
                x = sampling.repeated(torch.ones(sampling.pattern_length(shape, dtype), dtype=dtype), shape)
                function = getattr(getattr(torch.ops, PACKAGE), op)
                written = function(torch.empty(shape, dtype=dtype, device="meta"), *values).nbytes
                ours = clock.time(functools.partial(function, x, *values)).microseconds
                cells.append(f"{ours:.1f} ({ours / copy_time(min(x.nbytes, written), written):.2f})")
            print(f"| {' | '.join(cells)} |", flush=True)

"""Graph capture and replay, with torch_npu's interface."""

import itertools
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeAlias

import torch

# Only a name here: no graph reuses the memory of another, nor its own.
_Pool: TypeAlias = tuple[int, int]

_ERROR_MODES = ("global", "thread_local", "relaxed")
_pool_numbers = itertools.count(1)


def graph_pool_handle() -> _Pool:
    return 0, next(_pool_numbers)


def is_current_stream_capturing() -> bool:
    return bool(torch.ops.opgen_sim.is_capturing())


class NPUGraph:
    def __init__(self) -> None:
        self._number = 0
        self._is_captured = False

    def capture_begin(self, pool: _Pool | None = None, capture_error_mode: str = "global") -> None:
        if capture_error_mode not in _ERROR_MODES:
            raise RuntimeError(f"capture_error_mode is one of {_ERROR_MODES}, not '{capture_error_mode}'")
        if self._is_captured:
            raise RuntimeError("This NPUGraph already owns a captured graph. Make a new one, or reset() it.")
        self._number = torch.ops.opgen_sim.begin_capture(capture_error_mode == "relaxed")
        self._pool = pool or (self._number, 0)
        self._drop = weakref.finalize(self, torch.ops.opgen_sim.drop_graph, self._number)

    def capture_end(self) -> None:
        if not self._number or self._is_captured:
            raise RuntimeError("capture_end() is called before capture_begin()")
        number, self._number = self._number, 0
        torch.ops.opgen_sim.end_capture()
        self._number, self._is_captured = number, True

    def _require_capture(self, method: str) -> None:
        if not self._is_captured:
            raise RuntimeError(f"NPUGraph.{method}() is called without a preceding successful capture")

    def replay(self) -> None:
        self._require_capture("replay")
        torch.ops.opgen_sim.replay(self._number)

    def pool(self) -> _Pool:
        self._require_capture("pool")
        return self._pool

    def reset(self) -> None:
        if self._number:
            self._drop()
        self._number, self._is_captured = 0, False


@cache
def _default_capture_stream() -> torch.Stream:
    return torch.npu.Stream()


@contextmanager
def graph(
    npu_graph: NPUGraph,
    pool: _Pool | None = None,
    stream: torch.Stream | None = None,
    auto_dispatch_capture: bool = False,  # for the vendor's attention operators, which are not simulated
    capture_error_mode: str = "global",
) -> Iterator[None]:
    torch.npu.synchronize()
    with torch.npu.stream(stream or _default_capture_stream()):
        npu_graph.capture_begin(pool, capture_error_mode)
        try:
            yield
        except BaseException:
            npu_graph.reset()
            raise
        npu_graph.capture_end()

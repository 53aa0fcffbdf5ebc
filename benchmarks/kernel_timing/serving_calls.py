"""Calls of the operators that serving teams first write, by the name of the spec.

Each function takes whether the call is large. If not, it is as near to one token as the operator allows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import bfloat16, float32, int32, int64

VOCABULARY = 151_936


@dataclass(frozen=True)
class Data:
    """A tensor that is no index. `share` is the part of it that the operator must read, or write."""

    shape: Sequence[int]
    dtype: torch.dtype = bfloat16
    bounds: tuple[float, float] | None = None  # by default the values are normal
    share: float = 1
    is_read: bool = True
    is_written: bool = False

    @property
    def bytes(self) -> int:
        return round(math.prod(self.shape) * self.dtype.itemsize * self.share)


Call = tuple[str, Sequence[object]]  # its sizes in words, and its arguments
CALLS: dict[str, Callable[[bool], Call]] = {}


def _call(function: Callable[[bool], Call]) -> Callable[[bool], Call]:
    CALLS[function.__name__] = function
    return function


def _distinct(count: int, rows: int, dtype: torch.dtype = int64) -> torch.Tensor:
    return torch.randperm(rows)[:count].to(dtype)


@_call
def bgmv_shrink(large: bool) -> Call:
    t = 64 if large else 1
    weight = Data((64, 16, 4096), share=t / 64)
    return f"rank 16, 4,096 wide, {t} tokens", [Data((t, 4096)), weight, _distinct(t, 64)]


@_call
def bincount(large: bool) -> Call:
    rows = 64 if large else 1
    return f"{rows} x 2,048 tokens, vocabulary 151,936", [torch.randint(VOCABULARY, (rows, 2048)), VOCABULARY]


@_call
def chunk_cumsum(large: bool) -> Call:
    t = 4096 if large else 64
    return f"32 heads, {t:,} tokens", [Data((t, 32), float32)]


@_call
def conv1d_prefill(large: bool) -> Call:
    t = 4096 if large else 1
    return f"2,048 wide, {t:,} tokens", [Data((t, 2048)), Data((4, 2048))]


@_call
def conv1d_update(large: bool) -> Call:
    t = 256 if large else 1
    state = Data((512, 3, 4096), share=t / 512, is_written=True)
    return f"4,096 wide, batch {t}", [Data((t, 4096)), state, Data((4, 4096)), _distinct(t, 512, int32)]


@_call
def cross_entropy(large: bool) -> Call:
    t = 256 if large else 1
    return f"{t} x 32,000", [Data((t, 32_000)), torch.randint(32_000, (t,))]


@_call
def dequant_swiglu_quant(large: bool) -> Call:
    t = 4096 if large else 1
    counts = torch.bincount(torch.randint(8, (t,)), minlength=8)
    weight_scale = Data((8, 8192), float32, (1e-3, 1e-2), share=min(t, 8) / 8)
    arguments = [Data((t, 8192), int32, (-1000, 1000)), weight_scale, Data((t,), float32, (0.1, 1)), counts]
    return f"8 experts, 2 x 4,096 wide, {t:,} tokens", arguments


@_call
def gated_norm(large: bool) -> Call:
    t = 4096 if large else 1
    return f"16 heads of 128, {t:,} tokens", [Data((t, 16, 128)), Data((t, 16, 128)), Data((128,))]


@_call
def gdn_gating(large: bool) -> Call:
    t = 4096 if large else 1
    return f"32 heads, {t:,} tokens", [Data((32,), float32), Data((t, 32)), Data((t, 32)), Data((32,))]


@_call
def group_norm(large: bool) -> Call:
    n = 8 if large else 1
    return f"{n} x 512 x 1,024, 32 groups", [Data((n, 512, 1024)), Data((512,)), Data((512,)), 32]


@_call
def hc_post(large: bool) -> Call:
    t = 512 if large else 1
    arguments = [Data((t, 4096)), Data((t, 4, 4096)), Data((t, 4), float32), Data((t, 4, 4), float32)]
    return f"4 streams of 4,096, {t} tokens", arguments


@_call
def min_p(large: bool) -> Call:
    t = 64 if large else 1
    settings = [Data((t,), float32, (0.5, 1.5)), Data((t,), float32, (0.01, 0.2))]
    return f"vocabulary 151,936, batch {t}", [Data((t, VOCABULARY), float32), *settings]


@_call
def moe_combine(large: bool) -> Call:
    t = 1024 if large else 1
    places = _distinct(8 * t, 8 * t, int32).view(t, 8)
    return f"8 rows of 7,168, {t:,} tokens", [Data((8 * t, 7168)), places, Data((t, 8))]


@_call
def moe_topk(large: bool) -> Call:
    t = 4096 if large else 1
    return f"8 of 256 experts, {t:,} tokens; sorts", [Data((t, 256), float32), Data((256,), float32)]


@_call
def mrope(large: bool) -> Call:
    t = 4096 if large else 1
    positions, cache = torch.randint(32_768, (3, t)), Data((32_768, 128), share=t / 32_768)
    return f"16 heads of 128, {t:,} tokens", [Data((t, 16, 128)), positions, cache, [16, 24, 24]]


@_call
def partial_rope(large: bool) -> Call:
    t = 1024 if large else 1
    x = Data((t, 16, 512), share=64 / 512, is_written=True)
    return f"16 heads, 64 of 512 rotated, {t:,} tokens", [x, Data((t, 1, 64)), Data((t, 1, 64)), 448]


@_call
def penalties(large: bool) -> Call:
    t = 64 if large else 1
    shape = (t, VOCABULARY)
    rows = [
        Data(shape, float32, is_written=True),
        Data(shape, torch.bool, (0, 1)),
        Data(shape, int32, (0, 3)),
    ]
    return f"vocabulary 151,936, batch {t}", [*rows, *3 * [Data((t,), float32, (1, 1.5))]]


@_call
def qkv_norm_rope(large: bool) -> Call:
    t = 4096 if large else 1
    cache, positions = Data((32_768, 128), share=t / 32_768), _distinct(t, 32_768)
    arguments = [Data((t, 20 * 128)), Data((128,)), Data((128,)), cache, positions, 16, 2]
    return f"16 and 2 heads of 128, {t:,} tokens", arguments


@_call
def reject_greedy(large: bool) -> Call:
    t = 64 if large else 1
    return f"{t} x 4", [torch.randint(3, (t, 4)), torch.randint(3, (t, 4))]


@_call
def reshape_and_cache(large: bool) -> Call:
    t = 4096 if large else 1
    cache = Data((32_768, 2, 128), share=t / 32_768, is_read=False, is_written=True)
    arguments = [Data((t, 2, 128)), Data((t, 2, 128)), cache, cache, _distinct(t, 32_768, int32)]
    return f"{t:,} tokens into 32,768 slots of 256, at random", arguments


@_call
def slot_mapping(large: bool) -> Call:
    t = 4096 if large else 1
    table = Data((64, 256), int32, (0, 16_383), share=t / (64 * 256))
    return f"{t:,} tokens", [table, torch.randint(64, (t,)), torch.randint(256 * 128, (t,)), 128]


@_call
def swiglu_quant(large: bool) -> Call:
    t = 4096 if large else 1
    return f"2 x 4,096 wide, {t:,} tokens", [Data((t, 8192))]


@_call
def top_p(large: bool) -> Call:
    t = 64 if large else 1
    return f"vocabulary 151,936, batch {t}; sorts", [
        Data((t, VOCABULARY), float32),
        Data((t,), float32, (0.8, 0.95)),
    ]

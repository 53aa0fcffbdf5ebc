"""Calls as a serving engine makes them, timed in the process that has the device."""

import functools
import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch

from kernel_timing.on_device import copy_timing
from opgen.speed.clocks import EventClock, ModelClock
from opgen.speed.workbench import PACKAGE, Workbench


class Call(NamedTuple):
    sizes: str
    arguments: tuple[object, ...]
    read: int  # the ideal bytes
    written: int


def _floats(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype)


def reshape_and_cache() -> Iterator[Call]:
    for tokens, heads, in_order in ((1, 8, False), (4096, 8, False), (4096, 2, False), (4096, 2, True)):
        key, cache = _floats(tokens, heads, 128), torch.zeros(256, 128, heads, 128, dtype=torch.bfloat16)
        slots = torch.randperm(256 * 128)[:tokens]
        if in_order:  # as in a prefill, whose tokens fill one block after another
            slots = (torch.randperm(256)[:, None] * 128 + torch.arange(128)).flatten()[:tokens]
        sizes = f"{tokens} tokens, {heads} heads of 128, {'whole blocks' if in_order else 'random slots'}"
        yield Call(sizes, (key, key, cache, cache, slots.int()), 2 * key.nbytes, 2 * key.nbytes)


def moe_combine() -> Iterator[Call]:
    for tokens, width in ((1, 7168), (1024, 7168), (2048, 2048)):
        rows, index = _floats(tokens * 8, width), torch.randperm(tokens * 8).view(tokens, 8).int()
        yield Call(
            f"{tokens} tokens, 8 rows of {width}",
            (rows, index, _floats(tokens, 8)),
            rows.nbytes,
            rows.nbytes // 8,
        )


def embedding() -> Iterator[Call]:
    for width in (4096, 1024, 128):
        table, index = _floats(8192, width), torch.randperm(8192)[:4096]
        yield Call(f"4096 rows of {width}", (table, index), table.nbytes // 2, table.nbytes // 2)


def gather() -> Iterator[Call]:
    for rows, length, picks in ((4096, 256, 8), (1024, 1024, 1024)):
        x, index = _floats(rows, length, dtype=torch.float32), torch.randint(length, (rows, picks))
        yield Call(
            f"{picks} of {length}, {rows} rows", (x, 1, index), x.nbytes + index.nbytes, index.nbytes // 2
        )


def index_add() -> Iterator[Call]:
    x, source = _floats(1024, 4096), _floats(4096, 4096)
    arguments = x, 0, torch.randint(1024, (4096,)), source
    yield Call("4096 rows of 4096 onto 1024", arguments, x.nbytes + source.nbytes, x.nbytes)


def scatter_add() -> Iterator[Call]:
    x, index = _floats(64, 151_936, dtype=torch.float32), torch.randint(151_936, (64, 2048))
    arguments = x, 1, index, torch.ones(64, 2048)
    yield Call("2048 onto 151,936, 64 rows", arguments, x.nbytes + index.nbytes * 3 // 2, x.nbytes)


def searchsorted() -> Iterator[Call]:
    sequence, values = torch.randn(151_936).sort().values, torch.randn(4096)
    yield Call(
        "4096 values in 151,936", (sequence, values), sequence.nbytes + values.nbytes, 2 * values.nbytes
    )


CALLS: dict[str, Callable[[], Iterator[Call]]] = {
    each.__name__: each
    for each in (reshape_and_cache, moe_combine, embedding, gather, index_add, scatter_add, searchsorted)
}


def time_calls(bench: Workbench, ops: Sequence[str]) -> None:
    importlib.import_module(PACKAGE)
    clock = EventClock() if bench.toolkit else ModelClock(samples=True)
    print(f"Microseconds, {clock.word}, on the {torch.npu.get_device_name()}\n")
    print("| operator | sizes | launches | time | a copy | ratio |\n|---|---|--:|--:|--:|--:|")
    for op in ops:
        torch.manual_seed(0)
        for call in CALLS[op]():
            arguments = [each.npu() if torch.is_tensor(each) else each for each in call.arguments]
            ours = clock.time(functools.partial(getattr(getattr(torch.ops, PACKAGE), op), *arguments))
            copy = copy_timing(call.read, call.written, bench.soc.arch.ub_budget, clock).microseconds
            cells = (
                op,
                call.sizes,
                len(ours.launches),
                f"{ours.microseconds:.1f}",
                f"{copy:.1f}",
                f"{ours.microseconds / copy:.2f}",
            )
            print(f"| {' | '.join(map(str, cells))} |", *ours.fallback_ops, flush=True)

"""The two ways to time a call: the simulator's model, and a device's events."""

import json
import os
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import torch

from opgen.errors import OpgenError
from opgen.speed.sampling import LEVELS, computing

Launch = dict[str, Any]  # a record of the simulator's profile


@dataclass(frozen=True)
class Timing:
    microseconds: float
    launches: Sequence[Launch] = ()  # only the model knows them
    fallback_ops: Sequence[str] = ()  # which the model does not time
    computed: str = "all"  # or less of the call, as sampling.LEVELS names it


class Clock(Protocol):
    @property
    def word(self) -> str:
        """What its times may be called."""

    def time(self, call: Callable[[], object]) -> Timing: ...


def modelled(launches: Sequence[Launch], fallback_ops: Sequence[str] = ()) -> Timing:
    if untimed := [launch["kernel"] for launch in launches if launch["modelled_us"] is None]:
        raise OpgenError(f"{untimed[0]} runs too many instructions to be timed")
    return Timing(round(sum(launch["modelled_us"] for launch in launches), 3), launches, fallback_ops)


def _records_of(call: Callable[[], object], level: str) -> list[Launch]:
    torch.npu.synchronize()
    with Path(os.environ["OPGEN_SIM_PROFILE"]).open("rb") as profile:
        profile.seek(0, os.SEEK_END)
        with computing(level):
            call()
        return [json.loads(line.decode(errors="replace")) for line in profile]


@dataclass(frozen=True)
class ModelClock:
    """If it samples, it computes no more of a call than its time needs, and the results are undefined."""

    samples: bool = False
    word: str = "modelled"

    def time(self, call: Callable[[], object]) -> Timing:
        for level in LEVELS if self.samples else LEVELS[-1:]:
            records = _records_of(call, level)
            if not any("needs_values" in record for record in records):
                break
        fallback_ops = [record["fallback_op"] for record in records if "fallback_op" in record]
        launches = [record for record in records if "fallback_op" not in record]
        return replace(modelled(launches, fallback_ops), computed=level)


class EventClock:
    """The median time between two events.

    Before each call the device reads more than its L2 holds. So the call starts cold, as in the model, and
    the host has queued it by the time that the device is free: the time is the kernel's, not the host's.
    """

    def __init__(self) -> None:
        is_stand_in = "OPGEN_SIM_DEVICE" in os.environ
        self.word = "stand-in" if is_stand_in else "measured"
        self.warm_ups, self.rounds, flushed_bytes = (1, 3, 1 << 10) if is_stand_in else (5, 25, 512 << 20)
        self.flushed = torch.zeros(flushed_bytes // 4, device="npu")

    def time(self, call: Callable[[], object]) -> Timing:
        for _ in range(self.warm_ups):
            call()
        pairs = [[torch.npu.Event(enable_timing=True) for _ in range(2)] for _ in range(self.rounds)]
        for start, end in pairs:
            self.flushed.sum()
            start.record()
            call()
            end.record()
        torch.npu.synchronize()
        return Timing(1000 * statistics.median(start.elapsed_time(end) for start, end in pairs))

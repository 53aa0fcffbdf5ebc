"""One call on the simulator, told as plain data: what `opgen explain --json` prints."""

import functools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from opgen.errors import UsageError
from opgen.speed.causes import launch_causes
from opgen.speed.clocks import Launch, ModelClock
from opgen.speed.completion import Completer
from opgen.speed.request import CallRequest
from opgen.speed.sample import Sample
from opgen.speed.step_samples import complete_steps
from opgen.speed.ub_map import Record, ub_parts
from opgen.speed.values import check_room, in_domain, is_large, make_call
from opgen.speed.workbench import Workbench
from opgen.verify.flat_specs import list_of

_KEY_IN_LAUNCH = re.compile(r"<\s*(\w+)")
_KEY_IN_HEADER = re.compile(r"\b(k\w+) = (\d+);")
_TARGET_OF_CALL = re.compile(r"\(\s*([A-Za-z_][\w.]*)\s*[,+\[]")
_OWN_WORKSPACE = "workspace"


@functools.cache
def _lines(path: str) -> list[str]:
    return Path(path).read_text("utf-8", "replace").split("\n") if Path(path).is_file() else []


def _place(record: Record) -> str:
    return f"{Path(record['file']).name}:{record['line']}" if record["file"] else ""


def _code(record: Record) -> str:
    return "".join(_lines(record["file"])[record["line"] - 1 : record["line"]]).strip()


def _target(written: Record) -> tuple[str, str]:
    """A shared helper's names for its parameters say nothing, so there the instruction stands for it."""
    is_own = "_common" not in Path(written["file"]).parts
    found = _TARGET_OF_CALL.search(_code(written)) if is_own else None
    return found[1] if found else f"from {written['name']}", _place(written)


def _core_split(cores: Sequence[Record]) -> list[Record]:
    alike = defaultdict(list)
    for core in cores:
        alike[core["blocks"], core["gm_read_bytes"], core["gm_write_bytes"]].append(core)
    return [
        {
            "cores": [core["core"] for core in group],
            "blocks": blocks,
            "read_bytes": read,
            "written_bytes": written,
            "end_us": max(core["end_us"] for core in group),
        }
        for (blocks, read, written), group in alike.items()
    ]


def _roofline(memory_us: float, vector_us: float, least_us: float, modelled_us: float) -> Record:
    return {
        "memory_us": round(memory_us, 3),
        "vector_us": round(vector_us, 3),
        "least_us": round(least_us, 3),
        "distance": round(modelled_us / least_us, 3) if least_us else None,
    }


@dataclass(frozen=True)
class _Reader:
    bench: Workbench
    op: str
    kernel: str  # the operator, or its backward
    tensors: Sequence[tuple[str, torch.Tensor]]

    def _tensor(self, address: int) -> tuple[str, int | None]:
        """Its name, and the bytes in an element."""
        for name, tensor in self.tensors:
            storage = tensor.untyped_storage()
            if storage.data_ptr() <= address < storage.data_ptr() + storage.nbytes():
                return name, tensor.element_size()
        return _OWN_WORKSPACE, None

    def _tiling_key(self, callee: str) -> Record | None:
        header = self.bench.tree / "csrc" / self.op / self.bench.soc.arch.name / f"{self.kernel}_tiling_key.h"
        keys = dict(_KEY_IN_HEADER.findall("\n".join(_lines(str(header)))))
        found = _KEY_IN_LAUNCH.search(callee)
        return {"name": found[1], "value": int(keys[found[1]])} if found and found[1] in keys else None

    def _copies(self, copies: Sequence[Record]) -> list[Record]:
        by_tensor = defaultdict(list)
        for copy in copies:
            by_tensor[*self._tensor(copy["gm_address"]), copy["pipe"]].append(copy)
        return [
            {
                "tensor": name,
                "direction": "in" if pipe == "mte2" else "out",
                "copies": sum(copy["calls"] for copy in group),
                "bytes": sum(copy["bytes"] for copy in group),
                "largest_bytes": (largest := max(copy["ub_bytes"] for copy in group)),
                "largest_elements": largest // size if size else None,
                "bypasses_l2": any(copy["bypasses_l2"] for copy in group),
            }
            for (name, size, pipe), group in by_tensor.items()
        ]

    def launch(self, launch: Launch) -> Record:
        detail, roofs = launch["detail"], launch["roofline"]
        parts = ub_parts(detail, lambda address: self._tensor(address)[0], _target)

        def placed(record: Record) -> Record:
            rest = {key: value for key, value in record.items() if key not in ("file", "line")}
            return {**rest, "source": _place(record)}

        kept = "modelled_us launch_us bound busy_us argument_bytes gm_read_bytes gm_write_bytes l2".split()
        return {
            "kernel": launch["kernel"],
            "task": launch["task"],
            "tiling_key": self._tiling_key(launch["callee"]),
            **{key: launch[key] for key in (*kept, "clock_mhz", "bank_conflict_cycles", "cores")},
            "roofline": _roofline(
                roofs["memory_us"], roofs["vector_us"], max(roofs.values()), launch["modelled_us"]
            ),
            "core_split": _core_split(detail["cores"]),
            "copies": self._copies(detail["copies"]),
            "ub": {
                "bytes": launch["ub_bytes"],
                "budget": self.bench.soc.arch.ub_budget,
                "parts": [asdict(part) for part in parts],
            },
            "instructions": [{**placed(each), "code": _code(each)} for each in detail["instructions"]],
            "timeline": [placed(event) for event in detail["timeline"]],
            "timeline_truncated": detail["timeline_truncated"],
        }


def _values(sample: Sample) -> Mapping[str, Any]:
    def described(name: str) -> Any:
        if name in sample.ranges:
            return list(sample.ranges[name])
        if name in sample.tables:
            return f"rows of {sample.tables[name]}"
        return "normal" if sample.dtypes[name].is_floating_point else "uniform"

    return {list_of(name): described(name) for name in sample.shapes}


def explain_call(bench: Workbench, op: str, request: CallRequest, computes: bool = False) -> Record:
    """In the process that has the device, with the profile's details switched on."""
    planned = bench.plan([op])[0]
    kernels, is_in_steps = planned.kernels, bool(planned.operator.composite)
    sample = in_domain(
        complete_steps(planned.whole_kernel, request)
        if is_in_steps
        else Completer(kernels[0]).complete(request)
    )
    kernel = kernels[-1 if request.backward else 0]
    if computes:
        check_room(sample)
    tensors, call = make_call(sample)
    results: dict[str, torch.Tensor] = {}
    timing = ModelClock(samples=is_large(sample) and not computes).time(lambda: results.update(call()))
    if not timing.launches:
        raise UsageError(f"{sample} launches no kernel, so there is nothing to explain")
    reader = _Reader(bench, op, kernel.operator.name, [*tensors.items(), *results.items()])
    launches = [reader.launch(launch) for launch in timing.launches]
    for launch, causes in zip(launches, launch_causes(kernels, launches), strict=True):
        launch["causes"] = causes
    memory_us, vector_us, least_us = (
        sum(each["roofline"][key] for each in launches) for key in ("memory_us", "vector_us", "least_us")
    )
    return {
        "op": op,
        "call": str(sample),
        "values": _values(sample),
        "computed": timing.computed,
        "soc": bench.soc.model,
        "vector_cores": bench.soc.vector_cores,
        "style": kernel.style.name,
        "modelled_us": timing.microseconds,
        "bound": max(launches, key=lambda launch: launch["modelled_us"])["bound"],
        "roofline": _roofline(memory_us, vector_us, least_us, timing.microseconds),
        "moved_bytes": sum(each["gm_read_bytes"] + each["gm_write_bytes"] for each in launches),
        "ideal_bytes": sum(sample.ideal_bytes()),
        "fallback_ops": list(timing.fallback_ops),
        "launches": launches,
    }

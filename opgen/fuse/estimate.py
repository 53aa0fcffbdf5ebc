"""The time of a call, by a closed form of the timing model. It needs no build, and serves to rank."""

import functools
import re
from dataclasses import dataclass

from opgen.chips import Soc
from opgen.memory.row_work import row_work
from opgen.resources import TEMPLATES
from opgen.schedule.joints import joint_stages
from opgen.schedule.model import Kernel, StagedKernel
from opgen.schedule.workload import Work, workload

_LANES = 64
_LAUNCH_US = {2201: 1.46, 3510: 1.26}  # to the first block, and its start. The host code has no use for them.
_KIB_OF_CODE = {False: 1, True: 6}  # but for the instructions, without stages and with


@dataclass(frozen=True)
class Demand:
    launches: int
    is_staged: bool
    instructions: float
    cycles: float  # of one vector unit
    bytes_in: float
    bytes_out: float


@functools.cache
def _costs(soc: Soc) -> dict[str, float]:
    """Those by which the generated host code chooses cores and tiles."""
    header = (TEMPLATES / "package/csrc/_common/tiling/costs.h").read_text(encoding="utf-8")
    names = re.findall(r"float (\w+);", header.partition("struct Costs {")[2].partition("};")[0])
    values = header.partition(f"kCosts{soc.arch.number}{{")[2].partition("}")[0].split(",")
    return {name: float(value.strip().removesuffix("f")) for name, value in zip(names, values, strict=False)}


def launches_of(kernel: Kernel, has_plain_rows: bool = False) -> int:
    """Stages share a launch only if their tensors are contiguous, and none but a weight is broadcast."""
    if not isinstance(kernel, StagedKernel):
        return len({result.tensors for result in kernel.operator.branches[0].results})
    stages = next(iter(kernel.schedules.values()))[0].stages
    return len(stages) - sum(len(joint) - 1 for joint in joint_stages(kernel) if has_plain_rows)


def work_of(kernel: Kernel) -> Work:
    """Of an operator with one step, for 64 of its elements."""
    if not isinstance(kernel, StagedKernel):
        return workload((kernel.specialisations or kernel.instances)[0].routine)[()]
    stages = next(iter(kernel.schedules.values()))[0].stages
    works = [row_work(kernel.stages[stage][0].whole) for stage in stages if stage in kernel.stages]
    return Work(sum(each.starts for each in works), sum(each.cycles for each in works))


def cycles_for(work: Work, elements: int) -> float:
    return work.cycles * elements / _LANES


def _launch_time(demand: Demand, costs: dict[str, float], cores: int) -> float:
    kib = _KIB_OF_CODE[demand.is_staged] + 0.06 * demand.instructions
    start = cores * costs["startCore"] + kib * (costs["fetchKib"] + (cores - 1) * costs["shareKib"])
    moving = max(
        demand.bytes_in * costs["gmByte"] + demand.bytes_out * costs["gmStoreByte"],
        demand.bytes_in * costs["coreByte"] / cores,
        demand.bytes_out * costs["storeByte"] / cores,
    )
    computing = demand.instructions * costs["startInstruction"] + demand.cycles * costs["cycle"] / cores
    return start + costs["loadLatency"] + max(moving, computing) + costs["storeLatency"]


def microseconds(demand: Demand, soc: Soc) -> float:
    """Its launches are taken to be alike, each on the number of cores that is quickest."""
    count = demand.launches
    amounts = (
        each / count for each in (demand.instructions, demand.cycles, demand.bytes_in, demand.bytes_out)
    )
    share = Demand(1, demand.is_staged, *amounts)
    quickest = min(_launch_time(share, _costs(soc), cores) for cores in range(1, soc.vector_cores + 1))
    return count * (_LAUNCH_US[soc.arch.number] + quickest)

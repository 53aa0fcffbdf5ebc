"""The time of a call, by a closed form of the timing model. It needs no build, and serves to rank."""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from torch import fx

from opgen.chips import Soc
from opgen.fuse.regions import Region
from opgen.memory.row_work import row_work
from opgen.resources import TEMPLATES
from opgen.runtime.bare_names import tensors_in
from opgen.runtime.graph_terms import value_of
from opgen.schedule.joints import joint_stages
from opgen.schedule.model import Kernel, StagedKernel
from opgen.schedule.workload import Work, workload

_LANES = 64
_FLOAT_BYTES = 4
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


@dataclass(frozen=True)
class Cost:
    launches: int = 0
    microseconds: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.launches + other.launches, self.microseconds + other.microseconds)


def _bytes(nodes: Iterable[fx.Node]) -> int:
    """A broadcast dimension counts once."""
    total = 0
    for value in tensors_in([value_of(node) for node in nodes]):
        sizes = (size for size, stride in zip(value.shape, value.stride(), strict=True) if stride)
        total += functools.reduce(int.__mul__, sizes, value.element_size())
    return total


def most_elements(nodes: Iterable[fx.Node]) -> int:
    return max(int(each.numel()) for each in tensors_in([value_of(node) for node in nodes]))


def has_plain_rows(region: Region) -> bool:
    """Stages share a launch only if their tensors are contiguous, and none but a weight is broadcast."""
    shapes = {value_of(node).shape for node in region.outputs}
    inputs = tensors_in([value_of(node) for node in region.inputs])
    return all(each.is_contiguous() and (each.dim() < 2 or each.shape in shapes) for each in inputs)


@functools.cache
def _constants(soc: Soc) -> dict[str, float]:
    """Those by which the generated host code chooses cores and tiles."""
    header = (TEMPLATES / "package/csrc/_common/tiling/costs.h").read_text(encoding="utf-8")
    names = re.findall(r"float (\w+);", header.partition("struct Costs {")[2].partition("};")[0])
    values = header.partition(f"kCosts{soc.arch.number}{{")[2].partition("}")[0].split(",")
    return {name: float(value.strip().removesuffix("f")) for name, value in zip(names, values, strict=False)}


def launches_of(kernel: Kernel, is_plain: bool = False) -> int:
    if not isinstance(kernel, StagedKernel):
        return len({result.tensors for result in kernel.operator.branches[0].results})
    stages = next(iter(kernel.schedules.values()))[0].stages
    return len(stages) - sum(len(joint) - 1 for joint in joint_stages(kernel) if is_plain)


def _work_of(kernel: Kernel) -> Work:
    """Of an operator with one step, for 64 of its elements."""
    if not isinstance(kernel, StagedKernel):
        return workload((kernel.specialisations or kernel.instances)[0].routine)[()]
    stages = next(iter(kernel.schedules.values()))[0].stages
    works = [row_work(kernel.stages[stage][0].whole) for stage in stages if stage in kernel.stages]
    return Work(sum(each.starts for each in works), sum(each.cycles for each in works))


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


def _microseconds(demand: Demand, soc: Soc) -> float:
    """Its launches are taken to be alike, each on the number of cores that is quickest."""
    count = demand.launches
    amounts = (
        each / count for each in (demand.instructions, demand.cycles, demand.bytes_in, demand.bytes_out)
    )
    share = Demand(1, demand.is_staged, *amounts)
    quickest = min(_launch_time(share, _constants(soc), cores) for cores in range(1, soc.vector_cores + 1))
    return count * (_LAUNCH_US[soc.arch.number] + quickest)


def _demand_of(node: fx.Node, kernel: Kernel) -> Demand:
    work, inputs = _work_of(kernel), node.all_input_nodes
    cycles = work.cycles * most_elements([node, *inputs]) / _LANES
    is_staged = kernel.operator.is_staged
    return Demand(launches_of(kernel), is_staged, work.instructions, cycles, _bytes(inputs), _bytes([node]))


def costs(region: Region, kernel: Kernel, steps: Mapping[fx.Node, Kernel], soc: Soc) -> tuple[Cost, Cost]:
    """With an operator for each step, and with this one for all."""
    apart = [_demand_of(node, steps[node]) for node in region.nodes if node in steps]
    launches = launches_of(kernel, has_plain_rows(region))
    passed_on = max(launches - len(region.outputs), 0) * most_elements(region.nodes) * _FLOAT_BYTES
    fused = Demand(
        launches,
        kernel.operator.is_staged,
        sum(each.instructions for each in apart),
        sum(each.cycles for each in apart),
        _bytes(region.inputs) + passed_on,
        _bytes(region.outputs) + passed_on,
    )
    times = (Cost(each.launches, _microseconds(each, soc)) for each in apart)
    return sum(times, Cost()), Cost(launches, _microseconds(fused, soc))

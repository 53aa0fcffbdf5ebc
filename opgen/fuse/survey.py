"""The operators that a model's regions make, each with its places and the time that it saves."""

import functools
import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from torch import fx

from opgen.chips import Soc
from opgen.emit.formulas import formula_of
from opgen.emit.tree import PlannedOperator
from opgen.errors import UsageError
from opgen.frontend.analyse import analyse
from opgen.fuse.estimate import Demand, cycles_for, launches_of, microseconds, work_of
from opgen.fuse.formulas import Speller
from opgen.fuse.naming import OperatorNamer, argument_names
from opgen.fuse.regions import Kind, Region, RegionFinder, is_weight
from opgen.fuse.shapes import with_leading_dimensions
from opgen.importers.frames import Untraceable
from opgen.project.scaffold import NewOperator, loaded, spec_text
from opgen.runtime.bare_names import tensors_in
from opgen.runtime.fusing import source_of
from opgen.runtime.graph_terms import value_of
from opgen.runtime.matching import Match, Matcher
from opgen.runtime.patterns import Overload, Pattern, patterns_of
from opgen.runtime.terms import Term
from opgen.schedule.model import Kernel
from opgen.schedule.planner import plan_kernel
from opgen.spec.model import Spec
from opgen.verify.geometry import Geometry, NoValidCall

_FLOAT_BYTES = 4


@dataclass(frozen=True)
class Cost:
    launches: int = 0
    microseconds: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.launches + other.launches, self.microseconds + other.microseconds)


@dataclass
class Candidate:
    kernel: Kernel
    patterns: list[Pattern]
    is_new: bool  # or else the project has it
    keeps_casts: bool = False
    places: list[tuple[Region, Match]] = field(default_factory=list)


@dataclass(frozen=True)
class Finding:
    spec: Spec
    new: NewOperator | None
    sources: list[str]
    places: int
    apart: Cost  # of all its places, with one generated operator for each step
    fused: Cost

    @property
    def saved_microseconds(self) -> float:
        return self.apart.microseconds - self.fused.microseconds


def _bytes(nodes: Iterable[fx.Node]) -> int:
    """A broadcast dimension counts once."""
    total = 0
    for value in tensors_in([value_of(node) for node in nodes]):
        sizes = (size for size, stride in zip(value.shape, value.stride(), strict=True) if stride)
        total += functools.reduce(int.__mul__, sizes, value.element_size())
    return total


def _most_elements(nodes: Iterable[fx.Node]) -> int:
    return max(int(each.numel()) for each in tensors_in([value_of(node) for node in nodes]))


def _has_plain_rows(region: Region) -> bool:
    shapes = {value_of(node).shape for node in region.outputs}
    inputs = tensors_in([value_of(node) for node in region.inputs])
    return all(each.is_contiguous() and (each.dim() < 2 or each.shape in shapes) for each in inputs)


def _has_floats(region: Region) -> bool:
    return any(each.is_floating_point() for each in tensors_in([*map(value_of, region.nodes)]))


def _patterns(spec: Spec) -> list[Pattern]:
    formula = formula_of(spec)
    return patterns_of(Overload(formula, formula.parsed_schema))


def _arguments(region: Region) -> list[fx.Node]:
    return sorted(region.inputs, key=lambda node: (is_weight(node), -_most_elements([node])))


def _for_any_rank(new: NewOperator, region: Region) -> NewOperator:
    return with_leading_dimensions(new, dict(zip(new.shapes, map(value_of, _arguments(region)), strict=True)))


def _can_be_tested(kernel: Kernel) -> bool:
    try:
        Geometry(kernel)
    except NoValidCall:
        return False
    return True


class Survey:
    """Of one graph. `candidates` are shared with the model's other graphs."""

    def __init__(self, module: fx.GraphModule, soc: Soc, candidates: list[Candidate]) -> None:
        self.soc, self.candidates = soc, candidates
        devices = [each.device.type for node in module.graph.nodes for each in tensors_in(value_of(node))]
        self.matcher = Matcher(module.graph, max(devices, key=devices.count, default="cpu"))
        self._planned: dict[str, Kernel | None] = {}
        self._drafted: dict[str, Candidate | None] = {}
        self._steps: dict[fx.Node, Kernel] = {}
        self.finder = RegionFinder(self.matcher.graph, self._can_fuse)
        self.kinds = self.finder.kinds

    def _kernel(self, new: NewOperator) -> Kernel | None:
        try:
            if (text := spec_text(new)) not in self._planned:
                self._planned[text] = None
                self._planned[text] = plan_kernel(analyse(loaded(new.name, text)), self.soc.arch)
        except UsageError:
            return None
        return self._planned[text]

    def _draft(self, region: Region, kinds: dict[fx.Node, Kind], keeps_casts: bool) -> NewOperator | None:
        names = {node: f"tensor{at}" for at, node in enumerate(_arguments(region))}
        if not region.outputs or not all(len(tensors_in(value_of(node))) == 1 for node in names):
            return None
        try:
            return Speller(region, kinds, names, keeps_casts).operator("draft")
        except Untraceable:
            return None

    def _can_fuse(self, node: fx.Node, kind: Kind) -> bool:
        """Whether opgen can make an operator of this step alone, which is also the baseline."""
        if kind in (Kind.IDLE, Kind.VIEW):
            return True
        items = [user for user in node.users if isinstance(value_of(node), tuple | list)]
        kinds = {node: kind, **dict.fromkeys(items, Kind.VIEW)}
        new = self._draft(Region((node, *items)), kinds, keeps_casts=True)
        if kernel := new and self._kernel(replace(new, test_shapes=(), is_differentiable=False)):
            self._steps[node] = kernel
        return node in self._steps

    def _work(self, node: fx.Node) -> Term | None:
        """The step that it gives, or gives a view of."""
        term = self.matcher.graph.term.get(node)
        return term.viewed if isinstance(term, Term) else None

    def _match(self, candidate: Candidate, region: Region) -> Match | None:
        """One that replaces all of the region's work, and no other."""
        steps = {node for node in region.nodes if node in self._steps}
        cores = dict.fromkeys(self.matcher.graph.term[node].core for node in region.outputs)
        for pattern in candidate.patterns:
            for core in cores:
                for match in self.matcher.matches_at(pattern, core):
                    others = {self._work(node) for node in match.cut.nodes if node not in region.nodes}
                    if steps.issubset(match.cut.nodes) and others <= {
                        None,
                        *map(self._work, [*region.inputs, *region.nodes]),
                    }:
                        return match
        return None

    def _new_candidate(self, region: Region, keeps_casts: bool) -> Candidate | None:
        if not (new := self._draft(region, self.kinds, keeps_casts)):
            return None
        if (key := spec_text(replace(new, test_shapes=()))) not in self._drafted:
            kernel = self._kernel(new) and self._kernel(_for_any_rank(new, region))
            patterns = _patterns(kernel.operator.spec) if kernel else []
            is_sound = kernel and patterns and _can_be_tested(kernel)
            self._drafted[key] = (
                Candidate(kernel, patterns, True, keeps_casts) if kernel and is_sound else None
            )
        return self._drafted[key]

    def _served(self, region: Region) -> tuple[Candidate, Match] | None:
        """By an operator that is known already, or else by a new one. The backend's own matcher decides."""
        new = (self._new_candidate(region, keeps_casts) for keeps_casts in (False, True))
        for candidate in itertools.chain(self.candidates, filter(None, new)):
            if match := self._match(candidate, region):
                return candidate, match
        return None

    def _add(self, region: Region, served: tuple[Candidate, Match]) -> None:
        candidate, match = served
        if all(candidate is not each for each in self.candidates):
            self.candidates.append(candidate)
        candidate.places.append((region, match))

    def _place(self, region: Region) -> None:
        """A region that makes no operator is tried in halves."""
        if sum(node in self._steps for node in region.nodes) < 2:
            return
        if served := self._served(region):
            self._add(region, served)
            return
        middle = len(region.nodes) // 2
        for half in (region.nodes[:middle], region.nodes[middle:]):
            for part in self.finder.trimmed(half):
                self._place(part)

    def run(self) -> None:
        regions = self.finder.regions()
        for siblings in self.finder.siblings(regions):
            if not all(each in regions for each in siblings):
                continue
            joint = Region(tuple(sorted(node for each in siblings for node in each.nodes)))
            served = self._served(joint) if _has_plain_rows(joint) else None
            if served and launches_of(served[0].kernel, has_plain_rows=True) < len(siblings):
                regions = [each for each in regions if each not in siblings]
                self._add(joint, served)
        # An operator with more results also serves the places that need only some.
        for region in sorted(regions, key=lambda region: -len(region.outputs)):
            self._place(region)

    def _demand_of(self, node: fx.Node) -> Demand:
        kernel, tensors = self._steps[node], [node, *node.all_input_nodes]
        work, staged = work_of(kernel), kernel.operator.is_staged
        cycles = cycles_for(work, _most_elements(tensors))
        return Demand(
            launches_of(kernel), staged, work.instructions, cycles, _bytes(tensors[1:]), _bytes([node])
        )

    def costs(self, region: Region, kernel: Kernel) -> tuple[Cost, Cost]:
        """Apart, and fused."""
        steps = [self._demand_of(node) for node in region.nodes if node in self._steps]
        launches = launches_of(kernel, _has_plain_rows(region))
        passed_on = max(launches - len(region.outputs), 0) * _most_elements(region.nodes) * _FLOAT_BYTES
        fused = Demand(
            launches,
            kernel.operator.is_staged,
            sum(each.instructions for each in steps),
            sum(each.cycles for each in steps),
            _bytes(region.inputs) + passed_on,
            _bytes(region.outputs) + passed_on,
        )
        apart = Cost(
            sum(each.launches for each in steps), sum(microseconds(each, self.soc) for each in steps)
        )
        return apart, Cost(launches, microseconds(fused, self.soc))


def _finished(
    candidate: Candidate, survey: Survey, namer: OperatorNamer, taken: Collection[str]
) -> NewOperator:
    """With the model's own names."""
    region, first = candidate.places[0]
    tensors = list(first.pattern.tensors)
    places = [[match.arguments[name] for name in tensors] for _, match in candidate.places]
    places[0] = _arguments(region)
    names = dict(zip(places[0], argument_names(places), strict=True))
    speller = Speller(region, survey.kinds, names, candidate.keeps_casts)
    new = speller.operator(*namer.name_and_doc([each for each, _ in candidate.places], taken))
    return _for_any_rank(new, region)


def findings(modules: Sequence[fx.GraphModule], soc: Soc, known: Sequence[PlannedOperator]) -> list[Finding]:
    """By the time that they save. `known` are the project's operators."""
    candidates = [
        Candidate(each.kernels[0], _patterns(each.operator.spec), is_new=False)
        for each in known
        if not each.operator.composite
    ]
    surveys = {module.graph: Survey(module, soc, candidates) for module in modules}
    for survey in surveys.values():
        survey.run()
    free = (Kind.IDLE, Kind.VIEW, Kind.CAST)
    namer = OperatorNamer(
        {
            n
            for s in surveys.values()
            for n in s.matcher.graph.stretch
            if n.op.startswith("call") and tensors_in(value_of(n)) and s.kinds.get(n) not in free
        }
    )
    taken, found = {name for each in known for name in each.operator.spec.defined_names}, []
    for candidate in sorted((each for each in candidates if each.places), key=lambda each: -len(each.places)):
        costs = [
            surveys[region.nodes[0].graph].costs(region, candidate.kernel) for region, _ in candidate.places
        ]
        apart, fused = (sum(each, Cost()) for each in zip(*costs, strict=True))
        # Integer work that is done once is the bookkeeping of masks and positions, which differs by call.
        if fused.microseconds >= apart.microseconds or not (costs[1:] or _has_floats(candidate.places[0][0])):
            continue
        survey = surveys[candidate.places[0][0].nodes[0].graph]
        new = _finished(candidate, survey, namer, taken) if candidate.is_new else None
        spec = loaded(new.name, spec_text(new)) if new else candidate.kernel.operator.spec
        taken.add(spec.name)
        sources = dict.fromkeys(source_of(region.nodes[-1]) for region, _ in candidate.places)
        found.append(Finding(spec, new, [*filter(None, sources)], len(costs), apart, fused))
    return sorted(found, key=lambda finding: -finding.saved_microseconds)

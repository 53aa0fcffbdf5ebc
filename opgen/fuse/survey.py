"""Which operator serves each region of a graph: one that is known, or a new one."""

import itertools
from dataclasses import dataclass, field, replace

from torch import fx

from opgen.chips import Soc
from opgen.emit.formulas import formula_of
from opgen.errors import UsageError
from opgen.frontend.analyse import analyse
from opgen.fuse.estimate import has_plain_rows, launches_of, most_elements
from opgen.fuse.formulas import Speller
from opgen.fuse.regions import Kind, Region, RegionFinder, is_weight
from opgen.fuse.shapes import with_leading_dimensions
from opgen.importers.frames import Untraceable
from opgen.project.scaffold import NewOperator, loaded, spec_text
from opgen.runtime.bare_names import tensors_in
from opgen.runtime.graph_terms import value_of
from opgen.runtime.matching import Match, Matcher
from opgen.runtime.patterns import Overload, Pattern, patterns_of
from opgen.runtime.terms import Term
from opgen.schedule.model import Kernel
from opgen.schedule.planner import plan_kernel
from opgen.spec.model import Spec
from opgen.verify.geometry import Geometry, NoValidCall


@dataclass
class Candidate:
    kernel: Kernel
    patterns: list[Pattern]
    is_new: bool  # or else the project has it
    keeps_casts: bool = False
    places: list[tuple[Region, Match]] = field(default_factory=list)


def spec_patterns(spec: Spec) -> list[Pattern]:
    formula = formula_of(spec)
    return patterns_of(Overload(formula, formula.parsed_schema))


def arguments_of(region: Region) -> list[fx.Node]:
    return sorted(region.inputs, key=lambda node: (is_weight(node), -most_elements([node])))


def for_any_rank(new: NewOperator, region: Region) -> NewOperator:
    return with_leading_dimensions(
        new, dict(zip(new.shapes, map(value_of, arguments_of(region)), strict=True))
    )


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
        self.steps: dict[fx.Node, Kernel] = {}  # the nodes that take a launch, each as an operator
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
        names = {node: f"tensor{at}" for at, node in enumerate(arguments_of(region))}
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
            self.steps[node] = kernel
        return node in self.steps

    def _work(self, node: fx.Node) -> Term | None:
        """The step that it gives, or gives a view of."""
        term = self.matcher.graph.term.get(node)
        return term.viewed if isinstance(term, Term) else None

    def _match(self, candidate: Candidate, region: Region) -> Match | None:
        """One that replaces all of the region's work, and no other."""
        steps = {node for node in region.nodes if node in self.steps}
        cores = dict.fromkeys(self.matcher.graph.term[node].core for node in region.outputs)
        own = {None, *map(self._work, [*region.inputs, *region.nodes])}
        for pattern, core in itertools.product(candidate.patterns, cores):
            for match in self.matcher.matches_at(pattern, core):
                if steps.issubset(match.cut.nodes) and own.issuperset(map(self._work, match.cut.nodes)):
                    return match
        return None

    def _new_candidate(self, region: Region, keeps_casts: bool) -> Candidate | None:
        if not (new := self._draft(region, self.kinds, keeps_casts)):
            return None
        if (key := spec_text(replace(new, test_shapes=()))) not in self._drafted:
            self._drafted[key] = None
            kernel = self._kernel(new) and self._kernel(for_any_rank(new, region))
            if kernel and (patterns := spec_patterns(kernel.operator.spec)) and _can_be_tested(kernel):
                self._drafted[key] = Candidate(kernel, patterns, is_new=True, keeps_casts=keeps_casts)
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
        if sum(node in self.steps for node in region.nodes) < 2:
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
            served = self._served(joint) if has_plain_rows(joint) else None
            if served and launches_of(served[0].kernel, is_plain=True) < len(siblings):
                regions = [each for each in regions if each not in siblings]
                self._add(joint, served)
        # An operator with more results also serves the places that need only some.
        for region in sorted(regions, key=lambda region: -len(region.outputs)):
            self._place(region)

"""The operators that a model would gain from, named and ranked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from torch import fx

from opgen.chips import Soc
from opgen.emit.tree import PlannedOperator
from opgen.fuse.estimate import Cost, costs
from opgen.fuse.formulas import Speller
from opgen.fuse.naming import OperatorNamer, argument_names
from opgen.fuse.regions import Kind, Region
from opgen.fuse.survey import Candidate, Survey, arguments_of, for_any_rank, spec_patterns
from opgen.project.scaffold import NewOperator, loaded, spec_text
from opgen.runtime.bare_names import tensors_in
from opgen.runtime.fusing import source_of
from opgen.runtime.graph_terms import value_of
from opgen.schedule.model import Kernel
from opgen.spec.model import Spec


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


def _is_bookkeeping(places: Sequence[Region]) -> bool:
    """Integer work that is done once makes masks and positions, and differs from call to call."""
    values = tensors_in([*map(value_of, places[0].nodes)])
    return len(places) == 1 and not any(each.is_floating_point() for each in values)


def _named(
    candidate: Candidate, kinds: dict[fx.Node, Kind], namer: OperatorNamer, taken: Collection[str]
) -> NewOperator:
    region, first = candidate.places[0]
    others = ([match.arguments[name] for name in first.pattern.tensors] for _, match in candidate.places[1:])
    arguments = arguments_of(region)
    names = dict(zip(arguments, argument_names([arguments, *others]), strict=True))
    name, doc = namer.name_and_doc([each for each, _ in candidate.places], taken)
    return for_any_rank(Speller(region, kinds, names, candidate.keeps_casts).operator(name, doc), region)


def findings(modules: Sequence[fx.GraphModule], soc: Soc, known: Sequence[PlannedOperator]) -> list[Finding]:
    """By the time that they save. `known` are the project's operators."""
    candidates = [
        Candidate(each.kernels[0], spec_patterns(each.operator.spec), is_new=False)
        for each in known
        if not (each.operator.composite or each.operator.given_bits)
    ]
    kinds, steps = dict[fx.Node, Kind](), dict[fx.Node, Kernel]()
    for module in modules:
        survey = Survey(module, soc, candidates)
        survey.run()
        kinds |= survey.kinds
        steps |= survey.steps
    calls = (node for module in modules for node in module.graph.nodes if node.op.startswith("call"))
    namer = OperatorNamer(
        {n for n in calls if tensors_in(value_of(n)) and kinds.get(n, Kind.WORK) is Kind.WORK}
    )

    taken, found = {name for each in known for name in each.operator.spec.defined_names}, []
    for candidate in sorted(candidates, key=lambda each: -len(each.places)):
        places = [region for region, _ in candidate.places]
        if not places or _is_bookkeeping(places):
            continue
        both = zip(*(costs(region, candidate.kernel, steps, soc) for region in places), strict=True)
        apart, fused = (sum(each, Cost()) for each in both)
        if fused.microseconds < apart.microseconds:
            new = _named(candidate, kinds, namer, taken) if candidate.is_new else None
            spec = loaded(new.name, spec_text(new)) if new else candidate.kernel.operator.spec
            taken.add(spec.name)
            sources = dict.fromkeys(source_of(region.nodes[-1]) for region in places)
            found.append(Finding(spec, new, [*filter(None, sources)], len(places), apart, fused))
    return sorted(found, key=lambda finding: -finding.saved_microseconds)

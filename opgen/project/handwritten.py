"""Finding the whole operators that users write themselves: each is a NAME.asc among the specs."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from opgen.emit.handwritten import HOST_SUFFIX, Handwritten
from opgen.errors import UsageError
from opgen.project.project import Project, visible_files
from opgen.spec.model import Spec
from opgen.spec.names import fault_in_op_name
from opgen.spec.own_code import OwnFiles, with_includes
from opgen.spec.source import Problem, Source, Span, SpecError

_ARCH_FOLDER = re.compile(r"dav-\d+")
_DEFINITION = re.compile(r'(?m)^(?:(?!//).)*?(?:\.def\(|opgen::Define\(\w+,)\s*"(?:\w+::)?(\w+)\(')


def handwritten_paths(project: Project) -> dict[str, list[Path]]:
    """By operator, from the project's folder."""
    paths = defaultdict(list)
    for path in visible_files(project.specs):
        if path.suffix == ".asc":
            paths[path.stem].append(path.relative_to(project.root))
    return dict(sorted(paths.items()))


def refuse_handwritten(project: Project, names: Collection[str]) -> None:
    """For a command that works from specs."""
    if not names:
        return
    for name, (path, *_) in handwritten_paths(project).items():
        if name in names:
            raise UsageError(
                f"{path} is a whole hand-written operator, and this needs a spec. "
                "Run your own tests of it with: opgen run -- pytest"
            )


def _at_start(source: Source, message: str, hint: str) -> SpecError:
    return SpecError(Problem(Span(source, 0, 0), message, hint))


def _read(name: str, paths: Iterable[Path], files: OwnFiles) -> Handwritten:
    by_arch: dict[str, tuple[Source, ...]] = {}
    for path in paths:
        kernel = files.find(path.as_posix()) or Source(path.as_posix(), "")
        if fault := fault_in_op_name(name):
            raise _at_start(kernel, f"'{name}' cannot name an operator: {fault}", "rename the file")
        arch = path.parent.name if _ARCH_FOLDER.fullmatch(path.parent.name) else ""
        if arch in by_arch:
            raise _at_start(kernel, f"{by_arch[arch][0].path} has this name too", "rename one of them")
        folders = [path.parent, path.parent.parent] if arch else [path.parent]
        hosts = (files.find((folder / f"{name}{HOST_SUFFIX}").as_posix()) for folder in folders)
        nearest = next(filter(None, hosts), None)
        by_arch[arch] = with_includes(kernel, nearest) if nearest else with_includes(kernel)
    return Handwritten(name, by_arch)


def _clashes(operators: Iterable[Handwritten], specs: Collection[Spec]) -> list[Problem]:
    """PyTorch would abort at the import."""
    owners = {name: spec.path for spec in specs for name in spec.defined_names}
    problems = []
    for operator in operators:
        sources = [source for files in operator.by_arch.values() for source in files]
        spans = {operator.name: Span(sources[0], 0, 0)}
        spans |= {m[1]: Span(s, *m.span(1)) for s in sources for m in _DEFINITION.finditer(s.text)}
        problems += [
            Problem(span, f"{owners[name]} defines '{name}' too", "rename or remove one of them")
            for name, span in spans.items()
            if name in owners
        ]
        owners |= dict.fromkeys(spans, sources[0].path)
    return problems


def find_handwritten(project: Project, specs: Collection[Spec], problems: list[Problem]) -> list[Handwritten]:
    operators = []
    for name, paths in handwritten_paths(project).items():
        try:
            operators.append(_read(name, paths, OwnFiles(project.root)))
        except SpecError as error:
            problems += error.problems
    problems += _clashes(operators, specs)
    return operators

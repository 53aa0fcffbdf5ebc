"""What `opgen new` adds to a project. All of it is worked out before anything is written."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from opgen.errors import UsageError
from opgen.project import scaffold
from opgen.project.compile import load_specs, render_specs
from opgen.project.project import Project
from opgen.spec.json_schema import SPEC_MODELINE
from opgen.spec.own_code import SPEC_FOLDER, OwnFiles
from opgen.spec.source import Problem, Source


@dataclass(frozen=True)
class Addition:
    """Texts by their path, in the order of writing: a run that is cut short has not written every spec."""

    tests_and_bodies: Mapping[str, str]
    generated: Mapping[str, str]  # the whole tree
    specs: Mapping[str, str]
    notes: Sequence[str]


def plan_addition(project: Project, operators: Sequence[scaffold.NewOperator], custom: bool) -> Addition:
    def exists(path: str) -> bool:
        return os.path.lexists(project.root / path)

    added: dict[str, Source] = {}
    bodies: dict[str, str] = {}
    notes = [f"{new.name}: {note}" for new in operators for note in new.notes]
    find = OwnFiles(project.root, bodies).find
    for new in operators:
        text, body = scaffold.with_custom_body(new) if custom else (scaffold.spec_text(new), None)
        added[new.name] = Source(f"{SPEC_FOLDER}/{new.name}.yaml", SPEC_MODELINE + text, find)
        if body and not exists(path := f"{SPEC_FOLDER}/{new.name}.h"):
            bodies[path] = body.text
            if body.to_do:
                notes.append(f"{path} does not compile yet. {body.to_do}.")
    tests = {f"tests/test_{name}.py": scaffold.test_text(name) for name in added}

    problems: list[Problem] = []
    on_disk = project.sources(problems)
    was_cut_short = all(map(exists, tests)) and not all(exists(source.path) for source in added.values())
    if was_cut_short:
        added = {name: source for name, source in added.items() if source not in on_disk}
    texts = {source.path: source.text for source in added.values()}
    specs = load_specs([*on_disk, *added.values()], problems)
    taken = {spec.name: spec.path for spec in specs if spec.path not in texts}
    for name, source in added.items():
        if name in taken or exists(source.path):
            raise UsageError(f"{taken.get(name, source.path)} exists already, and opgen new never overwrites")
    return Addition(tests | bodies, render_specs(project, specs, project.archs, problems), texts, notes)

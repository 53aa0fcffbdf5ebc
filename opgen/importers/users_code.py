"""Finding what MODULE:NAME stands for, and pointing at a line of it."""

import linecache
import os
import re
import sys
from pathlib import Path
from typing import Any

from opgen.errors import UsageError
from opgen.importers.frames import Place
from opgen.spec.names import is_reference
from opgen.spec.references import resolved
from opgen.spec.source import Problem, Source, Span


def dotted_name(target: str, root: Path, asker: str, example: str) -> str:
    """As `opgen test` finds it, from the project's folder."""
    head = re.split(r"[(\[]", target)[0]
    module, separator, function = head.rpartition(":") if ":" in head else head.rpartition(".")
    if head != target:
        separator, function = ":", function + target.removeprefix(head)
    file = Path(module if module.endswith(".py") else module.replace(".", "/") + ".py").absolute()
    if file.is_file() and file.is_relative_to(root):
        module = ".".join(file.relative_to(root).with_suffix("").parts)
    elif module.endswith(".py"):
        raise UsageError(f"{asker}: {module} is no file in the project, where 'opgen test' must find it")
    if not is_reference(name := f"{module}{separator}{function}"):
        raise UsageError(f"{asker} takes MODULE:FUNCTION, such as {example}, not '{target}'")
    return name


def imported(name: str, root: Path) -> Any:
    sys.path.append(str(root))
    sys.dont_write_bytecode = True  # a refusal leaves nothing behind
    try:
        return resolved(name)
    except (Exception, SystemExit) as error:
        hint = "Modules in the project's folder are found, and installed ones."
        raise UsageError(f"cannot import {name}: {type(error).__name__}: {error}. {hint}") from error


def problem_at(place: Place, message: str, hint: str) -> Problem:
    path, number = place
    lines = linecache.getlines(path) or [""] * number
    line = lines[min(number, len(lines)) - 1].rstrip()
    start = sum(map(len, lines[: number - 1]))
    source = Source(os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else path, "".join(lines))
    return Problem(Span(source, start + len(line) - len(line.lstrip()), start + len(line)), message, hint)

"""A model's graph, as torch.compile will hand it to a package's backend. The model is not run."""

import inspect
import re
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import fx

from opgen.errors import UsageError
from opgen.importers.frames import Place
from opgen.importers.users_code import dotted_name, imported, problem_at
from opgen.spec.source import SpecError

_NOT_THE_USERS = (str(Path(torch.__file__).parent), str(Path(__file__).parents[1]), "<")
_EXPECTED = "return a model and a tuple of its inputs, as in: return model, (input_ids,)"


class _Captured(BaseException):
    """It ends the compilation, and Dynamo does not wrap it."""


def _refusal(
    frames: Sequence[traceback.FrameSummary], root: Path, otherwise: Place, *words: str
) -> SpecError:
    """At the innermost line outside torch, and also at the project's own if that is in a library."""
    places = [(f.filename, f.lineno or 1) for f in frames if not f.filename.startswith(_NOT_THE_USERS)]
    own = [each for each in places if Path(each[0]).is_relative_to(root) and "site-packages" not in each[0]]
    innermost, users = [otherwise, *places][-1], [otherwise, *own][-1]
    problems = [problem_at(innermost, *words)]
    return SpecError(*problems, *[problem_at(users, "this leads there", "")] * (users != innermost))


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def _last_line_of(function: Callable[..., Any], name: str) -> Place:
    """Where it most likely returns."""
    try:
        lines, first = inspect.getsourcelines(function)
    except (OSError, TypeError):
        return name, 1
    return inspect.getsourcefile(inspect.unwrap(function)) or name, first + len(lines) - 1


def _described(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(type(each).__name__ for each in value)}{',' * (len(value) == 1)})"
    return type(value).__name__


def _model_and_inputs(target: str, root: Path) -> tuple[Callable[..., Any], tuple[Any, ...], Place]:
    name = dotted_name(target, root, "opgen fuse", "models:llama")
    try:
        function = imported(name, root)
    except UsageError as error:
        frames = traceback.extract_tb(error.__cause__.__traceback__) if error.__cause__ else []
        if own := [f for f in frames if Path(f.filename).is_relative_to(root)]:
            raise _refusal(own, root, (name, 1), str(error).partition(". Modules in")[0], "") from None
        raise
    if isinstance(function, torch.nn.Module) or inspect.isclass(function) or not callable(function):
        raise UsageError(f"{name} is not a function. It must {_EXPECTED}")
    place = _last_line_of(function, name)
    try:
        returned = function()
    except (Exception, SystemExit) as error:
        hint = "opgen fuse needs no NPU, so leave the model on the CPU" if "npu" in str(error).lower() else ""
        message = f"{name}() raises {type(error).__name__}: {_first_line(error)}"
        raise _refusal(traceback.extract_tb(error.__traceback__), root, place, message, hint) from None
    match returned:
        case (model, tuple() as inputs) if callable(model):
            return model, inputs, place
    raise SpecError(problem_at(place, f"{name}() returns {_described(returned)}", _EXPECTED))


def _cause(error: Exception) -> tuple[str, str]:
    """With a hint. Dynamo wraps what the model raises, and explains its own refusals."""
    text = str(error).strip()
    if not type(error).__module__.startswith("torch._dynamo"):
        return f"the model raises {type(error).__name__}: {_first_line(error)}", ""
    if raised := re.search(r"(?:: got|raised exception) (\w+(?:Error|Exception)\(.*)", text):
        return f"the model raises {raised[1]}", ""
    explanation = re.search(r"Explanation: (.*)", text)
    reason = explanation[1] if explanation else _first_line(error)
    hint = "it must pass torch.compile(fullgraph=True), or else return the part of it that does"
    return f"the model cannot be captured: {reason}", hint


def graph_of(model: Callable[..., Any], inputs: tuple[Any, ...]) -> fx.GraphModule | None:
    def keep(module: fx.GraphModule, example_inputs: Sequence[Any]) -> None:
        raise _Captured(module)

    try:
        with torch.enable_grad():
            torch.compile(model, backend=keep, fullgraph=True, dynamic=False)(*inputs)
    except _Captured as captured:
        return captured.args[0]
    return None


def capture(target: str, root: Path) -> fx.GraphModule:
    model, inputs, place = _model_and_inputs(target, root)
    try:
        if module := graph_of(model, inputs):
            return module
    except Exception as error:
        frames = getattr(error, "real_stack", None) or traceback.extract_tb(error.__traceback__)
        raise _refusal(frames, root, place, *_cause(error)) from None
    raise SpecError(problem_at(place, "the model computes no tensor from these inputs", _EXPECTED))

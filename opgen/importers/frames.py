"""Where in the user's code tracing is, or has stopped."""

import contextlib
import dis
import inspect
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

import torch

_NOT_THE_USERS = (str(Path(torch.__file__).parent), str(Path(__file__).parent), contextlib.__file__)
_LAYERS = str(Path(torch.nn.modules.__file__).parent)  # whose checks are as good as the user's

Place = tuple[str, int]  # a file and a line


class Untraceable(BaseException):
    """No `except Exception` of the function's own catches it."""

    def __init__(self, message: str, hint: str, place: Place | None = None) -> None:
        self.message, self.hint, self.place = message, hint, place or users_place()


def is_users(frame: FrameType) -> bool:
    return not frame.f_code.co_filename.startswith(_NOT_THE_USERS)


def users_frames() -> list[FrameType]:
    """From the innermost out, as far as the traced function. Empty if that is not running."""
    frames: list[FrameType] = []
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code is call_traced.__code__:
            return frames
        if is_users(frame):
            frames.append(frame)
    return []


def users_place() -> Place | None:
    return next(((frame.f_code.co_filename, frame.f_lineno) for frame in users_frames()), None)


def instruction(frame: FrameType, offset: int) -> str:
    return [each.opname for each in dis.get_instructions(frame.f_code) if each.offset <= offset][-1]


def call_traced(function: Callable[..., Any], values: list[object], named: dict[str, object]) -> Any:
    return function(*values, **named)


def failure_of(error: Exception) -> tuple[Untraceable, bool]:
    """With whether the function raised it itself."""
    steps = [*traceback.walk_tb(error.__traceback__)]
    place = next(((f.f_code.co_filename, line) for f, line in reversed(steps) if is_users(f)), None)
    last, _ = steps[-1]
    is_checking = is_users(last) or last.f_code.co_filename.startswith(_LAYERS)
    is_raised = is_checking and instruction(last, last.f_lasti) in ("RAISE_VARARGS", "RERAISE")
    reason = str(error).partition("\n")[0].replace("StandIn", "argument")
    return Untraceable(f"tracing stops here, with {type(error).__name__}: {reason}", "", place), is_raised

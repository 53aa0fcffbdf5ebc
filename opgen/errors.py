"""Errors that end a command with a message instead of a traceback."""

import difflib
from collections.abc import Collection, Iterable

_LINES_SHOWN = 8


class OpgenError(Exception):
    """A check, test or build failed."""

    exit_status = 1


class UsageError(OpgenError):
    """The command line or an input file is wrong."""

    exit_status = 2


class Unexportable(Exception):
    """The reason why the registry layout cannot hold an operator."""


class FormulaFault(Exception):
    """Something that a formula cannot mean. The interpreter adds the place."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message, self.hint = message, hint


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A suggestion for a misspelt word, or "" when nothing is close."""
    by_lowercase = {choice.lower(): choice for choice in sorted(choices)}
    close = difflib.get_close_matches(word.lower(), by_lowercase, n=1)
    return f"did you mean '{by_lowercase[close[0]]}'?" if close else ""


def nearest_or_all(word: str, choices: Collection[str]) -> str:
    """A hint for a word that is not one of a few choices."""
    return did_you_mean(word, choices) or f"use one of: {', '.join(choices)}"


def first_few(lines: Iterable[str]) -> list[str]:
    """The start of a long list of faults, and a count of the rest."""
    distinct = list(dict.fromkeys(lines))
    more = len(distinct) - _LINES_SHOWN
    return distinct[:_LINES_SHOWN] + [f"and {more} more"] * (more > 0)

"""A checker for each IR. Every operator passes them before any text is written."""

from opgen.errors import OpgenError
from opgen.ir.sources import Source


class MalformedIr(OpgenError):
    """A fault in opgen, and not in the spec."""


def malformed(what: str, problem: str, source: Source | None = None) -> MalformedIr:
    where = f"{source.span.place}: " if source else ""
    return MalformedIr(f"{where}opgen made a faulty {what}: {problem}. Please report this, with the spec.")

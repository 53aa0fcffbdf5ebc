"""A printer for each IR, as `opgen explain --ir` shows them. A line ends with its place in the spec."""

from opgen.ir.sources import Source

_PLACE_COLUMN = 76


def placed(line: str, source: Source | None) -> str:
    return f"{line:<{_PLACE_COLUMN}}  # {source.span.place}" if source else line


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]

"""Tables of plain text, which read the same in a terminal and in a log, and never cut a cell short."""

from collections.abc import Container, Iterable, Sequence


def table(titles: Sequence[str], rows: Iterable[Sequence[str]], right: Container[int] = ()) -> str:
    """The columns in `right` hold numbers."""
    lines = [titles, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "".join(
            f"  {cell.rjust(width) if at in right else cell.ljust(width)}"
            for at, (cell, width) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in lines
    )

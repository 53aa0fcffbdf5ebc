"""What `opgen test` found: in words, as JSON and as JUnit XML. It needs no torch."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal
from xml.etree import ElementTree

# Holds the options of `opgen test` that choose the same chip, style and target again.
REPEAT_OPTIONS = "OPGEN_REPEAT_OPTIONS"

Status = Literal["passed", "failed", "skipped", "error"]

_FAILURES_SHOWN = 3
_JUNIT_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}
_NOT_IN_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@dataclass(frozen=True)
class Result:
    name: str
    status: Status
    message: str = ""  # what is wrong with the smallest input, or why nothing ran
    path: str = ""  # of the spec
    seconds: float = 0.0
    passed: int = 0
    raised: int = 0
    unanswered: int = 0
    unanswered_elements: int = 0
    refused: int = 0
    failures: list[str] = field(default_factory=list)
    smallest_input: list[str] = field(default_factory=list)
    repeat: str = ""

    def lines(self) -> list[str]:
        apart = [
            (self.raised, "more raise, as they should"),
            (self.unanswered, "more have no answer in PyTorch"),
            (self.refused, "more are beyond this layout, and are refused"),
            (self.unanswered_elements, "elements have no answer in PyTorch"),
        ]
        others = "; ".join(f"{count} {what}" for count, what in apart if count)
        others = f" ({others})" * bool(others)
        if self.status == "passed":
            return [f"ok      {self.name}: {self.passed} cases{others}"]
        if self.status != "failed":
            return [f"{self.status} {self.name}: {self.message}"]
        total = self.passed + len(self.failures)
        details = [failure for failure in self.failures[:_FAILURES_SHOWN] if failure != self.message]
        if self.repeat:
            details += [
                "The smallest failing input:" if details else "The input:",
                *(f"    {line}" for line in self.smallest_input),
                f"With it, {self.message}",
                f"To repeat: {self.repeat}",
            ]
        indented = [f"    {line}" for detail in details or [self.message] for line in detail.splitlines()]
        return [f"FAILED  {self.name}: {len(self.failures)} of {total} cases{others}", *indented]


def as_json(results: Sequence[Result], setting: dict[str, str]) -> dict[str, Any]:
    counts = Counter(result.status for result in results)
    summary = {status: counts[status] for status in ("passed", "failed", "skipped", "error")}
    return {**setting, "summary": summary, "operators": [*map(asdict, results)]}


def as_junit(results: Sequence[Result], setting: dict[str, str]) -> bytes:
    """An operator is a test case."""
    counts = Counter(result.status for result in results)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="opgen",
        tests=str(len(results)),
        failures=str(counts["failed"]),
        errors=str(counts["error"]),
        skipped=str(counts["skipped"]),
        time=f"{sum(result.seconds for result in results):.3f}",
    )
    properties = ElementTree.SubElement(suite, "properties")
    for name, value in setting.items():
        ElementTree.SubElement(properties, "property", name=name, value=value)
    for result in results:
        place = {"classname": ".".join(["opgen", *setting.values()]), "name": result.name}
        place |= {"file": result.path} if result.path else {}
        case = ElementTree.SubElement(suite, "testcase", place, time=f"{result.seconds:.3f}")
        if tag := _JUNIT_TAGS.get(result.status):
            detail = ElementTree.SubElement(case, tag, message=result.message.partition("\n")[0])
            detail.text = "\n".join(result.lines())
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{_NOT_IN_XML.sub("?", text)}\n'.encode()

"""A probe is one run of a small program. Questions read their answers from what it leaves."""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Output:
    """What one run left, as far as it got."""

    data: bytes = b""
    notes: Mapping[str, int] = field(default_factory=dict)
    failure: str = ""  # how it ended early, in a few words
    message: str = ""  # what the compiler or the program said then

    @property
    def words(self) -> tuple[int, ...]:
        return struct.unpack_from(f"<{len(self.data) // 4}I", self.data)


@dataclass(frozen=True)
class Reading:
    answers: Mapping[str, str]  # by case; the chip's and the simulator's should be equal
    figures: Mapping[str, float] = field(default_factory=dict)  # for the report only


@dataclass(frozen=True)
class Question:
    name: str
    asks: str
    matters: str  # what a difference means for generated operators
    read: Callable[[Output], Reading]  # raises LookupError where the run ended too early to tell
    is_harmless: bool = False  # generated operators are right whatever the answer


@dataclass(frozen=True)
class Probe:
    name: str
    program: str  # probes of one program are compiled together, unless the compiler refuses that
    template: str
    holes: Mapping[str, object]
    questions: tuple[Question, ...]
    operands: bytes = b""
    times: Mapping[str, str] = field(default_factory=dict)  # the notes that are nanoseconds, and of what

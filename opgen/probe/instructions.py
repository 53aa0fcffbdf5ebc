"""The probes of instructions, from templates/probe/instructions.toml."""

import math
import operator
import random
import re
import struct
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, cycle, islice
from typing import Any

from opgen.chips import Arch
from opgen.ir.instructions import bits_float, float_bits, to_float32, to_int32
from opgen.probe.model import Output, Probe, Question, Reading
from opgen.resources import TEMPLATES
from opgen.styles import STYLES

# As in tile.h
_LANES = 1024
_OPERANDS = "abc"
_ROW = 8

_OPERAND = re.compile(rf"\b[{_OPERANDS}]\b")
_EXACT: dict[str, Callable[..., float]] = {
    "Div": operator.truediv,
    "Sqrt": math.sqrt,
    "Exp": math.exp,
    "Ln": math.log,
}

Number = int | float  # a whole number gives a lane's bits


def _bits(number: Number) -> int:
    return (number if isinstance(number, int) else float_bits(number)) % 2**32


def _float(bits: int) -> float:
    return bits_float(to_int32(bits))


def _as_float(bits: int) -> str:
    """With the fewest digits that tell it from its neighbours."""
    value = _float(bits)
    if not math.isfinite(value):
        return str(value)
    # Rounding the largest floats to few digits gives what no float32 holds.
    near = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return next(f"{each:.9g}" for each in near if _bits(to_float32(each)) == bits)


_SHOWN: dict[str, Callable[[int], str]] = {
    "float": _as_float,
    "bits": lambda bits: f"0x{bits:08X}",
    "int": lambda bits: str(to_int32(bits)),
}


def _ulps_between(first: int, second: int) -> int:
    a, b = (bits if bits < 2**31 else 2**31 - bits for bits in (first, second))
    return abs(a - b)


@dataclass(frozen=True)
class _Lane:
    """One result's operands: their bits, and how a case's name shows each."""

    bits: Sequence[int]
    shown: Sequence[str]

    def case(self, step: str) -> str:
        return _OPERAND.sub(lambda name: self.shown[_OPERANDS.index(name[0])], step)

    def error(self, step: str, result: int) -> int:
        operands = [_float(self.bits[_OPERANDS.index(name)]) for name in _OPERAND.findall(step)]
        return _ulps_between(result, _bits(_EXACT[step.partition("(")[0]](*operands)))


def _lanes_and_operands(table: dict[str, Any]) -> tuple[list[_Lane], bytes]:
    def show(number: Number) -> str:
        kind = "float" if isinstance(number, float) else "int" if table["result"] == "int" else "bits"
        return _SHOWN[kind](_bits(number))

    if "rows" in table:
        rows = [_Lane([*map(_bits, row)], [f"[{', '.join(map(show, row))}]"]) for row in table["rows"]]
        lanes = list(islice(cycle(rows), _LANES // _ROW))
        planes = [*chain.from_iterable(lane.bits for lane in lanes), *[0] * (2 * _LANES)]
        return lanes, struct.pack(f"<{len(planes)}I", *planes)
    if "uniform" in table:
        draw = random.Random(0).uniform
        ranges = [f"{low:g}..{high:g}" for low, high in table["uniform"]]
        lanes = [_Lane([_bits(draw(*each)) for each in table["uniform"]], ranges) for _ in range(_LANES)]
    else:
        cases = [_Lane([*map(_bits, case), 0, 0], [*map(show, case)]) for case in table["cases"]]
        lanes = list(islice(cycle(cases), _LANES))
    planes = [lane.bits[at] for at in range(len(_OPERANDS)) for lane in lanes]
    return lanes, struct.pack(f"<{len(planes)}I", *planes)


@dataclass(frozen=True)
class _Reader:
    steps: Sequence[str]
    lanes: Sequence[_Lane]
    result: str

    def __call__(self, output: Output) -> Reading:
        if self.result == "ulp":
            errors: dict[str, int] = defaultdict(int)
            for step, lane, bits in self._results(output):
                errors[lane.case(step)] = max(errors[lane.case(step)], lane.error(step, bits))
            answers = {case: f"{n} ulp off" if n > 1 else "within 1 ulp" for case, n in errors.items()}
            return Reading(answers, {f"{case}, ulp": n for case, n in errors.items()})
        # Many lanes have each case, and a fault may show in only some of them.
        found: dict[str, set[int]] = defaultdict(set)
        for step, lane, bits in self._results(output):
            found[lane.case(step)].add(bits)
        return Reading({case: self._shown(results) for case, results in found.items()})

    def _results(self, output: Output) -> Iterator[tuple[str, _Lane, int]]:
        words = output.words
        for plane, step in enumerate(self.steps):
            for at, lane in enumerate(self.lanes):
                yield step, lane, words[plane * _LANES + at]

    def _shown(self, results: set[int]) -> str:
        texts = sorted({*map(_SHOWN[self.result], results)})
        return " or ".join(texts[:3] + ["others"] * (len(texts) > 3))


def instruction_probes(arch: Arch) -> Iterator[Probe]:
    """The first is the control, which shows whether anything runs."""
    tables = tomllib.loads((TEMPLATES / "probe" / "instructions.toml").read_text(encoding="utf-8"))
    for title, table in tables.items():
        if table.get("only", arch.name) != arch.name:
            continue
        lanes, operands = _lanes_and_operands(table)
        for style in (style for style in STYLES if style in table and arch in STYLES[style].archs):
            name = title if style == "vector" else f"{title}/{style}"
            read = _Reader([*table[style]], lanes, table["result"])
            question = Question(name, table["asks"], table["matters"], read, table.get("is_harmless", False))
            holes = {
                "steps": [code.splitlines() for code in table[style].values()],
                "keeps_infinities": table.get("keeps_infinities", False),
            }
            yield Probe(name, style, f"{style}.asc.j2", holes, (question,), operands)

"""The JSON file that describes an AI CPU operator."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from opgen.sim.cann_definition import BrokenRule, Definition, Parameter, Record, checked_attributes
from opgen.sim.cann_dtypes import GE_DTYPES

_OP_INFO = {
    "engine": "DNN_VM_AICPU",
    "opKernelLib": "CUSTAICPUKernel",
    "functionName": "RunCpuKernel",
    "kernelSo": r"lib[\w.+-]+\.so",
    "userDefined": "True",
    "flagAsync": "True|False",
    "flagPartial": "True|False",
    "computeCost": r"\d+",
}


def aicpu_definition(descriptor: Path, records: Sequence[Record]) -> Definition:
    """`records` are the folder's OpDefs, which alone can say what the attributes are."""
    try:
        text = descriptor.read_text(encoding="utf-8")
        operators = json.loads(text)
    except json.JSONDecodeError as error:
        raise BrokenRule(f"{descriptor}:{error.lineno}", "descriptor", error.msg) from None
    except (OSError, UnicodeError) as error:
        raise BrokenRule(descriptor, "descriptor", str(error)) from None

    def broken(key: str, what: str) -> BrokenRule:
        line = text.count("\n", 0, max(text.find(f'"{key}"'), 0)) + 1
        return BrokenRule(f"{descriptor}:{line}", "descriptor", what)

    def text_at(*keys: str) -> str:
        value: Any = entry
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if not isinstance(value, str):
            raise broken(keys[0], f"{'.'.join(keys)} must be there, as a string")
        return value

    def parameters(prefix: str) -> list[Parameter]:
        found = []
        for key in (f"{prefix}{i}" for i in range(sum(key.startswith(prefix) for key in entry))):
            dtypes = text_at(key, "type").split(",")
            if unknown := [dtype for dtype in dtypes if dtype not in GE_DTYPES]:
                raise broken(key, f"{key} lists '{unknown[0]}', which is no dtype")
            # Only a kernel's own checks tell whether it needs an input.
            found.append(Parameter(text_at(key, "name"), prefix == "output", dtypes))
        return found

    if not isinstance(operators, dict) or len(operators) != 1:
        raise broken("", "the file must hold one operator, under its type")
    [(name, entry)] = operators.items()
    for key, pattern in _OP_INFO.items():
        if not re.fullmatch(pattern, value := text_at("opInfo", key)):
            raise broken(key, f"opInfo.{key} is '{value}', and must match {pattern}")
    inputs, outputs = parameters("input"), parameters("output")
    if not outputs:
        raise broken(name, f"{name} has no output0")
    record = next((record for record in records if record["name"] == name), None)
    if records and record is None:
        raise broken(name, f"this describes {name}, and the OpDef is of {records[0]['name']}")
    for key, described in (("inputs", inputs), ("outputs", outputs)):
        names = [parameter.name for parameter in described]
        if record and names != (defined := [tensor["name"] for tensor in record[key]]):
            raise broken(name, f"the {key} are {names} here, and {defined} in the OpDef")
    return Definition(name, inputs, outputs, checked_attributes(record) if record else None)

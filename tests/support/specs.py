"""Specs for tests, from text."""

from pathlib import Path

import pytest
import yaml

from opgen.chips import DAV_2201
from opgen.emit.tree import render_tree
from opgen.project.compile import load_specs, plan_operators
from opgen.spec.own_code import OwnFiles
from opgen.spec.source import Source, SpecError

REPOSITORY = Path(__file__).parents[2]
FLOATS = ["float32", "float16", "bfloat16"]
INTEGERS = ["int64", "int32", "int16", "int8", "uint8"]


def spec(schema, compute, dtypes=FLOATS, **keys):
    return yaml.safe_dump({"schema": schema, "dtypes": dtypes, "compute": compute, **keys}, sort_keys=False)


def plan(*texts, files=None):
    """`files` are the texts of custom bodies, by their path."""
    problems = []
    sources = [
        Source(f"op_specs/op{at or ''}.yaml", text, OwnFiles(None, files or {}).find)
        for at, text in enumerate(texts)
    ]
    return plan_operators(load_specs(sources, problems), [DAV_2201], problems)


def render(*texts):
    return render_tree("ascend_ops", [DAV_2201], plan(*texts))


def errors(*texts, files=None):
    with pytest.raises(SpecError) as raised:
        plan(*texts, files=files)
    return str(raised.value)

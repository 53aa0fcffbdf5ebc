"""The JSON Schemas take what the loader takes, key for key and value for value."""

import pytest
import yaml
from jsonschema import Draft7Validator

from opgen.project.catalog import catalog
from opgen.spec.document import Field
from opgen.spec.json_schema import settings_schema, spec_schema
from opgen.spec.load import load_spec
from opgen.spec.settings import load_settings
from opgen.spec.source import Source

BASE = 'schema: "op(Tensor x, Tensor m, float k) -> Tensor y"\ncompute: x\n'
EVERY_KEY = """
dtypes: [float32]
version: 1
doc: Words.
arg_dtypes: {m: [bool]}
shapes: {x: ["...", H, 2]}
shape: [x.shape]
checks: ["k > 0"]
variants: [out]
backward: {x: grad}
precision: fast
reference: torch.abs
aten: abs
autocast: promote
custom: {body: op.h, takes: rows, scratch: {t: mask}, scalars: {half: k / 2}}
aicpu_dtypes: [float64]
kernel: {ascend910b: vector, ascend950: simt}
tiling: {policy: rows, min_elems_per_core: 8, max_cores: 2, buffers: 2, tile_elems: 64}
test:
  ranges: {x: [0, 1]}
  shapes: [[4, 8]]
  tolerance: {y: {rtol: 1e-3, atol: 0.1, reason: why}}
  surrogate_gradients: [x]
"""
SPEC = Draft7Validator(spec_schema())


def _nodes(schema, key=""):
    """Each subschema, with the key that it belongs to."""
    yield key, schema
    for name, value in schema.get("properties", {}).items():
        yield from _nodes(value, name)
    for value in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
        if isinstance(value, dict):
            yield from _nodes(value, key)


def _faults(text):
    problems = []
    load_spec(Source("op_specs/op.yaml", text, lambda path: Source(path, "")), problems)
    return problems


@pytest.fixture
def asked(monkeypatch):
    """What the loader asks of the file: sets of keys, and each key's choices or range."""
    calls = {"fields": [], "choice": [], "integer": []}
    for method, seen in calls.items():

        def noting(field, *arguments, original=getattr(Field, method), seen=seen):  # noqa: B008
            seen.append((field.key.value, *arguments))
            return original(field, *arguments)

        monkeypatch.setattr(Field, method, noting)
    assert _faults(BASE + EVERY_KEY) == []
    assert (
        _faults(BASE.replace("compute: x", "dtypes: half\ncustom: {body: op.h, outputs: [{dtype: x}]}")) == []
    )
    load_settings(Source("opgen.yaml", "package: mine"))
    return calls


@pytest.mark.parametrize("schema", [spec_schema(), settings_schema()], ids=["spec", "settings"])
def test_it_is_a_schema_and_describes_every_key(schema):
    Draft7Validator.check_schema(schema)
    assert all(
        key["description"] for _, node in _nodes(schema) for key in node.get("properties", {}).values()
    )


def test_the_keys_are_the_loaders(asked):
    nodes = [*_nodes(spec_schema()), *_nodes(settings_schema())]
    described = {frozenset(node["properties"]) for _, node in nodes if "properties" in node}
    # The loader says what kind of name it wants where the names are the user's own.
    known = {frozenset(keys) for _, keys, *what in asked["fields"] if what[:1] in ([], ["SoC"])}
    assert described == known
    assert set(spec_schema()["properties"]) == set(yaml.safe_load(BASE + EVERY_KEY))


def test_the_choices_and_ranges_are_the_loaders(asked):
    nodes = list(_nodes(spec_schema()))
    enums = {key: node["enum"] for key, node in nodes if "enum" in node}
    ranges = {key: (node["minimum"], node["maximum"]) for key, node in nodes if "minimum" in node}
    choices = {key: list(words) for key, words in asked["choice"] if key not in ("ascend910b", "t")}
    assert len(choices) >= 4 and choices == {key: enums[key] for key in choices}
    assert ranges == {key: tuple(bounds) for key, *bounds in asked["integer"]} | {"version": (1, 1)}


def test_the_catalog_is_valid():
    for path in catalog().values():
        SPEC.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    ("lines", "is_valid"),
    [
        (EVERY_KEY, True),
        ("dtypes: FP16", True),
        ("dtypes: half, torch.bfloat16 DT_FLOAT", True),
        ("dtypes: [int8]\nvariants: Out\nprecision: FAST\nchecks: k > 0\nbackward: {x: 0}\ntiling:", True),
        ("dtypes: [float64]\nkernel: aicpu", True),
        ("arg_dtypes: {m: &own [half]}\ndtypes: [*own, int8]\nkernel: {Ascend910B3: vector}", True),
        ("", False),
        ("dtypes: [flaot32]", False),
        ("dtypes: [half]\ncomptue: x", False),
        ("dtypes: [half]\nvariants: [outt]", False),
        ("dtypes: [half]\ntiling: {buffers: 9}", False),
        ("dtypes: [half]\ntiling: {buffers: two}", False),
        ("dtypes: [half]\nkernel: {ascend910b: simt}", False),
        ("dtypes: [half]\ntest: {tolerance: {y: {rtol: 0.1}}}", False),
        ("dtypes: [half]\nversion: 2", False),
    ],
)
def test_the_loader_and_the_schema_agree(lines, is_valid):
    text = BASE + lines
    assert (_faults(text) == [], SPEC.is_valid(yaml.safe_load(text))) == (is_valid, is_valid)


def test_settings():
    settings = Draft7Validator(settings_schema())
    assert settings.is_valid({"version": 1, "package": "mine", "socs": ["ASCEND950", "Ascend910B4-1"]})
    assert not settings.is_valid({"socs": ["ascend310"]})

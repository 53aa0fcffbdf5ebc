"""JSON Schemas of a spec and of opgen.yaml, for editors. A test holds them in step with the loader."""

import json
import re
from collections.abc import Iterable
from typing import Any

from opgen.chips import CHIP_FAMILIES, FAMILIES, SOCS
from opgen.dtypes import SPELLINGS, WIDE_SPELLINGS, Dtype, WideDtype
from opgen.spec.model import FORMAT_VERSION, TILING_RANGES, Autocast, Policy, Precision, Scratch, Variant
from opgen.styles import STYLES

Json = dict[str, Any]

SPEC_SCHEMA_FILE = "spec.schema.json"
SETTINGS_SCHEMA_FILE = "opgen.schema.json"
# The first line of a spec in op_specs/, which the YAML language server of most editors reads.
SPEC_MODELINE = f"# yaml-language-server: $schema=../generated/{SPEC_SCHEMA_FILE}\n"

_DRAFT = "http://json-schema.org/draft-07/schema#"
_TEXT: Json = {"type": "string"}
_EXPRESSION: Json = {"type": ["string", "number", "boolean"]}
# YAML 1.1 reads 1e-6 as a string.
_NUMBER: Json = {"type": ["number", "string"], "pattern": r"^[-+]?[\d_.]+([eE][-+]?\d+)?$"}


def _in_any_case(words: Iterable[str]) -> str:
    """JSON Schema's patterns have no flags."""
    spelt = (re.sub("[a-z]", lambda found: f"[{found[0]}{found[0].upper()}]", w.lower()) for w in words)
    return f"({'|'.join(spelt).replace('.', '[.]')})"


def _choice(words: Iterable[str]) -> Json:
    """Editors offer the words, and accept them in any letter case."""
    words = list(words)
    return {"anyOf": [{"enum": words}, {"type": "string", "pattern": f"^{_in_any_case(words)}$"}]}


def _list_of(item: Json) -> Json:
    return {"anyOf": [{"type": "array", "items": item}, item]}


def _words(offered: Iterable[str], accepted: str = "") -> Json:
    """A list of names, also without its brackets, or with an alias of another list among them."""
    offered = list(offered)
    pattern = f"^({accepted or _in_any_case(offered)}([, ]+|$))+$"
    word = {"anyOf": [{"enum": offered}, {"type": "string", "pattern": pattern}]}
    return {"anyOf": [{"type": "array", "items": {"anyOf": [*word["anyOf"], {"type": "array"}]}}, word]}


def _dtypes(offered: Iterable[Dtype | WideDtype], spellings: Iterable[str]) -> Json:
    accepted = f"{_in_any_case(['torch.', 'dt_'])}?{_in_any_case(spellings)}"
    return _words((dtype.value for dtype in offered), accepted)


def _whole(lowest: int, highest: int) -> Json:
    return _NUMBER | {"type": ["integer", "string"], "minimum": lowest, "maximum": highest}


def _keys(properties: dict[str, tuple[str, Json]], required: Iterable[str] = ()) -> Json:
    """Each key with its description and its value."""
    return {
        "type": "object" if required else ["object", "null"],
        "properties": {key: {"description": text, **value} for key, (text, value) in properties.items()},
        "additionalProperties": False,
    } | ({"required": list(required)} if required else {})


def _by_name(value: Json) -> Json:
    return {"type": ["object", "null"], "additionalProperties": value}


def _version() -> tuple[str, Json]:
    return "The format version.", _whole(1, FORMAT_VERSION)


def _tiling() -> Json:
    policy = (
        "How the work is shared among the cores. auto takes it from the formula.",
        _choice(["auto", *(policy.value for policy in Policy)]),
    )
    descriptions = {
        "min_elems_per_core": "A launch takes one core for each whole such share.",
        "max_cores": "The most cores in a launch.",
        "buffers": "Buffers in each queue. Two let copies overlap the computing.",
        "tile_elems": "Elements in a tile.",
    }
    numbers = {key: (descriptions[key], _whole(*limits)) for key, limits in TILING_RANGES.items()}
    return _keys({"policy": policy, **numbers})


def _kernel() -> Json:
    by_family = {
        family.name: (
            f"The style on the {family.name}.",
            _choice(name for name, style in STYLES.items() if family.arch in style.archs),
        )
        for family in CHIP_FAMILIES
    }
    other_spellings = {f"^{_in_any_case([*FAMILIES, *(soc.model for soc in SOCS)])}$": _TEXT}
    return {"anyOf": [_choice(STYLES), _keys(by_family) | {"patternProperties": other_spellings}]}


def _test() -> Json:
    tolerance = {
        "rtol": ("The relative tolerance.", _NUMBER),
        "atol": ("The absolute tolerance.", _NUMBER),
        "reason": ("Why this is enough.", _TEXT),
    }
    return _keys(
        {
            "ranges": (
                "By argument: [lowest, highest] of its test values.",
                _by_name({"type": "array", "items": _NUMBER, "minItems": 2, "maxItems": 2}),
            ),
            "shapes": ("Further shapes to test.", _list_of(_list_of(_whole(0, 2**40)))),
            "tolerance": (
                "By a result's name or position: a tolerance in place of the usual one.",
                _by_name(_keys(tolerance, required=["reason"])),
            ),
            "surrogate_gradients": (
                "Tensors whose formula under backward is not meant to be the derivative.",
                _list_of(_TEXT),
            ),
        }
    )


def _custom() -> Json:
    output = {
        "dtype": ("promoted, a dtype, or the tensor argument whose dtype it has.", _TEXT),
        "shape": ('For rows: ["...", WIDTH], or ["..."] for one number a row.', _list_of(_EXPRESSION)),
    }
    keys = {
        "body": ("The header that defines Compute, from the spec's folder.", _TEXT),
        "takes": ("Tiles of elements that stand alone, or one whole row.", _choice(["tiles", "rows"])),
        "outputs": (
            "Without compute: each new tensor, or just its dtype.",
            _list_of({"anyOf": [_TEXT, _keys(output)]}),
        ),
        "scratch": ("Buffers of a tile's size, by name.", _by_name(_choice(kind.value for kind in Scratch))),
        "scalars": ("Numbers that the host works out for the body, by name.", _by_name(_EXPRESSION)),
    }
    return {"anyOf": [_TEXT, _keys(keys, ["body"])]}


def spec_schema() -> Json:
    keys = {
        "schema": ('A PyTorch schema, such as "gate(Tensor x, Tensor y) -> Tensor".', _TEXT),
        "dtypes": (
            "What the tensor arguments' promoted dtype may be. For a generator, the output's.",
            _dtypes([*Dtype, *WideDtype], [*SPELLINGS, *WIDE_SPELLINGS]),
        ),
        "compute": (
            "The formula: one expression, or assignments and a return. It means what it means in PyTorch.",
            _EXPRESSION,
        ),
        "arg_dtypes": (
            "Arguments with dtypes of their own, such as {mask: [bool]}.",
            _by_name(_dtypes(Dtype, SPELLINGS)),
        ),
        "shapes": (
            'The sizes that tensor arguments must have, such as {x: ["...", "2*H"], weight: [H]}.',
            _by_name(_list_of(_EXPRESSION)),
        ),
        "shape": ("The output's sizes, such as [n] or [x.shape, classes].", _list_of(_EXPRESSION)),
        "checks": (
            'Conditions that raise at the call if they fail, such as "eps > 0".',
            _list_of(_EXPRESSION),
        ),
        "variants": ("Adds NAME.out, NAME_ and NAME.Scalar.", _words(variant.value for variant in Variant)),
        "backward": (
            "auto differentiates the formula, and none gives no gradient. Or a formula for each tensor, "
            "over the arguments, grad and result.",
            {"anyOf": [_choice(["auto", "none"]), _by_name(_EXPRESSION)]},
        ),
        "tiling": ("What is left out is planned. What is given is obeyed, or refused.", _tiling()),
        "kernel": ("A kernel style, or one for each SoC, such as {ascend950: simt}.", _kernel()),
        "aicpu_dtypes": ("What an aicpu kernel takes besides dtypes.", _dtypes(WideDtype, WIDE_SPELLINGS)),
        "precision": (
            "torch is as accurate as CPU PyTorch, exact more so where that cancels, and fast less.",
            _choice([precision.value for precision in Precision]),
        ),
        "reference": ("The dotted name of the function or nn.Module that opgen test compares with.", _TEXT),
        "test": ("Inputs and tolerances for opgen test.", _test()),
        "custom": ("A compute body in Ascend C that you write, in place of the formula's.", _custom()),
        "aten": ("The ATen operator that route_aten() replaces with this one, or none.", _TEXT),
        "autocast": (
            "What torch.autocast casts the tensors to: its lower dtype, float32, or the widest of theirs.",
            _choice([policy.value for policy in Autocast]),
        ),
        "doc": ("The docstring of the Python function.", _EXPRESSION),
        "version": _version(),
    }
    either = {"anyOf": [{"required": ["compute"]}, {"required": ["custom"]}]}
    return {"$schema": _DRAFT, "title": "opgen operator", **_keys(keys, ["schema", "dtypes"]), **either}


def settings_schema() -> Json:
    keys = {
        "package": ("The Python package, and the namespace under torch.ops.", _TEXT),
        "socs": (
            "The chips whose sources generated/ keeps. The first is the default for --soc.",
            _words([*FAMILIES, *(soc.model for soc in SOCS)]),
        ),
        "license_header": ("Plain text, which becomes a comment at the top of each exported source.", _TEXT),
        "version": _version(),
    }
    return {"$schema": _DRAFT, "title": "opgen project", **_keys(keys)}


def schema_files(mark: str) -> dict[str, str]:
    """For generated/. JSON has no comments, so a key on the first line carries the mark."""
    schemas = {SPEC_SCHEMA_FILE: spec_schema(), SETTINGS_SCHEMA_FILE: settings_schema()}
    return {
        name: f'{{ "$comment": "{mark}. Do not edit.",{json.dumps(schema, indent=2).removeprefix("{")}\n'
        for name, schema in schemas.items()
    }

"""The record in an exported folder of how it was made, and of the bytes that opgen wrote there."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from opgen.chips import find_soc
from opgen.disk import digest
from opgen.errors import UsageError
from opgen.export.folder import AnyFolder, Recipe
from opgen.export.names import is_prefix
from opgen.styles import find_style

MANIFEST = ".opgen-export"


@dataclass(frozen=True)
class Manifest:
    operator: str
    recipe: Recipe
    digests: dict[str, str]  # two, with a space between, while a file is being replaced


def manifest_text(folder: AnyFolder, replaced: Mapping[str, bytes] | None = None) -> str:
    digests = {path: digest(text.encode()) for path, text in folder.files.items()}
    for path, content in (replaced or {}).items():
        digests[path] = f"{digests.get(path, '')} {digest(content)}".strip()
    record = {
        "operator": folder.operator_name,
        "soc": folder.recipe.soc.model,
        "kernels": [style.name for style in folder.recipe.styles],
        "prefix": folder.recipe.prefix,
        "for_vllm_ascend": folder.recipe.for_vllm_ascend,
        "layout": "single" if folder.recipe.is_single else "registry",
        "gradient": folder.recipe.is_gradient,
        "files": digests,
    }
    return json.dumps(record, indent=2) + "\n"


def read_manifest(root: Path) -> Manifest | None:
    path = root / MANIFEST
    if not path.exists():
        return None
    try:
        record = json.loads(path.read_bytes())
        soc = find_soc(record["soc"])
        styles = tuple(find_style(name, soc.arch) for name in record["kernels"])
        if not styles or (record["prefix"] != "" and not is_prefix(record["prefix"])):
            raise ValueError
        digests = {name: str(value) for name, value in record["files"].items()}
        recipe = Recipe(
            soc,
            styles,
            record["prefix"],
            record.get("for_vllm_ascend") is True,
            record.get("layout") == "single",
            record.get("gradient") is True,
        )
        return Manifest(str(record["operator"]), recipe, digests)
    except (ValueError, KeyError, TypeError, AttributeError, UsageError) as error:
        raise UsageError(
            f"{path} is not as opgen wrote it; export to another folder, or remove this one"
        ) from error

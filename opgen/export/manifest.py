"""The record in an exported folder of how it was made, and of the bytes that opgen wrote there."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from opgen.chips import find_soc
from opgen.errors import UsageError
from opgen.export.folder import Folder, Recipe
from opgen.export.names import is_prefix
from opgen.styles import find_style

MANIFEST = ".opgen-export"


def digest(content: bytes) -> str:
    """A checkout may have changed the line ends, which is no edit."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


@dataclass(frozen=True)
class Manifest:
    operator: str
    recipe: Recipe
    digests: dict[str, str]


def manifest_text(folder: Folder) -> str:
    record = {
        "operator": folder.interface.operator.name,
        "soc": folder.recipe.soc.model,
        "kernels": [style.name for style in folder.recipe.styles],
        "prefix": folder.recipe.prefix,
        "files": {path: digest(text.encode()) for path, text in folder.files.items()},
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
        return Manifest(str(record["operator"]), Recipe(soc, styles, record["prefix"]), dict(record["files"]))
    except (ValueError, KeyError, TypeError, AttributeError, UsageError) as error:
        raise UsageError(
            f"{path} is not as opgen wrote it; export to another folder, or remove this one"
        ) from error

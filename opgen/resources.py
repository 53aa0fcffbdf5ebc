"""The data folders that ship with opgen."""

from pathlib import Path

CATALOG = Path(__file__).parent / "catalog"
TEMPLATES = Path(__file__).parent / "templates"
RUNTIME = Path(__file__).parent / "runtime"

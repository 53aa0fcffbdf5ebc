"""The simulator's reference pages are what its headers give."""

import runpy

from support.specs import REPOSITORY


def test_the_simulators_tables_are_current():
    pages = runpy.run_path(str(REPOSITORY / "tools/simulator_tables.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "run python tools/simulator_tables.py"

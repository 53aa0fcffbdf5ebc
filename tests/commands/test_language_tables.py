"""The README's example, and the reference pages of the spec language, are what the code gives."""

import re
import runpy
import textwrap

from support.specs import REPOSITORY

README = (REPOSITORY / "README.md").read_text(encoding="utf-8")


def first_block(language):
    return re.search(rf"(?s)```{language}\n(.*?)```", README)[1]


def test_the_languages_tables_are_current():
    pages = runpy.run_path(str(REPOSITORY / "tools/language_tables.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "run python tools/language_tables.py"


def test_the_readme_shows_a_spec_and_a_part_of_its_kernel():
    spec = (REPOSITORY / "op_specs/fused/silu_mul.yaml").read_text()
    kernel = (REPOSITORY / "generated/csrc/silu_mul/dav-2201/silu_mul.asc").read_text()
    assert set(first_block("yaml").splitlines()) <= set(spec.splitlines())
    assert textwrap.indent(first_block("cpp"), "    ") in kernel


def test_every_reference_page_is_in_the_readme():
    pages = (REPOSITORY / "docs/reference").glob("*.md")
    assert [page.name for page in pages if f"(docs/reference/{page.name})" not in README] == []

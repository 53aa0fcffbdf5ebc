"""The docs' specs are valid, and their lists and links are current."""

import re
import subprocess
import sys

import pytest
import typer
from support.specs import REPOSITORY, plan

from opgen.cli.app import app
from opgen.project.catalog import catalog

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
SPECS = [text for page in PAGES for text in re.findall(r"(?s)```yaml\n(.*?)```", page.read_text())]


@pytest.mark.parametrize("text", SPECS, ids=lambda text: re.search(r"(\w+)\(", text)[1])
def test_spec_is_valid(text):
    bodies = {f"op_specs/{name}": "" for name in re.findall(r"body: (\S+)", text)}
    assert len(plan(text, files=bodies)) == 1


def test_the_catalog_table_is_current():
    command = [sys.executable, REPOSITORY / "tools/catalog_table.py"]
    table = subprocess.check_output(command, text=True)
    assert (REPOSITORY / "docs/catalog.md").read_text() == table, "its third line says how to regenerate it"
    assert re.findall(r"(?m)^\| \[(\w+)", table) == list(catalog())


def test_every_page_is_in_the_readme():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_every_command_and_option_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    commands = typer.main.get_command(app).commands
    assert [n for n in commands if f"| `opgen {n}" not in (REPOSITORY / "docs/commands.md").read_text()] == []
    options = {tuple(each.opts) for command in commands.values() for each in command.params}
    assert [names for names in options if names[0][0] == "-" and not any(n in manual for n in names)] == []


def _anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists() and (not anchor or anchor in _anchors(path)), (target, anchor)


def test_the_files_that_the_architecture_names_exist():
    paths = re.findall(
        r"`((?:opgen|templates|tests)/[\w/.]+)`", (REPOSITORY / "docs/architecture.md").read_text()
    )
    assert len(paths) > 15
    assert [path for path in paths if not (REPOSITORY / path).exists()] == []

import json
from types import SimpleNamespace

import pytest

from opgen.cli import probing
from opgen.cli.app import app
from opgen.errors import OpgenError
from opgen.probe import machines, programs
from opgen.sim.recipes import cache_folder
from opgen.toolchain import cann


@pytest.fixture
def doctor(monkeypatch, tmp_path, capsys):
    """Runs `opgen doctor --chip` where there is no CANN until a test installs one. `only` names probes."""
    monkeypatch.setenv("OPGEN_CACHE_DIR", str(cache_folder()))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for variable in ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(cann, "SYSTEM_PREFIX", tmp_path / "system")
    monkeypatch.setattr(machines.Chip, "timing", (1, 1))
    monkeypatch.chdir(tmp_path)

    def run(*options, only=None):
        def chosen(arch):
            return [
                probe for probe in programs.all_probes(arch) if not only or probe.name in ("control", *only)
            ]

        monkeypatch.setattr(probing, "all_probes", chosen)
        result = SimpleNamespace(error="", status=0, report=None)
        try:
            app(["doctor", "--chip", *options], standalone_mode=False)
        except OpgenError as error:
            result.error, result.status = str(error), error.exit_status
        result.printed = capsys.readouterr().out
        if (path := tmp_path / "opgen-chip-report.json").exists():
            result.text = path.read_text()
            result.report = json.loads(result.text)
            result.questions = {question["name"]: question for question in result.report["questions"]}
            result.unlike = {
                name: q["verdict"] for name, q in result.questions.items() if q["verdict"] != "same"
            }
        return result

    return run

"""Follows a page of the manual as its reader would.

A block whose first line is `# PATH` is saved there. Each line of an `sh` block is run, and must fail if it
ends in `# fails`. The lines of a `text` block must be in the last command's output, with ... for any text.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

_BLOCK = re.compile(r"(?ms)^```(\w+)\n(.*?)^```")
# These install opgen and run its own tests. test_installed.py stands for the former.
_NOT_FOLLOWED = ("pip install ", "scripts/")


def user_environment(programs=Path(sys.executable).parent):
    """As on a machine without CANN, and outside the device that other tests start."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("ASCEND_", "OPGEN_SIM_"))}
    return env | {"PATH": f"{programs}{os.pathsep}{env['PATH']}"}


def shell(line, folder, env):
    """Returns the status, the output, and the folder that the shell ends in."""
    script = f'{line}\nstatus=$?; printf "\\0%s" "$PWD"; exit $status'
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    output, _, last_folder = done.stdout.rpartition("\0")
    assert "Traceback" not in output, output
    return done.returncode, output, Path(last_folder)


def follow(page, folder, env):
    """Returns the folder that the reader ends in, and each command's output."""
    outputs = []
    for language, text in _BLOCK.findall(page.read_text()):
        if named := re.match(r"# (\S+\.\w+)\n", text):
            (folder / named[1]).write_text(text)
        elif language == "sh":
            for line in (line for line in text.splitlines() if not line.startswith(_NOT_FOLLOWED)):
                status, output, folder = shell(line, folder, env)
                assert (status != 0) == line.endswith("# fails"), f"{line}\n{output}"
                outputs.append(output)
        elif language == "text":
            for line in text.splitlines():
                pattern = ".*".join(map(re.escape, line.split("...")))
                assert re.search(pattern, outputs[-1]), f"{line}\n{outputs[-1]}"
    return folder, outputs

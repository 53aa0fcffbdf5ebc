"""The process in which a hand-written folder is tested. It takes the folder, its library and the request."""

import json
import sys
from pathlib import Path

from opgen.cli import worker
from opgen.cli.folder_testing import project_or_current_folder
from opgen.cli.test_session import Job
from opgen.sim.cann_operator import load_operator
from opgen.verify.exported.handwritten_request import Request
from opgen.verify.exported.handwritten_trial import folder_bench


def run(words: list[str], job: Job) -> bool:
    folder, library, request = Path(words[0]), Path(words[1]), Request(**json.loads(words[2]))
    project = project_or_current_folder()
    sys.path += map(str, (Path.cwd(), project.root, folder))  # for the reference's module
    bench = folder_bench(folder, load_operator(library), request)
    return worker.run_benches(project, [(f"{folder.name} (hand-written)", bench)], job)


if __name__ == "__main__":
    worker.main(run)

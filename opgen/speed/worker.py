"""The process that does a workbench's job."""

import importlib
import pickle
import pkgutil
import sys
import warnings
from pathlib import Path

from opgen.errors import OpgenError, UsageError
from opgen.speed.workbench import PACKAGE


def main(question: Path, answer: Path) -> int:
    warnings.filterwarnings("ignore", category=UserWarning, module="opgen")
    try:
        importlib.import_module(PACKAGE)
        function, arguments = pickle.loads(question.read_bytes())
        result = pkgutil.resolve_name(function)(*arguments)
    except UsageError as error:
        result = UsageError(str(error))  # a SpecError does not survive pickling
    except (OpgenError, RuntimeError, ImportError, OSError) as error:  # the device reports by RuntimeError
        result = OpgenError(str(error))
    except KeyboardInterrupt:
        return 130
    answer.write_bytes(pickle.dumps(result))
    return int(isinstance(result, OpgenError))


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))

"""Sharing many independent jobs among the machine's cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_JOBS_PER_WORKER = 8  # fewer do not repay a worker's start
_run_job: Callable[[int], Any]  # set in each worker


def _start_worker(run_job: Callable[[int], Any]) -> None:
    global _run_job
    _run_job = run_job

    def end_with_parent() -> None:
        """A worker that outlived a killed run would keep the project's lock."""
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=end_with_parent, daemon=True).start()


def _work(index: int) -> Any:
    return _run_job(index)


def in_parallel(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results, in order. Only they are pickled, so a job sees the very objects that its caller has."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    workers = min(cores, len(items) // _JOBS_PER_WORKER)
    if workers < 2:
        return list(map(job, items))
    fork = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(workers, fork, _start_worker, (lambda index: job(items[index]),)) as pool:
        return list(pool.map(_work, range(len(items))))

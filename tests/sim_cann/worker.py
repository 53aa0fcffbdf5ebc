"""Calls operators on the simulated device, for tests in another process. Requests and replies are pickles."""

import os
import pickle
import sys
from functools import cache

import torch

from opgen.sim.cann_operator import load_operator

load = cache(load_operator)


def call(library, inputs, options):
    @cache
    def on_device(tensor):  # the same tensor stays the same
        return None if tensor is None else tensor.npu()

    if "outputs" in options:
        options["outputs"] = [on_device(tensor) for tensor in options["outputs"]]
    operator = load(library)
    outputs = operator(*map(on_device, inputs), **options)
    after = [None if tensor is None else on_device(tensor).cpu() for tensor in inputs]
    return [output.cpu() for output in outputs], operator.last_launch, after


def main():
    torch.set_num_threads(1)
    while sys.stdin.buffer.peek(1):
        library, inputs, options, os.environ["OPGEN_SIM_AICPU_CORES"] = pickle.load(sys.stdin.buffer)
        try:
            reply = call(library, inputs, options)
        except Exception as error:
            reply = error
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()

"""Pooling, depthwise convolution and resampling against PyTorch, by the graph's meaning and with no build."""

import random
import warnings
from functools import cache, partial

import pytest
import torch
from support.graph_meaning import ERRORS, analysed, difference, in_python, loaded, run
from support.window_calls import FAMILIES, described, drawn_call, with_ties_and_specials


@cache
def operator_of(name):
    family = FAMILIES[name]
    return analysed(loaded(family.schema(name), ["float32"], **family.keys), family.text)


@pytest.mark.parametrize("name", FAMILIES)
def test_random_calls_give_what_pytorch_gives_or_raise_where_it_does(name, exhaustive):
    chance, faults, answered = random.Random(0), [], 0
    for turn in range(1000 if exhaustive else 40):
        arguments = drawn_call(name, chance, longest=7, is_wild=turn % 2)
        if turn % 3 == 0 and FAMILIES[name].has_exact_taps:
            arguments = with_ties_and_specials(arguments, chance)
        theirs = partial(in_python, FAMILIES[name].text, **arguments)
        with warnings.catch_warnings(action="ignore"):
            fault = difference(partial(run, operator_of(name), *arguments.values()), theirs)
            try:
                answered += bool(theirs())
            except ERRORS:
                pass
        faults += [f"{described(arguments)}: {fault[:100]} ... {fault[-150:]}"] * bool(fault)
    assert not faults, "\n".join([f"{len(faults)} differ", *faults[:4]])
    assert answered >= 8

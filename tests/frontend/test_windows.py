"""Pooling, depthwise convolution and resampling against PyTorch, by the graph's meaning and with no build."""

import random
import warnings
from contextlib import suppress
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
            with suppress(*ERRORS):
                answered += bool(theirs())
        faults += [f"{described(arguments)}: {fault[:100]} ... {fault[-150:]}"] * bool(fault)
    assert not faults, "\n".join([f"{len(faults)} differ", *faults[:4]])
    assert answered >= 8


@pytest.mark.parametrize("name", ["sampled2", "sampled3"])
def test_a_grid_over_planes_that_do_not_fit_ub(name, exhaustive):
    chance, family = random.Random(1), FAMILIES[name]
    for _ in range(200 if exhaustive else 12):
        arguments = drawn_call(name, chance, longest=3, is_wild=True)
        x = arguments["x"]
        length = 2**15 // max(x.shape[2:-1].numel(), 1) + 1
        arguments["x"] = x[..., :1] + torch.linspace(-1, 1, length).square() if x.numel() else x
        ours, theirs = (
            partial(run, operator_of(name), *arguments.values()),
            partial(in_python, family.text, **arguments),
        )
        assert difference(ours, theirs) == "", described(arguments)


def _spelt(value, tensors):
    if torch.is_tensor(value):
        tensors[f"t{len(tensors)}"] = value
        return f"t{len(tensors) - 1}"
    return repr(tuple(value) if isinstance(value, torch.Size) else value)


def _is_refused(name, sample):
    """A convolution that is not depthwise, and bicubic sampling."""
    if not name.startswith("conv"):
        return sample.kwargs.get("mode") == "bicubic" or bool(sample.kwargs.get("antialias"))
    return sample.kwargs.get("groups", 1) != sample.input.size(1 - sample.args[0].dim())


POOLS = [f"{kind}_pool{n}d" for kind in ("max", "avg", "adaptive_max", "adaptive_avg") for n in (1, 2, 3)]


@pytest.mark.parametrize("name", [*POOLS, "conv1d", "conv2d", "interpolate", "grid_sample"])
def test_pytorchs_own_samples(name, exhaustive, monkeypatch):
    from torch.testing._internal.common_methods_invocations import op_db

    monkeypatch.setattr("torch.testing._internal.common_utils.extract_test_fn", lambda: None)
    infos = [info for info in op_db if info.name == f"nn.functional.{name}"]
    samples = [
        s for info in infos for s in info.sample_inputs("cpu", torch.float32) if not _is_refused(name, s)
    ]
    faults = []
    for sample in samples if exhaustive else random.Random(0).sample(samples, min(len(samples), 12)):
        tensors = {}
        texts = [_spelt(value, tensors) for value in (sample.input, *sample.args)]
        texts += [f"{key}={_spelt(value, tensors)}" for key, value in sample.kwargs.items()]
        text, has_indices = (
            f"F.{name}({', '.join(texts)})",
            sample.kwargs.get("return_indices")
            or ("max" in name and any(each is True for each in sample.args)),
        )
        schema = (
            f"op(Tensor {', Tensor '.join(tensors)}) -> {'(Tensor, Tensor)' if has_indices else 'Tensor'}"
        )
        operator = analysed(loaded(schema), text)
        with warnings.catch_warnings(action="ignore"):
            fault = difference(partial(run, operator, *tensors.values()), partial(in_python, text, **tensors))
        faults += [f"{text} of {described(tensors)}: {fault[:100]} ... {fault[-150:]}"] * bool(fault)
    assert samples and not faults, "\n".join([f"{len(faults)} differ", *faults[:4]])

"""The catalog on the sample and reference inputs of PyTorch's own test suite.

Without --exhaustive, it takes every sample input and a part of the smaller reference inputs.
"""

import collections
import itertools
import json
import math
import warnings
from functools import partial

import pytest
import torch
from support.graph_meaning import analysed, difference, in_python, loaded, run

from opgen.project.catalog import catalog as catalog_files
from opgen.spec.source import SpecError
from opgen.verify.accuracy import wrong_elements
from opgen.verify.inputs import moved, torch_dtype
from opgen.verify.noise import Noise
from opgen.verify.widening import Widening

WITHOUT_OPINFO = {"adamw_step", "bias_gelu", "silu_mul", "swiglu", "geglu", "rotary_embedding"}
WITHOUT_OPINFO |= {"add_rms_norm", "add_rms_norm_quant", "dynamic_quant"}
WITHOUT_OPINFO |= {"apply_penalties", "mrope", "qkv_norm_rope"}
WITHOUT_OPINFO |= {"moe_gating_top_k_softmax", "moe_permute", "top_k_top_p"}
WITHOUT_OPINFO |= {"causal_conv1d_update", "moe_combine", "reshape_and_cache"}
SORTS = {"sort", "argsort", "topk", "kthvalue", "median"}
GENERATORS = {"arange", "eye", "full", "linspace", "logspace"}
NAMES = sorted(set(catalog_files()) - WITHOUT_OPINFO - SORTS)
SUPPORTED = {torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64}
SUPPORTED |= {torch.float16, torch.bfloat16, torch.float32}
# Keywords that leave the result's values as they are.
NO_BEARING = {"inplace", "device", "requires_grad", "sparse", "scale_grad_by_freq"}


@pytest.fixture(scope="module")
def infos():
    from torch.testing._internal.common_methods_invocations import op_db

    found = collections.defaultdict(list)
    for info in op_db:
        if not info.name.startswith("masked.") and info.variant_test_name != "complex":
            found[info.name.rpartition(".")[2]].append(info)
    return found


@pytest.fixture(autouse=True)
def _without_stack_searches(monkeypatch):
    """OpInfo reads the source of every frame to find a unittest case, which takes longer than the tests."""
    monkeypatch.setattr("torch.testing._internal.common_utils.extract_test_fn", lambda: None)


def _exclusion(name, sample):
    """Why a sample is left out, if it is."""
    values = [sample.input, *sample.args, *sample.kwargs.values()]
    if name in GENERATORS and any(isinstance(value, torch.Tensor) for value in values):
        return "a bound is a tensor, where the generator takes numbers"
    if sample.kwargs.get("dtype") is torch.float64:
        return "float64 is asked for, which the AI Core lacks"
    if sample.kwargs.get("num_classes") == -1:
        return "the number of classes would depend on the values"
    if name == "cross_entropy" and ("weight" in sample.kwargs or sample.args[0].is_floating_point()):
        return "the operator takes class indices without weights, and a formula takes the rest"
    if name == "gather" and sample.args[1].dtype is torch.uint8:
        return "an empty index of a dtype that indices cannot have"
    if name == "bincount" and sample.kwargs.get("weights") is not None:
        return "integer weights give float64, which the AI Core lacks"
    if name == "scatter" and ("reduce" in sample.kwargs or not torch.is_tensor(sample.args[2])):
        return "the operator is the overload with a tensor and no reduce, and a formula takes the rest"
    if name == "searchsorted" and not torch.is_tensor(sample.args[0]):
        return "the operator takes a tensor of values, and a formula also a number"
    if "max_norm" in sample.kwargs:
        return "max_norm belongs to F.embedding, and the operator is torch.embedding"
    if name not in GENERATORS and not isinstance(sample.input, torch.Tensor):
        return "the first operand is a Python number, and no overload takes one there"
    if any(isinstance(value, complex) for value in values):
        return "a complex number"
    if any(isinstance(value, torch.Tensor) and value.dtype not in SUPPORTED for value in values):
        return "an operand is float64 or complex, which the AI Core lacks"
    return ""


def _ours(ops, name, sample):
    def on_device(value):
        return moved(value, "npu") if isinstance(value, torch.Tensor) else value

    first, *rest = map(on_device, (sample.input, *sample.args))
    keywords = {key: on_device(value) for key, value in sample.kwargs.items() if key not in NO_BEARING}
    if name == "embedding":  # its OpInfo calls F.embedding, which counts padding_idx from the end
        keywords = {key: value % len(first) for key, value in keywords.items()}
    if name in ("var", "std") and rest and isinstance(rest[0], bool):  # PyTorch's overload without dim
        rest = [None, *rest]
    if name == "where":  # its OpInfo puts the condition second
        first, rest[0] = rest[0], first
    if name == "masked_fill" and isinstance(rest[1], torch.Tensor):
        rest[1] = rest[1].item()
    if name == "bincount":  # the caller gives the length
        keywords = {"weights": None, "minlength": len(sample.input.bincount(**sample.kwargs))}
    if name == "repeat_interleave":
        first, keywords = (first, keywords) if "dim" in keywords else (first.flatten(), keywords | {"dim": 0})
        keywords["repeats"] = torch.as_tensor(sample.kwargs["repeats"]).npu()
        keywords["output_size"] = sample.input.repeat_interleave(**sample.kwargs).size(keywords["dim"])
    if name == "searchsorted":
        is_int32, side, sorter = (keywords.pop(key, None) for key in ("out_int32", "side", "sorter"))
        first = first if sorter is None else first.gather(-1, sorter)
        found = ops.searchsorted(first, *rest, right=keywords.get("right") or side == "right").cpu()
        return found.int() if is_int32 else found
    found = getattr(ops, name)(first, *rest, **keywords)
    return tuple(each.cpu() for each in found) if isinstance(found, tuple) else found.cpu()


def _theirs(info, sample, float_dtype=None):
    def widened(value):
        if isinstance(value, torch.dtype) and value.is_floating_point:
            return float_dtype or value
        is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
        return value.to(float_dtype or value.dtype, copy=True) if is_float else value

    keywords = {key: widened(value) for key, value in sample.kwargs.items()}
    return info.op(*map(widened, (sample.input, *sample.args)), **keywords)


def _is_right(got, native, name, info, sample):
    """Results that depend on the dtype itself are not taken from widened inputs."""
    if isinstance(native, tuple):  # values that are elements of the input, and their indices
        pairs = zip(got, native, strict=True)
        return all(a.dtype == b.dtype and a.shape == b.shape and torch.equal(a, b) for a, b in pairs)
    if (got.dtype, got.shape) != (native.dtype, native.shape):
        return False
    if not native.is_floating_point() or name == "nan_to_num":
        return torch.equal(got, native)

    def in_float64():
        with Widening(torch.float64):
            return _theirs(info, sample, torch.float64)

    def with_rounding_noise():
        generator = torch.Generator().manual_seed(0)
        for turn in range(24):
            with Noise(generator, turn):
                result = _theirs(info, sample, torch.float32)
            yield result

    wide = _theirs(info, sample, torch.float32)
    return not wrong_elements(got, wide, in_float64, with_rounding_noise, None).any()


def _samples(info, dtype, exhaustive):
    yield from info.sample_inputs("cpu", dtype)
    references = info.reference_inputs("cpu", dtype)
    if exhaustive:
        yield from references
    elif dtype in (torch.float32, torch.int64):
        small = (s for s in references if not isinstance(s.input, torch.Tensor) or s.input.numel() < 10_000)
        yield from itertools.islice(small, 0, None, 3)


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
@pytest.mark.parametrize("name", NAMES)
def test_samples(catalog, infos, exhaustive, record_property, name):
    listed = [torch_dtype(dtype) for dtype in catalog.planned[name].operator.spec.dtypes]
    counts, faults = collections.Counter(), []
    for info, dtype in itertools.product(infos[name], listed):
        is_all_left_out = info.variant_test_name == "tensor_overload"  # and slow to count
        if dtype not in info.supported_dtypes("cpu") or (is_all_left_out and not exhaustive):
            continue
        torch.manual_seed(0)
        with warnings.catch_warnings(action="ignore"):
            samples = list(_samples(info, dtype, exhaustive))
        for sample in samples:
            if reason := _exclusion(name, sample):
                counts[reason] += 1
                continue
            try:
                native = _theirs(info, sample)
            except RuntimeError:
                counts["PyTorch raises"] += 1
                continue
            try:
                got = _ours(catalog.ops, name, sample)
            except RuntimeError as error:
                faults.append(f"{sample.summary()}: {error}")
                continue
            counts["compared"] += 1
            if not _is_right(got, native, name, info, sample):
                faults.append(f"{sample.summary()}: got {got}, expected {native}")
    record_property("counts", json.dumps(counts))
    assert not faults, f"{len(faults)} of {counts['compared']}: {faults[0][:1500]}"
    assert counts["compared"] > 0


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64, torch.uint8], ids=str)
@pytest.mark.parametrize("name", sorted(SORTS))
def test_samples_of_sorts(ops, infos, name, dtype):
    """Only a stable sort has one right answer for the positions of ties."""
    (info,) = infos[name]
    for sample in info.sample_inputs("cpu", dtype):
        x, keywords = sample.input, {key: value for key, value in sample.kwargs.items() if key != "stable"}
        named = (
            dict(
                zip(["k"] * (name in ("topk", "kthvalue")) + ["dim", "descending"], sample.args, strict=False)
            )
            | keywords
        )
        if name == "median" and "dim" not in named:  # the operator is the overload with dim
            continue
        found = getattr(ops, name)(moved(x, "npu"), *sample.args, **keywords)
        if name == "argsort":
            expected = x.argsort(
                dim=named.get("dim", -1), descending=named.get("descending", False), stable=True
            )
            assert torch.equal(found.cpu(), expected)
            continue
        (values, indices), expected = (each.cpu() for each in found), _theirs(info, sample)
        dim, is_dropped = named.get("dim", -1), indices.dim() < x.dim()
        assert torch.equal(
            x.gather(dim, indices.unsqueeze(dim) if is_dropped else indices).view_as(values), values
        )
        if name == "topk":  # with sorted=False, in any order
            values, expected = values.sort(dim).values, expected.values.sort(dim)
        assert torch.equal(values, expected.values)


def test_only_fused_operators_lack_an_opinfo(infos):
    assert set(catalog_files()) - set(infos) == WITHOUT_OPINFO


REFUSED = ("float64", "a diagonal", "through a mask", "running statistics")
FUNCTIONAL = """
    pixel_shuffle pixel_unshuffle group_norm instance_norm batch_norm prelu cosine_similarity
    pairwise_distance smooth_l1_loss huber_loss binary_cross_entropy binary_cross_entropy_with_logits
    kl_div poisson_nll_loss gaussian_nll_loss soft_margin_loss multilabel_soft_margin_loss
    hinge_embedding_loss margin_ranking_loss cosine_embedding_loss triplet_margin_loss multi_margin_loss
    multilabel_margin_loss
""".split()
# These have no entry in the catalog, or one with fewer arguments, so their graphs are evaluated.
IN_FORMULAS = {
    **{name: f"torch.{name}" for name in "matmul mm bmm mv dot outer roll flip movedim".split()},
    **{name: f"F.{name}" for name in ("linear", "pad")},
    **{name: f"t0.{name}" for name in "repeat new_zeros new_ones new_full T mT".split()},
    **{name: f"torch.{name}" for name in "tile fliplr flipud diag diag_embed diagonal trace nansum".split()},
    **{name: f"torch.{name}" for name in "var_mean std_mean gcd lcm angle i0".split()},
    **{name: f"torch.special.{name}" for name in "i0e i1 i1e entr erfcx ndtr ndtri log_ndtr".split()},
    **{name: f"F.{name}" for name in FUNCTIONAL},
    "unfold": "F.unfold",
    "einsum": "torch.einsum",
    **{name: f"torch.{name}" for name in "index_select index_fill index_put take scatter".split()},
    **{name: f"torch.{name}" for name in ("bucketize", "searchsorted")},
}


def _as_formula(name, sample):
    """The text, and the tensors that it names."""
    tensors = {}

    def spelt(value):
        if torch.is_tensor(value):
            tensors[f"t{len(tensors)}"] = value
            return f"t{len(tensors) - 1}"
        if isinstance(value, tuple | list):
            return f"({''.join(spelt(item) + ', ' for item in value)})"
        return f"float('{value}')" if value in (math.inf, -math.inf) else repr(value)

    values = [sample.args[0], sample.input] if name == "einsum" else [sample.input, *sample.args]
    texts = [spelt(value) for value in values][IN_FORMULAS[name].startswith("t0") :]
    texts += [f"{key}={spelt(value)}" for key, value in sample.kwargs.items() if key not in NO_BEARING]
    return IN_FORMULAS[name] + (f"({', '.join(texts)})" if name not in ("T", "mT") else ""), tensors


@pytest.mark.parametrize("name", IN_FORMULAS)
def test_samples_in_a_formula(infos, name, exhaustive):
    variants = ("", "constant", "reflect", "replicate", "replicate_negative", "circular")
    own = [info for info in infos[name] if info.variant_test_name in variants and info.name != "unfold"]
    own = own if name == "pad" else own[:1]
    faults, compared, dtype = [], 0, torch.int32 if name in ("gcd", "lcm") else torch.float32
    for sample in (
        sample
        for info in own
        for sample in itertools.islice(
            info.sample_inputs("cpu", dtype),
            40 if name in (*FUNCTIONAL, "unfold") and not exhaustive else None,
        )
    ):
        if name == "batch_norm" and sample.input.dim() < 2:  # PyTorch reads a size that is not there
            continue
        text, tensors = _as_formula(name, sample)
        integers = {
            key: ["int64", "int32"] for key, t in tensors.items() if t.dtype in (torch.int64, torch.int32)
        }
        integers |= {key: ["bool"] for key, t in tensors.items() if t.dtype is torch.bool}
        try:
            results = "(Tensor, Tensor)" if name.endswith("_mean") else "Tensor"
            blank = loaded(f"op(Tensor {', Tensor '.join(tensors)}) -> {results}", arg_dtypes=integers)
            operator = analysed(blank, text)
        except SpecError as error:
            assert any(reason in str(error) for reason in REFUSED), text
            continue
        compared += 1
        with warnings.catch_warnings(action="ignore"):
            fault = difference(partial(run, operator, *tensors.values()), partial(in_python, text, **tensors))
        faults += [f"{text} of {sample.summary()}: {fault[:300]}"] * bool(fault)
    assert faults == []
    assert compared > 0

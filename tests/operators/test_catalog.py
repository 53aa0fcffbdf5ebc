"""Every operator of the catalog: the cases of `opgen test`, and PyTorch's own checks of a custom operator."""

import pytest
import torch
from torch.testing._internal.optests import aot_autograd_check
from torch.utils._pytree import tree_leaves

from opgen.dtypes import Dtype
from opgen.project.catalog import catalog as catalog_files
from opgen.spec.model import Variant
from opgen.verify.cases import Case, Form, usual_setting
from opgen.verify.inputs import make_arguments, moved
from opgen.verify.sketched_cases import small_case
from opgen.verify.values import ValueSource

NAMES = sorted(catalog_files())
# With requires_grad, test_autograd_registration refuses any device but the CPU and CUDA.
WITH_GRADIENTS = ("test_schema", "test_faketensor", "test_aot_dispatch_dynamic")
# The last of those adds the results up in place, and so cannot start with integers.
INTEGERS_FIRST = ("dynamic_quant", "add_rms_norm_quant")


def test_each_file_is_named_after_its_operator(catalog):
    assert sorted(catalog.planned) == NAMES
    assert len(NAMES) >= 150


@pytest.mark.parametrize("name", NAMES)
def test_matches_pytorch(catalog, name):
    outcome = catalog.run_cases(name)
    assert outcome.failures == []
    planted = sum(bool(case.planted) for case in catalog.cases(name))  # with a bad index or divisor
    assert outcome.raised >= planted
    # These have so many indices that the planted ones alone are a quarter of their cases.
    is_about_indices = catalog_files()[name].parent.name in ("indexed", "serving") or name == "cross_entropy"
    assert outcome.passed > 3 * (outcome.raised - planted * is_about_indices + outcome.unanswered)


def _call(entry, mode="call", requires_grad=False):
    spec = entry.operator.spec
    dtype = spec.dtypes[0]
    forms = (Form((4, 6), "reversed"), Form((6,)))
    if entry.operator.is_staged:
        case = small_case(entry.kernels[0], dtype)
    else:
        case = Case(dtype, forms, mode=mode, others=usual_setting(entry.kernels[0], dtype))
    arguments, _ = make_arguments(entry.operator, case, ValueSource(torch.Generator().manual_seed(0)))
    for name, value in arguments.items():
        if isinstance(value, torch.Tensor):
            is_float = value.is_floating_point()
            inside_every_domain = (
                value.abs().frac() * 0.8 + (1.1 if spec.name == "acosh" else 0.1) if is_float else value
            )
            arguments[name] = moved(inside_every_domain, "npu").requires_grad_(requires_grad and is_float)
    declared = spec.schema.arguments
    positional = tuple(arguments[a.name] for a in declared if not a.keyword_only)
    return positional, {a.name: arguments[a.name] for a in declared if a.keyword_only}


@pytest.mark.parametrize("name", NAMES)
def test_opcheck(catalog, exhaustive, name):
    entry, packet = catalog.planned[name], getattr(catalog.ops, name)
    spec = entry.operator.spec
    torch.library.opcheck(packet.default, *_call(entry))
    if name in INTEGERS_FIRST:
        call = _call(entry, requires_grad=True)
        torch.library.opcheck(packet.default, *call, test_utils=WITH_GRADIENTS[:-1])
        aot_autograd_check(lambda *values: packet(*values)[::-1], *call, dynamic=True)
    elif entry.operator.backward:
        torch.library.opcheck(packet.default, *_call(entry, requires_grad=True), test_utils=WITH_GRADIENTS)

    # The variants share all their host code, so a few operators stand for the rest.
    if not exhaustive and name not in ("add", "clamp", "gelu", "lt", "where", "bitwise_and", "amax", "tril"):
        return
    positional, keywords = _call(entry)
    if Variant.SCALAR in spec.variants:
        torch.library.opcheck(packet.Scalar, *_call(entry, "scalar"))
        if entry.operator.backward and spec.dtypes[0] is Dtype.FLOAT32:
            torch.library.opcheck(packet.Scalar, *_call(entry, "scalar", True), test_utils=WITH_GRADIENTS)
    if Variant.OUT in spec.variants:
        out = torch.zeros_like(packet(*positional, **keywords))
        torch.library.opcheck(packet.out, positional, {**keywords, "out": out})
    if Variant.INPLACE in spec.variants:
        torch.library.opcheck(getattr(catalog.ops, f"{name}_").default, positional, keywords)


def _reversed_in_memory(value):
    if not isinstance(value, torch.Tensor) or value.device.type == "cpu":
        return value
    order = list(reversed(range(value.dim())))
    permuted = value.detach().cpu().permute(order).contiguous().permute(order)
    return moved(permuted, "npu").requires_grad_(value.requires_grad)


@pytest.mark.parametrize("name", NAMES)
def test_no_call_falls_back_on_aten(catalog, profiled, name):
    """With all its tensors dense, with all permuted, and with only the first so. The gradient counts too."""
    entry = catalog.planned[name]
    for count in (0, 1, len(entry.operator.arguments)):
        positional, keywords = _call(entry, requires_grad=bool(entry.operator.backward))
        permuted = [_reversed_in_memory(v) if at < count else v for at, v in enumerate(positional)]
        if count and ".view(" in entry.operator.spec.compute.value:  # which PyTorch may refuse too
            try:
                getattr(catalog.ops, name)(*permuted, **keywords)
            except RuntimeError as error:
                assert "view" in str(error)
                continue
        with profiled() as forward:
            results = getattr(catalog.ops, name)(*permuted, **keywords)
        results = [each for each in tree_leaves(results) if each is not None and each.requires_grad]
        seeds = [_reversed_in_memory(torch.ones(each.shape, dtype=each.dtype).npu()) for each in results]
        leaves = [each for each in tree_leaves((permuted, keywords)) if getattr(each, "requires_grad", False)]
        with profiled() as backward:
            if results:
                torch.autograd.grad(results, leaves, seeds, allow_unused=True)
        assert forward.fallbacks + backward.fallbacks == []

"""Every spelling of every function, held against torch itself: a call means the same, or is refused."""

import ast
import functools
import inspect
import itertools
import math
import random
import warnings

import pytest
import torch
import torch.nn.functional as F
from support.graph_meaning import ERRORS, analysed, difference, in_python, loaded, run

from opgen.frontend.library import public_names
from opgen.frontend.overloads import PREFIXES, overloads
from opgen.frontend.unsupported import torch_names
from opgen.spec.source import SpecError

HOMES = {"torch": torch, "F": F, "special": torch.special, "linalg": torch.linalg, "Tensor": torch.Tensor}
SPELLINGS = sorted(overloads())
DTYPES = "float32 float16 bfloat16 int64 int32 int8 uint8 bool".split()
TENSORS = {
    "x": torch.tensor([[1.5, -2, 3.25], [-4, 5, 0.5]]),
    "y": torch.tensor([[2, 1, 3], [1, 7, 2.5]]),
    "w": torch.tensor([2, 1, 3.5]),
    "z": torch.tensor(2.0),
    "m": torch.tensor([[True, False, True], [False, False, True]]),
    "i": torch.tensor([1, 0, 1]),
}
# What may be given for each type. A parameter's name may call for something more particular.
SAMPLES = {
    "Tensor": ["y", "w", "z"],
    "Tensors": ["(x, y)", "[y, x, y]"],
    "Scalar": ["2", "0.5", "-1", "True"],
    "float": ["0.25", "2"],
    "int": ["1", "0", "-1", "2"],
    "Ints": ["(0, 1)", "[1]", "(3,)", "(3, 2)", "(2, 3)", "(1, 0)"],
    "Numbers": ["2", "0.5", "True", "[1, 300]", "[[1, 0.5], [True, -2]]", "[]", "x.shape"],
    "bool": ["True", "False"],
    "str": ["'floor'", "'trunc'", "'tanh'", "'sum'", "'none'", "'fro'"],
    "dtype": ["torch.float32", "torch.int32", "torch.float16"],
    "Device": ["x.device"],
    "None": ["None"],
}
BY_NAME = {"condition": ["m"], "mask": ["m"], "index": ["i"], "indices": ["i"], "num_classes": ["3"]}
ALONG = {"index": ["i[None]", "i[:2, None]", "i"], "dim": ["0", "-1"]}
BY_CHANNEL = {
    "input": ["x[..., None] * w", "x"],
    **{
        key: ["w", "w", "w", "None", "None", "w[:2]"]
        for key in "weight bias running_mean running_var".split()
    },
}
# PyTorch writes these with several functions, each of which rounds to its own operands' dtype.
COMPOSITES = """
    binary_cross_entropy_with_logits cosine_embedding_loss cosine_similarity gaussian_nll_loss kl_div
    multilabel_soft_margin_loss poisson_nll_loss hinge_embedding_loss margin_ranking_loss pairwise_distance
    triplet_margin_loss triplet_margin_with_distance_loss huber_loss soft_margin_loss
""".split()
WINDOW = {
    "kernel_size": ["1", "1", "(1,)", "2"],
    "stride": ["1", "(2,)", "None"],
    "padding": ["0", "[0]", "1"],
    "dilation": ["1", "(2,)"],
    "output_size": ["2", "1", "(4,)", "(None, 2)"],
    "return_indices": ["False"],
}
PLANES = {1: "x", 2: "x[None]", 3: "x[None, None]"}
WINDOWS = {
    **{
        f"{kind}_pool{dims}d": WINDOW | {"input": [planes]}
        for kind in ("max", "avg", "adaptive_max", "adaptive_avg")
        for dims, planes in PLANES.items()
    },
    **{
        f"conv{dims}d": {
            "input": [planes],
            "weight": [f"y[:, None{', None' * (dims - 1)}, 1:]"],
            "bias": ["None", "w[:2]"],
            "stride": ["1", "1", "(2,)"],
            "padding": ["0", "[1]", "'same'"],
            "dilation": ["1", "(2,)"],
            "groups": ["2"],
        }
        for dims, planes in ((1, "x"), (2, "x[:, None]"))
    },
    "interpolate": {
        "input": ["x[None]"],
        "size": ["None", "5", "(2,)"],
        "scale_factor": ["None", "2", "[1.5]"],
        "mode": ["'nearest'", "'linear'", "'area'"],
        "align_corners": ["None", "None", "True"],
    },
    "grid_sample": {
        "input": ["x[None, None]"],
        "grid": ["y[None, None, :, 1:]"],
        "mode": ["'bilinear'", "'nearest'"],
        "padding_mode": ["'zeros'", "'border'", "'reflection'"],
    },
}
BY_FUNCTION = {
    **WINDOWS,
    "matmul": {"other": ["y.T", "w", "z", "y", "y.T[None]"]},
    "mm": {"mat2": ["y.T", "y", "w"]},
    "bmm": {"input": ["x[None]", "x"], "mat2": ["y.T[None]", "y[..., None]"]},
    "dot": {"input": ["x[0]", "x"]},
    "outer": {"input": ["x[0]", "x"]},
    "linear": {"weight": ["y"], "bias": ["None", "w[:2]", "w"]},
    "einsum": {"equation": ["'ij,kj'", "'ij,ij->i'", "'ij,ij,ik->k'", "'ij,kl->il'", "'...,...'"]},
    **{
        loss: {"target": ["i[:2]", "i[1:].byte()", "i", "x"], "weight": ["None", "w", "w[:2]"]}
        for loss in ("nll_loss", "cross_entropy")
    },
    **{name: {"other": ["i + 5", "y"]} for name in ("gcd", "lcm")},
    "binary_cross_entropy": {"input": ["x / 16 + 0.5", "x"], "target": ["y / 8", "y", "w / 4"]},
    "multi_margin_loss": {
        "target": ["i[:2]", "i[:2] * 3", "i"],
        "weight": ["None", "w"],
        "p": ["1", "2", "0"],
    },
    "multilabel_margin_loss": {"input": ["x", "x[0]"], "target": ["m * 3 - 1", "i - 1", "i * 3", "i"]},
    "cosine_embedding_loss": {"target": ["i[:2] * 2 - 1", "w[:2]", "z"], "input2": ["y", "w"]},
    "group_norm": {**BY_CHANNEL, "input": ["x[..., None] * w"], "num_groups": ["1", "3", "2", "0"]},
    "instance_norm": BY_CHANNEL,
    "batch_norm": BY_CHANNEL,
    "bernoulli": {"input": ["x.sigmoid()", "x"]},
    "bincount": {"input": ["i", "x"], "weights": ["None", "w", "w[:2]"], "minlength": ["2", "4"]},
    "gather": ALONG,
    "index_put": {"indices": ["(i,)", "(i, i)", "[i[:1], i + 1]"], "values": ["z", "w", "y"]},
    "scatter": {**ALONG, "reduce": ["'add'", "'multiply'", "'sum'"]},
    "scatter_add": ALONG,
    "scatter_reduce": {**ALONG, "reduce": ["'sum'", "'prod'", "'mean'", "'amax'", "'amin'", "'add'"]},
    "searchsorted": {
        "sorted_sequence": ["x", "w"],
        "side": ["None", "'left'", "'right'"],
        "sorter": ["None", "i"],
    },
    "pad": {
        "pad": ["(1, 2)", "(0, -1, 1, 0)", "(-4, 1)", "(1,)", "[1] * 6"],
        "mode": ["'constant'", "'constant'", "'reflect'", "'replicate'", "'circular'", "'edge'"],
    },
    "unfold": {
        "input": ["x[None]", "x"],
        "size": ["2", "0", "4"],
        "kernel_size": ["2", "(1, 2)", "[1]", "0"],
    },
    "pixel_shuffle": {"input": ["x.expand(4, 2, 3)", "x"]},
    "pixel_unshuffle": {"input": ["x[None, :, :2]", "x[None]"]},
    "diag": {"input": ["x", "x[0]"]},
}
WITH_INDICES = ("max", "min", "cummax", "cummin", "sort", "topk", "kthvalue", "median")
EVERYTHING = sorted({text for texts in (*SAMPLES.values(), *BY_NAME.values()) for text in texts})
EXTREMES = [-1, 0, 200, 300, -300, 70000, 2**40, True, -1.5, 7e4, 1e39, math.inf, math.nan]
# PyTorch's float16 product overflows before it meets the zero. A formula's intermediates are float32.
WIDER_PRODUCT = "('x.prod(dtype=torch.float16)', 'uint8', None): torch.float16 0.0, not torch.float16 nan"
# As docs/windows.md says, a mean or a convolution takes no integers. PyTorch's CPU has no 16-bit avg_pool3d.
WINDOW_DTYPES = ("these windows take floats'), not torch.int", '"avg_pool3d_out_frame" not implemented')


@pytest.fixture(autouse=True)
def quiet():
    with warnings.catch_warnings(action="ignore"):
        yield


def call_text(key, values, named=()):
    namespace, name = key
    arguments = [*values, *(f"{keyword}={value}" for keyword, value in dict(named).items())]
    if namespace != "Tensor":
        return f"{PREFIXES[namespace]}{name}({', '.join(arguments)})"
    return f"{arguments[0]}.{name}({', '.join(arguments[1:])})"


@functools.cache
def blank_spec(writes):
    parameters = [f"Tensor{'(a!)' * (writes and name == 'x')} {name}" for name in TENSORS]
    own = dict.fromkeys("xywz", DTYPES) | {"m": ["bool"], "i": ["int64"]}
    schema = f"op(Tensor unused, Scalar s, {', '.join(parameters)}) -> {'()' if writes else 'Tensor'}"
    return loaded(schema, arg_dtypes=own)


@functools.cache
def operator_of(text, writes):
    try:
        return analysed(blank_spec(writes), text)
    except SpecError:
        return None


def verdict(key, text, first="float32", others=None, s=0):
    """None if the formula is refused at its line, and otherwise how it differs from PyTorch."""
    text = f"torch.stack({text})" if key[1] in ("var_mean", "std_mean") else text
    text += "[0]" * (key[1] in ("chunk", "split", "unbind") or key == ("torch", "adaptive_max_pool1d"))
    operator = operator_of(text, key[1].endswith("_"))
    if not operator and key[1] in WITH_INDICES:
        operator = operator_of(text := f"{text}.indices", False)
    if not operator:
        return None
    dtypes = {name: getattr(torch, first if name == "x" else others or first) for name in "xywz"}
    tensors = {name: tensor.to(dtypes.get(name), copy=True) for name, tensor in TENSORS.items()}
    if key[1] in ("searchsorted", "bucketize"):  # PyTorch's answer is open otherwise
        tensors = {name: tensor.sort().values for name, tensor in tensors.items()}
    zeroed = text.replace("empty", "zeros")
    return difference(
        lambda: run(operator, torch.zeros(()), s, *tensors.values()),
        lambda: in_python(zeroed, s=s, **tensors),
        has_halves=key[1] in COMPOSITES and not {first, others}.isdisjoint(["float16", "bfloat16"]),
    )


def has_value(text, dtype):
    tensors = {
        name: t.to(getattr(torch, dtype), copy=True) if name in "xywz" else t for name, t in TENSORS.items()
    }
    return not raises(in_python, text, **tensors)


def assert_none_differs(verdicts):
    wrong = [f"{call}: {found}"[:300] for call, found in verdicts.items() if found]
    wrong = [
        text for text in wrong if text != WIDER_PRODUCT and not any(why in text for why in WINDOW_DTYPES)
    ]
    assert not wrong, "\n".join([f"{len(wrong)} differ", *wrong[:: 1 + len(wrong) // 3]])


def samples(key, overload, name, is_first):
    if name in (own := BY_FUNCTION.get(key[1].rstrip("_"), {})):
        return own[name]
    if (name in BY_NAME and "Tensor" in overload.types[name]) or name == "num_classes":
        return BY_NAME[name]
    if overload.types[name] == ["Fixed"]:
        return [ast.unparse(overload.function.defaults[name])]
    if is_first and overload.types[name] == ["Tensor"]:
        return (
            ["x", "i"]
            if "num_classes" in overload.types or list(overload.types) == ["input", "weight"]
            else ["x"]
        )
    return [text for kind in overload.types[name] for text in SAMPLES[kind]]


def declared_calls(key, overload, chance, count):
    """Each parameter by position, by name, and left to its default."""
    declared = overload.function.definition.args
    for _ in range(count):
        given = {
            name: chance.choice(samples(key, overload, name, not at))
            for at, name in enumerate(overload.types)
        }
        if declared.vararg:
            given.pop(declared.vararg.arg)
            starred = ["*" + chance.choice(SAMPLES["Tensors" if key[1] == "einsum" else "Ints"])]
        positional = [parameter.arg for parameter in declared.args]
        cut = len(positional) if declared.vararg else chance.randint(key[0] == "Tensor", len(positional))
        named = {
            name: text
            for name, text in given.items()
            if name not in positional[:cut]
            and (name not in overload.function.defaults or chance.random() < 0.5)
        }
        yield [*(given[name] for name in positional[:cut]), *(starred if declared.vararg else [])], named


def test_every_function_has_a_spelling_of_pytorchs_and_all_that_it_has():
    for name in public_names():
        real = {namespace for namespace, home in HOMES.items() if callable(getattr(home, name, None))}
        assert real, f"PyTorch has no {name}"
        assert {namespace for namespace in HOMES if (namespace, name) in overloads()} == real, name


def test_the_names_for_error_messages_are_pytorchs():
    if not torch.__version__.startswith("2.13"):
        pytest.skip("the list is that of torch 2.13")
    for namespace, home in HOMES.items():
        functions = {name for name in dir(home) if name[0] != "_" and inspect.isbuiltin(getattr(home, name))}
        assert functions <= torch_names()[namespace] <= set(dir(home))


@pytest.mark.parametrize("key", SPELLINGS, ids=".".join)
def test_each_overload_is_pytorchs(key, exhaustive):
    for overload in overloads()[key]:
        count = (2 + 4 * (len(overload.types) - 1) ** 2) * (10 if exhaustive else 1)
        count = min(count, 30) if key[1] in COMPOSITES and not exhaustive else count
        count = min(count, 12) if key[1] in WINDOWS and not exhaustive else count  # test_windows.py has more
        texts = [
            call_text(key, *call) for call in declared_calls(key, overload, random.Random(0), count + 50)
        ]
        dtype = "int64" if "bitwise" in key[1] or key[1].rstrip("_") in ("gcd", "lcm") else "float32"
        valid = itertools.islice((text for text in texts if has_value(text, dtype)), 3)
        verdicts = {text: verdict(key, text, dtype) for text in sorted({*texts[:count], *valid})}
        assert_none_differs(verdicts)
        is_refused = "_fault" in ast.unparse(overload.function.definition.body)
        assert is_refused or any(found == "" and has_value(text, dtype) for text, found in verdicts.items())


@pytest.mark.parametrize("key", SPELLINGS, ids=".".join)
def test_any_other_arguments_mean_the_same_or_are_refused(key, exhaustive):
    chance = random.Random(0)
    longest = max(len(overload.function.definition.args.args) for overload in overloads()[key])
    calls = [["x", *chance.choices(EVERYTHING, k=chance.randint(1, longest))] for _ in range(3 * longest**2)]
    if exhaustive:
        calls += [
            ["x", *rest] for n in range(min(longest, 3)) for rest in itertools.product(EVERYTHING, repeat=n)
        ]
    verdicts = {text: verdict(key, text) for text in sorted({call_text(key, call) for call in calls})}
    assert_none_differs(verdicts)


def one_spelling_each():
    return sorted({key[1]: key for key in reversed(SPELLINGS) if not key[1].endswith("_")}.values()) + [
        ("Tensor", name) for name in ("add_", "mul_", "div_", "sqrt_", "clamp_", "copy_", "fill_", "eq_")
    ]


@pytest.mark.parametrize("key", one_spelling_each(), ids=".".join)
def test_it_takes_the_dtypes_that_pytorch_takes_and_gives_its_dtype(key, exhaustive):
    verdicts = {}
    for overload in overloads()[key]:
        for call in declared_calls(key, overload, random.Random(1), 30 if exhaustive else 2):
            text = call_text(key, *call)
            dtypes = ["float32", "float16", "int32"] if key[1] in COMPOSITES and not exhaustive else DTYPES
            mixes = itertools.product(dtypes, dtypes if {*"ywz"} & set(names_in(text)) else [None])
            verdicts |= {(text, *mix): verdict(key, text, *mix) for mix in mixes}
    assert_none_differs(verdicts)


@pytest.mark.parametrize(
    ("text", "first", "others"),
    [
        ("F.l1_loss(x, z)", "float16", "float32"),
        ("F.mse_loss(x, z, reduction='none')", "bfloat16", "float16"),
        ("torch.linspace(0.5, 3.7, 5, dtype=x.dtype)", "int32", None),
        ("torch.linspace(-2.5, 3.7, 5, dtype=x.dtype)", "float32", None),
    ],
)
def test_losses_broadcast_before_they_promote_and_integer_linspace_truncates_its_ends(text, first, others):
    assert verdict(("torch", ""), text, first, others) == ""


def names_in(text):
    return [node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)]


WITH_A_NUMBER = """
    x+s x-s s-x x*s x/s x**s s**x x==s x<s x&s x.add(y,alpha=s) x.sub(y,alpha=s) x.addcmul(y,y,value=s)
    x.addcdiv(y,y,value=s) x.lerp(y,s) x.clamp(s) x.clamp(0,s) x.clamp_max(s) F.hardtanh(x,s,100)
    F.hardtanh(x,0,s) torch.where(m,x,s) x.masked_fill(m,s) torch.full_like(x,s)
    torch.full((2,),s,dtype=x.dtype) F.threshold(x,s,0) F.threshold(x,0,s) F.leaky_relu(x,s) F.elu(x,s)
    F.celu(x,s) F.softplus(x,s) F.softplus(x,1,s) F.hardshrink(x,s) F.softshrink(x,s) x.nan_to_num(s)
    x.logit(s) x.copysign(s) x.xlogy(s) x.isclose(y,s) x.isclose(y,0,s) F.normalize(x,eps=s)
    torch.linspace(0,s,2,dtype=x.dtype) x.sum(s) x[s:] x.unsqueeze(s)
""".split()


@pytest.mark.parametrize("text", WITH_A_NUMBER)
def test_it_raises_for_the_numbers_that_pytorch_raises_for(text):
    operator, wrong = operator_of(text, False), []
    for dtype, s in itertools.product(DTYPES, EXTREMES):
        tensors = {name: t.to(getattr(torch, dtype)) if name in "xywz" else t for name, t in TENSORS.items()}
        ours = raises(run, operator, torch.zeros(()), s, *tensors.values())
        if ours != raises(in_python, text, s=s, **tensors):
            wrong.append((dtype, s, ours))
    # pow takes no bools, but PyTorch returns early for an exponent of 1.
    assert wrong == [("bool", True, True)] * (text == "x**s")


def raises(function, *values, **named):
    try:
        function(*values, **named)
    except ERRORS:
        return True
    return False

"""Inputs for the float functions, and the measures of their error and cost."""

import itertools
import math

import numpy as np
import torch

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind
from opgen.ir.program import Assumption, Form, Loaded, Program, Stored
from opgen.ir.values import constant, load, parameter, where
from opgen.mathlib.floats import FLOAT_FUNCTIONS
from opgen.memory.allocate import allocate
from opgen.schedule.workload import workload
from support.evaluate import evaluate, products_for_sums
from support.float_cases import PYTORCH_ERRORS

HALVES = (torch.float16, torch.bfloat16)
SPECIAL_SIZES = (0, 1e-45, 1e-40, 2**-126, 1e-20, 0.25, 0.5, 1, 1.5, 2, 3, 6, 20, 100, 200, 2**23 + 1, 2**24)
SPECIALS = np.float32(
    [sign * size for size in (*SPECIAL_SIZES, 1e30, 3.4028235e38, math.inf) for sign in (1, -1)] + [math.nan]
)


def graph(case, functions=FLOAT_FUNCTIONS, at_run_time=False, source=int):
    tensors = [load(source(index), Kind.FLOAT) for index in range(case.tensors)]
    scalars = []
    for index, number in enumerate(case.scalars, case.tensors):
        kind = Kind.MASK if isinstance(number, bool) else Kind.FLOAT
        scalars.append(parameter(index, kind) if at_run_time else constant(number, kind))
    return functions[case.name](*tensors, *scalars)


def has_compounds(case):
    return bool(products_for_sums(in_dependency_order([graph(case)], lambda value: value.operands)))


def computed(case, inputs, perturb_seed=None, fused=False, **options):
    lanes = evaluate(graph(case, **options), [*inputs, *case.scalars], perturb_seed, fused)
    return torch.from_numpy(np.broadcast_to(lanes, inputs[0].shape).copy())


def expected(case, inputs):
    dtype = torch.float32 if case.rounds_as_float32 else torch.float64
    scalars = [s if isinstance(s, bool) else float(np.float32(s)) for s in case.scalars]
    return case.reference(*(torch.from_numpy(x).to(dtype) for x in inputs), *scalars).double()


def _widened(inputs):
    return [torch.from_numpy(x).double() for x in inputs]


def in_domain(case, inputs):
    return case.domain(*_widened(inputs)) if case.domain else torch.ones(len(inputs[0]), dtype=torch.bool)


def _beyond_pytorch(case, inputs, error):
    own = PYTORCH_ERRORS.get(case.name)
    return (error - own(*_widened(inputs)).nan_to_num(0, 0, 0)).clamp(min=0) if own else error


def ulp_errors(case, inputs, dtype=torch.float32, beyond_pytorch=False, **options):
    """Each lane's error in ulp of the true result. A NaN on one side only is an infinite error."""
    limits = torch.finfo(dtype)
    past_largest = 2.0 ** math.frexp(limits.max)[1]
    actual = computed(case, inputs, **options).to(dtype).double().clamp(-past_largest, past_largest)
    true = expected(case, inputs).clamp(-past_largest, past_largest)
    size = true.abs()
    if case.floor and (case.floor_in_halves or dtype not in HALVES):
        size = torch.fmax(size, case.floor(*_widened(inputs)))
    exponent = torch.frexp(size.clamp(limits.tiny, limits.max)).exponent
    error = (actual - true).abs()
    error = _beyond_pytorch(case, inputs, error) if beyond_pytorch else error
    errors = error / torch.ldexp(torch.full_like(size, limits.eps / 2), exponent)
    overflows = true.to(dtype).isinf() & (actual == true.sign() * past_largest)
    agree = overflows | (actual.isnan() & true.isnan())
    return torch.where(
        agree | ~in_domain(case, inputs), 0.0, errors.nan_to_num(nan=math.inf, posinf=math.inf)
    )


def rough_errors(case, form, inputs, **options):
    """Each lane's error by each measure of a RoughForm, in float64."""
    largest, functions = torch.finfo(torch.float32).max, {case.name: form.function}
    actual = computed(case, inputs, functions=functions, **options).double()
    true = expected(case, inputs)
    agree = (actual == true.float()) | (actual.isnan() & true.isnan()) | ~in_domain(case, inputs)
    error = torch.where(agree, 0, (actual - true).abs().nan_to_num(nan=math.inf, posinf=math.inf))
    error = _beyond_pytorch(case, inputs, error)
    size = true.abs().nan_to_num(nan=1, posinf=largest)
    return {"relative": error / size.clamp(min=2.0**-126), "absolute": error, "mixed": error / (1 + size)}


def special_inputs(case):
    return list(np.array(list(itertools.product(SPECIALS, repeat=case.tensors))).T.copy())


def mixed_floats(rng, count):
    """Any bit pattern, everyday sizes, and floats on or beside whole and half numbers, in equal shares."""
    families = [
        rng.integers(0, 2**32, count, dtype=np.uint32).view(np.float32),
        rng.standard_normal(count),
        rng.uniform(-16, 16, count),
        rng.uniform(-130, 130, count),
        rng.standard_normal(count) * 2.0 ** rng.uniform(-26, 26, count),
        rng.integers(-40, 41, count) / 2,
        rng.integers(-4, 5, count) / 2 + rng.standard_normal(count) * 2.0 ** rng.uniform(-24, -2, count),
    ]
    lanes = np.choose(rng.integers(0, len(families), count), [f.astype(np.float32) for f in families])
    return np.where(np.isnan(lanes), np.float32(math.nan), lanes)


def random_inputs(case, rng, count):
    inputs = [mixed_floats(rng, count) for _ in range(case.tensors)]
    if case.tensors == 2:
        # Independent pairs seldom reach the hard cases, so half the pairs are made to.
        x, y = (lanes[: count // 2] for lanes in inputs)
        with np.errstate(all="ignore"):
            if case.name == "pow":
                x[::2] = rng.uniform(0.69, 1.44, len(x[::2]))  # where the logarithm's series counts most
                y[:] = rng.uniform(-104, 89, len(x)) / np.log(np.abs(x))
            else:
                multiple = np.rint(rng.standard_normal(len(x)) * 2.0 ** rng.uniform(0, 26, len(x)))
                x[:] = y * multiple * (1 + rng.integers(-1, 2, len(x)) * 2.0**-23)
    return inputs


def half_inputs(case, dtype, rng):
    """All 65,536 values, widened. Further arguments take them in shuffled order."""
    lanes = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype).float().numpy()
    return [lanes, *(rng.permutation(lanes) for _ in range(case.tensors - 1))]


def program(*roots):
    planes = (where(root, 1.0, 0.0) if root.kind is Kind.MASK else root for root in roots)
    stores = tuple(Stored(at, Form.FLOAT, (plane,)) for at, plane in enumerate(planes))
    return Program("", Assumption(True, False), (), stores, frozenset())


def usual_cost(case, functions=FLOAT_FUNCTIONS):
    """Vector cycles for 64 lanes of a tile that takes no rare path, by the rates of dav-2201."""
    root = graph(case, functions, source=lambda index: Loaded(index, Form.FLOAT))
    return sum(work.cycles for work in workload(allocate(program(root))).values())

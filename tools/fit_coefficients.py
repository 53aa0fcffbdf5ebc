"""Fits the float library's approximations and writes opgen/mathlib/floats/coefficients.py.

    python tools/fit_coefficients.py [--check]

Targets come from mpmath, and the solver uses only correctly rounded operations, so every machine writes
the same file.
"""

import argparse
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray

OUTPUT = Path(__file__).resolve().parents[1] / "opgen/mathlib/floats/coefficients.py"
NODES = 300
REWEIGHTINGS = 40
FIT_PRECISION = 160
TURN_BITS = 224

Vector = NDArray[np.float64]
Curve = Callable[[Any], Any]


@dataclass(frozen=True)
class Fit:
    """A polynomial, or a ratio of two, that stands for `target`."""

    name: str
    meaning: str
    interval: tuple[float, float]
    target: Curve
    weight: Curve  # turns an error in the target into the error of the function that uses it
    degree: int
    denominator_degree: int = 0
    divided: bool = False  # written as W + P / Q, with P of a lower degree than Q


def series_fit(
    name: str, meaning: str, interval: tuple[float, float], function: Curve, degree: int, divisor: int = 0
) -> Fit:
    """function(v) = 1 + v * P(v), to the least relative error."""
    return Fit(
        name, meaning, interval, lambda v: (function(v) - 1) / v, lambda v: v / function(v), degree, divisor
    )


def of_square(function: Curve) -> Curve:
    return lambda s: function(mp.sqrt(s))


def over_argument(function: Curve) -> Curve:
    """function(x) / x, as a function of x * x."""
    return of_square(lambda x: function(x) / x)


def tail_fit(name: str, meaning: str, end: float, divisor: Curve, start: float, slope: float) -> Fit:
    return Fit(
        name,
        meaning,
        (0, end),
        lambda a: (divisor(a) - start) / a - slope,
        lambda a: a / divisor(a),
        degree=4,
        denominator_degree=4,
    )


def divided_fit(
    name: str,
    meaning: str,
    interval: tuple[float, float],
    target: Curve,
    weight: Curve,
    degrees: tuple[int, int] = (2, 2),
) -> Fit:
    return Fit(name, meaning, interval, target, weight, *degrees, divided=True)


def log_tail_fit(name: str, weight: Curve, degree: int) -> Fit:
    """`weight` is that of the tail's relative error."""
    meaning = "2 Phi(-x) = exp(x P(x))"
    return Fit(
        name, meaning, (0, 6.5), lambda a: mp.log(2 * mp.ncdf(-a)) / a, lambda a: a * weight(a), degree
    )


def raised(fit: Fit, units: float) -> Fit:
    """Held tight at 0 and aimed so many times 2^-24 high, to meet float32's pi, which is above pi."""
    return replace(
        fit,
        target=lambda v: fit.target(v) * (1 + units * 2.0**-24),
        weight=lambda v: fit.weight(v) * (5 if v < 0.01 else 1),
    )


def angle_over_sine(cosine: Any) -> Any:
    return mp.acos(cosine) / mp.sqrt(1 - cosine * cosine)


def erf_exponent(x: Any) -> Any:
    return mp.log((x / mp.erf(x)) ** 2 - x**2)


def erfinv_ratio_squared(w: Any) -> Any:
    x = mp.sqrt(-mp.expm1(-w))
    return (mp.erfinv(x) / x) ** 2


def lgamma_divisor(x: Any) -> Any:
    return (x - 1) * (x - 2) / mp.loggamma(x)


def stirling_rest(x: Any) -> Any:
    return mp.loggamma(x) - (x - 0.5) * (mp.log(x) - 1)


def digamma_root() -> Any:
    return mp.findroot(mp.digamma, 1.5)


def fits() -> Iterator[Fit]:
    root = digamma_root()

    def digamma_factor(x: Any) -> Any:
        return x * mp.digamma(x) / (x - root)

    yield Fit(
        "LOG2",
        "log2((1 + x) / (1 - x)) = 2 x / ln 2 + x s P(s)",
        (0, 0.0295),
        of_square(lambda x: 2 * (mp.atanh(x) - x) / x**3 / mp.ln2),
        lambda s: s * mp.ln2 / 2,
        3,
    )
    yield series_fit("SIN", "sin(x) / x = 1 + s P(s)", (0, 2.48), over_argument(mp.sin), 3)
    yield series_fit("COT", "x cot(x) = 1 + s P(s)", (0, 0.62), of_square(lambda x: x * mp.cot(x)), 3)
    yield series_fit("SINC", "sinc(x) = 1 + s P(s)", (0, 0.25), of_square(mp.sincpi), 3)
    yield Fit(
        "SINC_SLOPE",
        "sinc'(x) = x P(s)",
        (0, 0.25),
        of_square(lambda x: (mp.cospi(x) - mp.sincpi(x)) / x**2),
        lambda s: 0.4,
        4,
    )
    yield series_fit(
        "COS_PI",
        "cos(pi x) / (1 - 4 s) = 1 + s P(s)",
        (0, 0.25),
        of_square(lambda x: mp.cospi(x) / (1 - 4 * x * x)),
        3,
    )
    asin = divided_fit(
        "ASIN",
        "asin(x) / x = 1 + (1 - c) (W + P(c) / Q(c)), with c = sqrt(1 - s)",
        (0, 1),
        lambda c: (angle_over_sine(c) - 1) / (1 - c),
        lambda c: (1 - c) / angle_over_sine(c),
    )
    acos = divided_fit(
        "ACOS",
        "acos(x) / sqrt(2 - 2 x) = 1 + (r - sqrt(2)) (W + P(r) / Q(r)), with r = sqrt(1 + x)",
        (0, math.sqrt(2)),
        lambda r: (angle_over_sine(r / mp.sqrt(2)) - 1) / (r - mp.sqrt(2)),
        lambda r: (mp.sqrt(2) - r) / angle_over_sine(r / mp.sqrt(2)),
    )
    yield raised(asin, 1)
    yield raised(acos, 1.5)
    yield divided_fit(
        "ATAN",
        "x / atan(x) = 2 h / pi + W + P(h) / Q(h), with h = sqrt(1 + s)",
        (1, 40),
        lambda h: h / angle_over_sine(1 / h) - float(np.float32(2 / math.pi)) * h,
        lambda h: angle_over_sine(1 / h) / h,
    )
    yield series_fit("SINH", "sinh(x) / x = 1 + s P(s)", (0, 1), over_argument(mp.sinh), 2)
    yield Fit(
        "ERF",
        "erf(x) = x / sqrt(s + exp(P(s)))",
        (0, 16),
        of_square(erf_exponent),
        of_square(lambda x: (1 - mp.erf(x) ** 2) / 2),
        8,
    )
    yield tail_fit(
        "ERFC",
        "exp(-s) / erfc(x) = 1 + 1.75 x + x P(x) / Q(x)",
        10.2,
        lambda a: mp.exp(-a * a) / mp.erfc(a),
        1,
        1.75,
    )
    yield tail_fit(
        "NORMAL_TAIL",
        "exp(-s / 2) / Phi(-x) = 2 + 2.5 x + x P(x) / Q(x)",
        14.5,
        lambda a: mp.exp(-a * a / 2) / mp.ncdf(-a),
        2,
        2.5,
    )
    yield divided_fit(
        "SHORT_NORMAL_TAIL",
        "exp(-s / 2) / Phi(-x) = W(x) + P(x) / Q(x)",
        (0, 14.5),
        lambda a: mp.exp(-a * a / 2) / mp.ncdf(-a),
        lambda a: mp.ncdf(-a) * mp.exp(a * a / 2) / (1 + (a / 3) ** 3),
        degrees=(4, 3),
    )
    # The second term keeps gelu's relative error small until its value is below 1e-7.
    yield log_tail_fit("LOG_NORMAL_TAIL", lambda a: mp.ncdf(-a) + 1e-4 / (1 + 1e-7 / a / mp.ncdf(-a)), 7)
    yield Fit(
        "ERFINV",
        "(erfinv(x) / x)^2 = pi / 4 + w + w P(w) / Q(w), with w = -log(1 - s)",
        (0, 16),
        lambda w: (erfinv_ratio_squared(w) - mp.pi / 4) / w - 1,
        lambda w: w / erfinv_ratio_squared(w) / 2,
        5,
        5,
    )
    yield Fit(
        "LGAMMA",
        "(x - 1) (x - 2) / lgamma(x) = 1.25 + x / 2 + P(x) / Q(x)",
        (0.5, 4),
        lambda x: lgamma_divisor(x) - 1.25 - x / 2,
        lambda x: 1 / lgamma_divisor(x),
        5,
        4,
    )
    yield Fit(
        "STIRLING",
        "lgamma(x) = (x - 1 / 2) (log(x) - 1) + P(1 / x)",
        (0, 0.25),
        lambda t: stirling_rest(1 / t),
        lambda t: 1 / mp.loggamma(1 / t),
        3,
    )
    yield Fit(
        "DIGAMMA",
        "x digamma(x) / (x - root) = 1 + x / 4 + P(x) / Q(x)",
        (0, 3),
        lambda x: digamma_factor(x) - 1 - x / 4,
        lambda x: 1 / digamma_factor(x),
        4,
        3,
    )
    yield Fit(
        "DIGAMMA_LARGE",
        "digamma(x) = log(x) + P(1 / x) / x",
        (0, 0.334),
        lambda t: (mp.digamma(1 / t) + mp.log(t)) / t,
        lambda t: t / mp.digamma(1 / t),
        3,
    )
    yield Fit(
        "TRIGAMMA",
        "1 / trigamma(x + 1) = x + P(1 / (x + 1))",
        (0, 1),
        lambda t: 1 / mp.psi(1, 1 / t) - (1 / t - 1),
        lambda t: mp.psi(1, 1 / t) * min(1, 2 - 1.8 * t),
        6,
    )
    yield Fit(
        "COT_PI",
        "pi cot(pi x) = 1 / x + x P(s)",
        (0, 0.25),
        of_square(lambda x: (mp.pi * mp.cot(mp.pi * x) - 1 / x) / x),
        mp.sqrt,
        6,
    )
    yield Fit(
        "COSECANT_PI",
        "(pi / sin(pi x))^2 = 1 / s + P(s)",
        (0, 0.25),
        of_square(lambda x: (mp.pi / mp.sinpi(x)) ** 2 - 1 / x**2),
        of_square(lambda x: (mp.sinpi(x) / mp.pi) ** 2),
        6,
    )


def _quantile_square(depth: Any) -> Any:
    """erfinv(x)^2 / x^2, where 1 - x is too small for that formula."""
    with mp.workprec(2 * FIT_PRECISION):
        return erfinv_ratio_squared(depth)


def bessel_fits(order: int) -> Iterator[Fit]:
    def series(x: Any) -> Any:
        return mp.besseli(order, x) / (x / 2) ** order

    def scaled(t: Any) -> Any:
        return mp.besseli(order, 1 / t) * mp.exp(-1 / t) / mp.sqrt(t)

    yield series_fit(f"I{order}", f"I{order}(x) / (x / 2)^{order} = 1 + s P(s)", (0, 9), of_square(series), 5)
    meaning = f"I{order}(x) exp(-x) sqrt(x) = P(1 / x)"
    yield Fit(f"I{order}_LARGE", meaning, (0, 0.334), scaled, lambda t: 2.5, 9)


def special_fits() -> Iterator[Fit]:
    yield Fit(
        "NORMAL_QUANTILE",
        "(erfinv(x) / x)^2 = w + P(log(w)), with w = -log(1 - s)",
        (2.77, 4.64),
        lambda v: _quantile_square(mp.exp(v)) - mp.exp(v),
        lambda v: mp.exp(-v) / 2,
        5,
    )
    for order in (0, 1):
        yield from bessel_fits(order)


def rough_fits() -> Iterator[Fit]:
    yield Fit(
        "ROUGH_SIN",
        "sin(x) / x = P(s)",
        (0, 2.48),
        over_argument(mp.sin),
        lambda s: 1 / over_argument(mp.sin)(s),
        3,
    )
    yield Fit(
        "ROUGH_COT",
        "x cot(x) = P(s)",
        (0, 0.62),
        of_square(lambda x: x * mp.cot(x)),
        over_argument(mp.tan),
        2,
    )
    yield Fit(
        "ROUGH_ERF",
        "erf(x) = x / sqrt(s + exp(P(s)))",
        (0, 10.3),
        of_square(erf_exponent),
        of_square(lambda x: (1 - mp.erf(x) ** 2) / 2),
        3,
    )
    yield divided_fit(
        "ROUGH_ERFC",
        "exp(-s) / erfc(x) = W(x) + P(x) / Q(x)",
        (0, 10.2),
        lambda a: mp.exp(-a * a) / mp.erfc(a),
        lambda a: mp.erfc(a) * mp.exp(a * a),
        degrees=(3, 2),
    )
    yield log_tail_fit("ROUGH_LOG_NORMAL_TAIL", lambda a: mp.ncdf(-a) / (mp.ncdf(-a) + 3e-4), 4)
    yield divided_fit(
        "ROUGH_ERFINV",
        "(erfinv(x) / x)^2 = W(w) + P(w) / Q(w), with w = -log(1 - s)",
        (0, 16),
        erfinv_ratio_squared,
        lambda w: 1 / erfinv_ratio_squared(w) / 2,
        degrees=(4, 3),
    )


def dot(a: Vector, b: Vector) -> float:
    return math.fsum((a * b).tolist())


def least_squares(columns: list[Vector], target: Vector) -> list[float]:
    """By modified Gram-Schmidt. LAPACK's last bits differ from machine to machine."""
    if not columns:
        return []
    first, rest = columns[0], [*columns[1:], target]
    norm = dot(first, first)
    shares = [dot(first, column) / norm for column in rest]
    rest = [column - share * first for column, share in zip(rest, shares, strict=True)]
    later = least_squares(rest[:-1], rest[-1])
    return [shares[-1] - math.fsum(a * b for a, b in zip(shares[:-1], later, strict=True)), *later]


def horner(coefficients: list[float], v: Vector) -> Vector:
    total = np.zeros_like(v)
    for coefficient in reversed(coefficients):
        total = total * v + coefficient
    return total


def solve(fit: Fit) -> tuple[list[float], list[float], float]:
    """The float32 numerator and denominator, and their largest weighted error.

    Lawson's reweighting drives least squares towards the least largest error. Coefficients are rounded one
    at a time, and those still free make up for each rounding.
    """
    low, high = fit.interval
    nodes = [float(low + (high - low) * mp.sinpi(mp.mpf(i + 0.5) / NODES / 2) ** 2) for i in range(NODES)]
    v = np.array(nodes)
    target = np.array([float(fit.target(mp.mpf(node))) for node in nodes])
    weight = np.array([float(fit.weight(mp.mpf(node))) for node in nodes])
    powers = [np.ones(NODES)]
    for _ in range(max(fit.degree, fit.denominator_degree)):
        powers.append(powers[-1] * v)

    # P - target * Q = 0 is linear in the coefficients, and Q's leading one is 1.
    split = fit.degree + 1
    columns = powers[:split] + [-target * power for power in powers[: fit.denominator_degree]]
    rest = target * powers[fit.denominator_degree]
    emphasis, denominator = np.ones(NODES), np.ones(NODES)
    fixed: list[float] = []

    def error(coefficients: list[float]) -> Vector:
        ratio = horner(coefficients[:split], v) / horner([*coefficients[split:], 1.0], v)
        errors: Vector = np.abs((ratio - target) * weight)
        return errors

    while columns:
        trials = []
        for _ in range(REWEIGHTINGS):
            scale = np.sqrt(emphasis) * weight / denominator
            trial = fixed + least_squares([column * scale for column in columns], rest * scale)
            errors = error(trial)
            trials.append((errors.max(), trial))
            denominator = horner([*trial[split:], 1.0], v)
            emphasis = emphasis * errors
            emphasis = emphasis / emphasis.max() + 1e-9
        fixed.append(float(np.float32(min(trials)[1][len(fixed)])))
        rest = rest - fixed[-1] * columns.pop(0)
    return fixed[:split], [*fixed[split:], 1.0], float(error(fixed).max())


def solve_divided(fit: Fit) -> tuple[list[float], list[float], list[float], float]:
    """The whole part of the best ratio, then the ratio that best fits the rest, and the error."""
    rest, denominator, _ = solve(fit)
    whole: list[float] = []
    while len(rest) >= len(denominator):
        whole.insert(0, rest.pop())
        for place in range(1, len(denominator)):
            rest[-place] -= whole[0] * denominator[-1 - place]
    whole = [float(np.float32(coefficient)) for coefficient in whole]
    remainder = replace(
        fit, target=lambda v: fit.target(v) - mp.polyval(whole[::-1], v), degree=fit.denominator_degree - 1
    )
    return whole, *solve(remainder)


def pieces(number: Any, widths: list[int]) -> list[float]:
    """Positive numbers of so many bits each, whose sum is nearly `number`."""
    found = []
    for width in widths:
        unit = mp.mpf(2) ** (mp.frexp(number)[1] - width)
        found.append(float((mp.nint if width == 24 else mp.floor)(number / unit) * unit))
        number -= found[-1]
    return found


def float_tuple(name: str, numbers: list[float]) -> str:
    if len(numbers) == 1:  # as ruff formats it
        return f"{name} = ({np.float32(numbers[0])!s},)"
    return "\n".join([f"{name} = (", *(f"    {np.float32(number)!s}," for number in numbers), ")"])


def constants() -> Iterator[str]:
    yield "# Constants in pieces. Each piece but the last is short, so that products with it are exact."
    yield float_tuple("PI_PIECES", pieces(+mp.pi, [10, 10, 10, 10, 24]))
    yield float_tuple("TWO_PI_PIECES", pieces(2 * mp.pi, [12, 24]))
    yield float_tuple("TWO_OVER_LN2_PIECES", pieces(2 / mp.ln2, [12, 24]))
    yield float_tuple("DIGAMMA_ROOT_PIECES", pieces(digamma_root(), [24, 24]))
    linear = mp.sqrt(8 / mp.pi)
    unit = 1 / mp.cbrt(linear * mp.mpf("0.044715"))
    yield "\n# gelu_tanh(x) = x sigmoid(y (y^2 + OFFSET)), with y = x / UNIT"
    yield float_tuple("GELU_TANH_UNIT_PIECES", pieces(unit, [15, 24]))
    yield float_tuple("GELU_TANH_OFFSET_PIECES", pieces(linear * unit, [14, 24]))
    yield "\n# 1 / (2 pi), as a binary fraction of so many bits."
    yield f"TURNS_PER_RADIAN_BITS = {TURN_BITS}"
    yield f"TURNS_PER_RADIAN = 0x{int(mp.floor(mp.mpf(2) ** TURN_BITS / (2 * mp.pi))):X}"


def render() -> str:
    lines = [
        '"""Written by tools/fit_coefficients.py: change that, not this.',
        "",
        "Coefficients run from the constant term up, and s is x * x. An error is what the fit alone adds to",
        "its function, in units of 2^-24.",
        '"""',
        "",
    ]
    with mp.workprec(FIT_PRECISION):
        for fit in (*fits(), *special_fits(), *rough_fits()):
            whole, numerator, denominator, error = solve_divided(fit) if fit.divided else ([], *solve(fit))
            lines.append(f"# {fit.meaning}; error {error * 2**24:.2f}")
            if whole:
                lines.append(float_tuple(f"{fit.name}_WHOLE", whole))
            lines.append(float_tuple(fit.name, numerator))
            if fit.denominator_degree:
                lines.append(float_tuple(f"{fit.name}_DENOMINATOR", denominator))
            lines.append("")
    with mp.workprec(TURN_BITS + 96):
        lines.extend(constants())
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description="Fit the float library's coefficients.")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if the file differs")
    if not parser.parse_args().check:
        OUTPUT.write_text(render())
    elif OUTPUT.read_text() != render():
        print(f"{OUTPUT} is not what this script writes", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

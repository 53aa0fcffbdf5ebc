"""Evaluating the fitted approximations. Coefficients run from the constant term up."""

from collections.abc import Sequence

from opgen.ir.values import Value, constant

# From this degree on, working out the square pays for itself.
_LONG = 5


def _by_horner(x: Value, coefficients: Sequence[float]) -> Value:
    total = constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def in_pairs(x: Value, coefficients: Sequence[float]) -> Value:
    """By Horner's rule in x * x. Adding a multiple of x is one instruction, so two terms take three."""
    top = (len(coefficients) - 1) // 2 * 2
    total = _by_horner(x, coefficients[top:])
    for at in reversed(range(0, top, 2)):
        total = total * (x * x) + x * coefficients[at + 1]
        total = total + coefficients[at] if coefficients[at] else total
    return total


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    return (in_pairs if len(coefficients) > _LONG else _by_horner)(x, coefficients)


def rational(x: Value, numerator: Sequence[float], denominator: Sequence[float]) -> Value:
    form = in_pairs if len(numerator) + len(denominator) > _LONG + 1 else _by_horner
    return form(x, numerator) / form(x, denominator)


def over_quadratic(
    x: Value, square: Value, numerator: Sequence[float], denominator: Sequence[float]
) -> Value:
    """A ratio of degrees 1 and 2, where x * x is at hand."""
    return _by_horner(x, numerator) / (square + x * denominator[1] + denominator[0])

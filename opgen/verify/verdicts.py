"""The ways in which a case can end, other than by passing."""

import os
import re

# PyTorch raises these for a tensor's values, which only a kernel can see.
_ZERO_DIVISOR = re.compile("^ZeroDivisionError$")
_BAD_INDEX = re.compile(
    "is out of bounds for|Target -?[0-9]+ is out of bounds|index out of range|"
    "Class values must|non-negative integral|tried to access index"
)
_BAD_PROBABILITY = re.compile("Expected p_in >= 0 && p_in <= 1")
_BAD_REPEATS = re.compile("allocated size does not match|repeats can not be negative")


class Mismatch(AssertionError):
    """The operator does not do what PyTorch does."""


class NoAnswer(Exception):
    """PyTorch gives neither a result nor an error to compare with."""


class Raised(Exception):
    """The operator raised, as it had to or was free to."""


class PyTorchRaises(Exception):
    """And so the operator must."""

    @property
    def is_for_divisor(self) -> bool:
        return bool(_ZERO_DIVISOR.search(str(self)))

    @property
    def is_for_index(self) -> bool:
        return bool(_BAD_INDEX.search(str(self)))

    @property
    def is_for_repeats(self) -> bool:
        return bool(_BAD_REPEATS.search(str(self)))

    @property
    def stops_a_kernel(self) -> bool:
        is_for_probability = bool(_BAD_PROBABILITY.search(str(self)))
        return self.is_for_divisor or self.is_for_index or self.is_for_repeats or is_for_probability

    def as_demand(self) -> str:
        """Why the operator must raise. On a chip, a kernel that stops may take every later call with it."""
        if self.stops_a_kernel and not is_simulated():
            raise NoAnswer(f"the kernel would stop ({self})") from self
        return f"PyTorch refuses these arguments ({self})"


def is_refusal(error: Exception) -> bool:
    """A kernel that breaks a rule, say by reading outside a tensor, has not refused its arguments."""
    return "simulator fault [" not in str(error)


def is_simulated() -> bool:
    return "OPGEN_SIM_SOC" in os.environ


def first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0] or type(error).__name__

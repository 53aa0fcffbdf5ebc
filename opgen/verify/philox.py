"""Philox4x32-10 in PyTorch, and the bits that a draw is to have. It imports nothing from the generator."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor

_WORD = 2**32 - 1
_GROUP = 128  # counters

# Counter, key and result. Source: Random123, tests/kat_vectors.
KNOWN_ANSWERS = (
    ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
    ((_WORD,) * 4, (_WORD,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
    (
        (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
        (0xA4093822, 0x299F31D0),
        (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
    ),
)


def philox(counter: Sequence[Tensor | int], key: Sequence[int]) -> Tensor:
    """The four words, as unsigned values in int64, along a new first dimension."""
    (a, b, c, d), (k0, k1) = map(torch.as_tensor, counter), key
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57  # they wrap, and keep their 64 bits
        a, b, c, d = (word & _WORD for word in (second >> 32 ^ b ^ k0, second, first >> 32 ^ d ^ k1, first))
        k0, k1 = (k0 + 0x9E3779B9) & _WORD, (k1 + 0xBB67AE85) & _WORD
    return torch.stack(torch.broadcast_tensors(a, b, c, d))


@functools.lru_cache(maxsize=8)
def _words(seed: int, draw: int, groups: int) -> Tensor:
    counters = torch.arange(groups * _GROUP).view(groups, _GROUP)
    words = philox((draw & _WORD, draw >> 32, counters, 0), (seed & _WORD, seed >> 32))
    return words.transpose(0, 1).to(torch.int32).flatten()


def random_bits(seed: int, offset: int, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """In int16 or int32, for a generator in this state."""
    count = torch.Size(shape).numel()
    groups = -(-count * dtype.itemsize // (16 * _GROUP))
    return _words(seed, offset // 4, max(groups, 1)).view(dtype)[:count].view(shape).clone()

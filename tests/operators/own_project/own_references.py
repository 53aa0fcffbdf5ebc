"""What the custom bodies of this project should compute, and a function to trace."""

import torch


def quantise(x, scale, bias, offset, positions):
    y = x * (1 / scale) if bias is None else x * (1 / scale) + bias
    return y.clamp(-100, 100).floor().to(torch.int8), y > 0, (positions + offset).expand(y.shape)


def running_sum(x, weight, first):
    sums = (x if weight is None else x * weight).cumsum(-1)
    rows = torch.arange(x.shape[:-1].numel()).view(x.shape[:-1])
    return sums[..., :first], rows - 1


def rms_norm(x, weight, eps=1e-6):
    h = x.to(torch.float32)
    h = h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps)
    return weight * h.to(x.dtype)

"""What a node of windows means, tap by tap. Only a grid is left to PyTorch's own function."""

import math

import numpy as np
import torch

from opgen.ir.slots import Windowing

MAXIMA = (Windowing.MAX, Windowing.ADAPTIVE_MAX, Windowing.NEAREST)


def _scale(inputs, outputs, factor):
    return np.float32(1 / factor if factor > 0 else inputs / outputs)


def taps_of(kind, inputs, outputs, geometry, factor, at):
    """The position and the weight of each, also in the padding."""
    kernel, stride, padding, dilation, option = geometry
    if kind is Windowing.NEAREST:
        return [(min(int(np.float32(at + option / 2) * _scale(inputs, outputs, factor)), inputs - 1), 1)]
    if kind is Windowing.LINEAR and inputs == outputs:
        return [(at, 1), (at, 0)]
    if kind is Windowing.LINEAR:
        aligned = np.float32(at) * np.float32((inputs - 1) / (outputs - 1) if outputs > 1 else 0)
        place = float(
            aligned if option else max(np.float32(at + 0.5) * _scale(inputs, outputs, factor) - 0.5, 0)
        )
        first = min(int(place), inputs - 1)
        share = min(place - first, 1)
        return [(first, 1 - share), (min(first + 1, inputs - 1), share)]
    if kind in (Windowing.ADAPTIVE_MAX, Windowing.ADAPTIVE_MEAN):
        places = range(at * inputs // outputs, -(-(at + 1) * inputs // outputs))
        return [(place, 1 / len(places)) for place in places]
    places = [at * stride - padding + tap * dilation for tap in range(kernel)]
    counted = sum(-padding * option <= place < inputs + padding * option for place in places)
    return [(place, (factor or 1 / counted) if kind is Windowing.MEAN else 1) for place in places]


def _along(tensor, kind, dim, outputs, geometry, factor):
    inputs, slices = tensor.size(dim), []
    for at in range(outputs):
        total = torch.full_like(tensor.select(dim, 0), -math.inf if kind in MAXIMA else 0)
        for place, weight in taps_of(kind, inputs, outputs, geometry, factor, at):
            if 0 <= place < inputs:
                tap = tensor.select(dim, place)
                total = torch.maximum(total, tap) if kind in MAXIMA else total + tap * weight
        slices.append(total)
    return torch.stack(slices, dim) if slices else tensor.narrow(dim, 0, 0)


def _filtered(tensor, axes, weights, bias=None):
    total, ones = 0, [1] * len(axes)
    for taps in np.ndindex(*weights.shape[2:]):
        shifted = tensor
        for tap, (kind, dim, outputs, (_, stride, padding, dilation, _), factor) in zip(
            taps, axes, strict=True
        ):
            shifted = _along(shifted, kind, dim, outputs, (1, stride, padding - tap * dilation, 1, 0), factor)
        total = total + shifted * weights[(slice(None), 0, *taps)].view(-1, *ones)
    return total if bias is None else total + bias.view(-1, *ones)


def windows(call, node):
    slot, axes = node.detail.slot, []
    while not axes or axes[-1][1] != -1:
        axes.append(call.operands(slot)[1:])
        slot = call.operator.slots[slot].parent
    tensor, *others = map(call.value, node.operands)
    if axes[0][0] is Windowing.GRID:
        taps, _, padding, _, is_aligned = axes[0][3]
        modes = ("nearest", "bilinear")[taps - 1], ("zeros", "border", "reflection")[padding]
        return torch.nn.functional.grid_sample(tensor, *others, *modes, bool(is_aligned))
    if others:
        return _filtered(tensor, axes, *others)
    for axis in axes:
        tensor = _along(tensor, *axis)
    return tensor

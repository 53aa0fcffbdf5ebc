"""Functions whose gradients or dtypes are not simply those of their arithmetic."""

import torch
from torch.autograd.function import Function, once_differentiable


def _scale(x):
    return x.abs() + 1


def in_a_block(x):
    with torch.no_grad():
        s = x.abs() + 1
    return x / s


def decorated(x):
    return x / torch.no_grad()(_scale)(x)


def nested(x, y):
    with torch.no_grad():
        a = x * y
        with torch.enable_grad():
            b = a * x
        c = b + y
    return b + c * y


def by_a_flag(x, learn=False):
    with torch.set_grad_enabled(learn):
        s = _scale(x)
    return x / s


def as_statements(x):
    torch.set_grad_enabled(False)
    s = _scale(x)
    torch.set_grad_enabled(True)
    return x / s


def in_inference(x):
    with torch.inference_mode(), torch.enable_grad():
        s = _scale(x)
    return x + s


def detached(x, y):
    h = x * y
    return h.data * x + y.detach() * y + (x * 3).detach_() * x


def tuples(x):
    parts, turned = x.max(dim=-1, keepdim=True), x.t()
    with torch.no_grad():
        kept, cut = parts.values, x.min(dim=-1, keepdim=True)[0]
        cut *= turned.float().sum()
    return kept * x + cut * turned.t()


class Round(Function):
    @staticmethod
    def forward(ctx, x):
        return x.round()

    @staticmethod
    def backward(ctx, grad):
        return grad


round_through = Round.apply


class Swish(Function):
    """Its backward is the derivative."""

    @staticmethod
    def forward(x, beta=1.5):
        return x * torch.sigmoid(beta * x)

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(inputs[0], output)
        ctx.beta = inputs[1]

    @staticmethod
    @once_differentiable
    def backward(ctx, grad):
        x, y = ctx.saved_tensors
        return grad * (ctx.beta * y + torch.sigmoid(ctx.beta * x) * (1 - ctx.beta * y)), None


class _Gate(Function):
    @staticmethod
    def forward(ctx, x, y, bias, clip):
        ctx.save_for_backward(x, y)
        ctx.clip = clip
        return x * y + bias

    @staticmethod
    def backward(ctx, grad):
        x, y = ctx.saved_tensors
        of_x = grad * y
        if ctx.clip:
            of_x.clamp_(-20, 20)
        return of_x, grad * x if ctx.needs_input_grad[1] else None, None, None


def gated(x, y, bias, clip=False):
    return _Gate.apply(x, y, bias, clip)


def squared(x):
    return _Gate.apply(x, x, x.detach(), False)


def rounded_aside(x):
    with torch.no_grad():
        whole = round_through(x)
    return x * whole + x * round_through(x.detach()) * (round_through(x) > 0)


def causal(n: int):
    return torch.arange(n)[:, None] >= torch.arange(n)


def odd_bits(a, b):
    return (a & b & 1) != 0

"""Trains a Llama-style block on the NPU with generated operators, and on the CPU with plain PyTorch."""

import copy
import math
import sys
from types import SimpleNamespace

import llama_ops
import torch
import torch.nn.functional as F
from torch import Tensor, nn

VOCABULARY, WIDTH, HEADS, HIDDEN = 50, 96, 4, 200
BATCH, LENGTH, STEPS = 4, 21, 12
HEAD_SIZE = WIDTH // HEADS
TOLERANCE = 1e-4


def plain_rotary(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    a, b = x.chunk(2, -1)
    return torch.cat((a * cos - b * sin, b * cos + a * sin), -1)


def plain_swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return F.silu(gate) * up


PLAIN = SimpleNamespace(rms_norm=F.rms_norm, softmax=torch.softmax, rotary=plain_rotary, swiglu=plain_swiglu)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.norms = nn.ParameterList(torch.ones(WIDTH) for _ in range(3))
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.out = nn.Linear(WIDTH, WIDTH, bias=False)
        self.gate_up = nn.Linear(WIDTH, 2 * HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)
        angles = torch.outer(torch.arange(LENGTH), 10000 ** -(torch.arange(0, HEAD_SIZE, 2) / HEAD_SIZE))
        self.cos, self.sin = nn.Buffer(angles.cos()), nn.Buffer(angles.sin())
        self.mask = nn.Buffer(torch.full((LENGTH, LENGTH), -math.inf).triu(1))

    def forward(self, tokens: Tensor, ops: SimpleNamespace) -> Tensor:
        x = self.embedding(tokens)
        qkv = self.qkv(ops.rms_norm(x, [WIDTH], self.norms[0]))
        query, key, value = qkv.unflatten(-1, (3, HEADS, HEAD_SIZE)).permute(2, 0, 3, 1, 4)
        query, key = ops.rotary(query, self.cos, self.sin), ops.rotary(key, self.cos, self.sin)
        attention = ops.softmax(query @ key.mT / math.sqrt(HEAD_SIZE) + self.mask, -1)
        x = x + self.out((attention @ value).transpose(1, 2).flatten(2))
        x = x + self.down(ops.swiglu(self.gate_up(ops.rms_norm(x, [WIDTH], self.norms[1]))))
        return self.head(ops.rms_norm(x, [WIDTH], self.norms[2]))


def train(model: Model, tokens: Tensor, ops: SimpleNamespace) -> list[float]:
    # Unlike Adam, SGD passes a gradient's scale on, so a wrong one shows in the next loss.
    optimiser = torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.5)
    losses = []
    for _ in range(STEPS):
        loss = F.cross_entropy(model(tokens[:, :-1], ops).flatten(0, 1), tokens[:, 1:].flatten())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


def main() -> None:
    torch.manual_seed(0)
    model, tokens = Model(), torch.randint(VOCABULARY, (BATCH, LENGTH + 1))
    generated = train(copy.deepcopy(model).npu(), tokens.npu(), llama_ops)
    plain = train(model, tokens, PLAIN)
    print("step  generated    PyTorch")
    for step, (ours, theirs) in enumerate(zip(generated, plain, strict=True)):
        print(f"{step:4}  {ours:9.6f}  {theirs:9.6f}")
    if not all(math.isclose(*pair, rel_tol=TOLERANCE) for pair in zip(generated, plain, strict=True)):
        sys.exit("The losses differ.")
    print(f"The losses match to a relative {TOLERANCE:g}.")


if __name__ == "__main__":
    main()

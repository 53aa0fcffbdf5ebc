"""Decodes and trains a model of models.py with the generated operators, beside plain PyTorch on the CPU.

opgen run -- python compare.py tiny_llama tiny_gpt2
"""

import copy
import sys

import ascend_ops
import models
import torch

NEW_TOKENS = 12
STEPS = 4


def decode(model, prompt):
    options = {"max_new_tokens": NEW_TOKENS, "min_new_tokens": NEW_TOKENS, "do_sample": False}
    return model.generate(prompt, attention_mask=torch.ones_like(prompt), pad_token_id=0, **options).tolist()


def train(model, tokens):
    """The loss of each step, and the gradients of the first."""
    torch.manual_seed(0)
    optimiser = torch.optim.SGD(model.train().parameters(), lr=0.05)
    losses, gradients = [], []
    for _ in range(STEPS):
        loss = model(tokens, labels=tokens, use_cache=False).loss
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        gradients = gradients or [each.grad.to("cpu", copy=True) for each in model.parameters()]
        optimiser.step()
        losses.append(loss.item())
    return losses, gradients


def main(name):
    plain, (tokens,) = getattr(models, name)()
    tokens = tokens[:2, :12]
    # The two devices would drop different elements.
    for module in plain.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    fused = copy.deepcopy(plain).npu()
    fused.compile(backend=ascend_ops.backend, dynamic=True)

    decoded = decode(fused, tokens.npu())
    print(name, "tokens", decoded[0][-NEW_TOKENS:])
    assert decoded == decode(plain, tokens)

    (losses, gradients), (expected_losses, expected_gradients) = (
        train(fused, tokens.npu()),
        train(plain, tokens),
    )
    print(name, "losses", *(f"{loss:.5f}" for loss in losses))
    torch.testing.assert_close(losses, expected_losses, rtol=1e-4, atol=0)
    torch.testing.assert_close(gradients, expected_gradients, rtol=1e-3, atol=1e-5)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        main(name)
    print(ascend_ops.backend.report())

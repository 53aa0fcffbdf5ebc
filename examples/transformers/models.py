"""For `opgen fuse models:NAME`. Each function returns a model and a tuple of example inputs."""

import torch
from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig


def _with_inputs(model, batch, length):
    return model.eval(), (torch.randint(model.config.vocab_size, (batch, length)),)


def _random(config):
    torch.manual_seed(0)
    return _with_inputs(AutoModelForCausalLM.from_config(config), 2, 12)


def _pretrained(name):
    return _with_inputs(AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32), 4, 512)


def tiny_llama():
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    sizes = {"vocab_size": 200, "hidden_size": 128, "intermediate_size": 160}
    return _random(LlamaConfig(num_hidden_layers=2, initializer_range=0.2, **sizes, **heads))


def tiny_gpt2():
    tokens = {"vocab_size": 200, "bos_token_id": 1, "eos_token_id": 2}
    return _random(GPT2Config(n_layer=2, n_embd=96, n_head=3, initializer_range=0.2, **tokens))


def smollm2():
    return _pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")


def distilgpt2():
    return _pretrained("distilbert/distilgpt2")

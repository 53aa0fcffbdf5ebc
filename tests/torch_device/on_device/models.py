"""Models from transformers, which takes the device for a real NPU."""

import copy

import pytest
import torch
from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig
from transformers.utils import is_torch_npu_available

TOKENS = {"vocab_size": 64, "bos_token_id": 0, "eos_token_id": None, "pad_token_id": 0}
CONFIGS = {
    "llama": LlamaConfig(
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=1,
        num_attention_heads=4,
        num_key_value_heads=2,
        **TOKENS,
    ),
    "gpt2": GPT2Config(n_embd=32, n_layer=1, n_head=4, n_positions=32, **TOKENS),
}


def models(name, attention):
    torch.manual_seed(0)
    on_cpu = AutoModelForCausalLM.from_config(copy.deepcopy(CONFIGS[name]), attn_implementation=attention)
    return on_cpu.eval(), copy.deepcopy(on_cpu).npu()


def test_the_device_is_found():
    assert is_torch_npu_available()


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("name", CONFIGS)
def test_training_and_decoding(name, attention):
    on_cpu, on_npu = models(name, attention)
    ids = torch.randint(1, 64, (2, 7))
    mask = torch.ones_like(ids)
    mask[0, :2] = 0

    def run(model, ids, mask):
        loss = model(ids, labels=ids).loss
        loss.backward()
        tokens = model.generate(ids, attention_mask=mask, max_new_tokens=4, do_sample=False)
        return loss, [parameter.grad for parameter in model.parameters()], tokens

    torch.testing.assert_close(run(on_npu, ids.npu(), mask.npu()), run(on_cpu, ids, mask), check_device=False)


def test_loading_a_saved_model(tmp_path):
    on_cpu, on_npu = models("llama", "sdpa")
    on_npu.save_pretrained(tmp_path)
    loaded, ids = AutoModelForCausalLM.from_pretrained(tmp_path).npu(), torch.randint(64, (1, 5))
    torch.testing.assert_close(loaded(ids.npu()).logits.cpu(), on_cpu(ids).logits)


@pytest.mark.parametrize(("name", "attention"), [("llama", "sdpa"), ("gpt2", "eager")])
def test_one_graph_serves_all_shapes(name, attention):
    on_cpu, on_npu = models(name, attention)
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    torch.compiler.reset()
    compiled = torch.compile(on_npu, backend=backend, fullgraph=True, dynamic=True)
    for shape in [(2, 7), (3, 5)]:
        ids = torch.randint(64, shape)
        torch.testing.assert_close(compiled(ids.npu()).logits.cpu(), on_cpu(ids).logits)
    assert len(graphs) == 1

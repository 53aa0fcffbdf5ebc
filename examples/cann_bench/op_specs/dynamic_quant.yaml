schema: "dynamic_quant(Tensor x) -> (Tensor y, Tensor scale)"
dtypes: [float16, bfloat16]
shapes:
  x: ["...", H]
backward: none
precision: fast
compute: |
  scale = x.float().abs().amax(-1, keepdim=True).clamp(min=1e-12) / 127
  return (x / scale).round().clamp(-128, 127).to(torch.int8), scale.squeeze(-1)

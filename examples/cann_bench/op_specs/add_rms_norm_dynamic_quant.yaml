schema: "add_rms_norm_dynamic_quant(Tensor x1, Tensor x2, Tensor gamma, float epsilon) -> (Tensor y, Tensor xOut, Tensor scaleOut)"
dtypes: [float16, bfloat16]
shapes:
  x1: ["...", H]
  x2: ["...", H]
  gamma: [H]
backward: none
precision: fast
compute: |
  total = x1.float() + x2.float()
  normed = total * torch.rsqrt(total.square().mean(-1, keepdim=True) + epsilon) * gamma
  scale = normed.abs().amax(-1, keepdim=True).clamp(min=1e-12) / 127
  y = (normed / scale).round().clamp(-128, 127).to(torch.int8)
  return y, total.to(x1.dtype), scale.squeeze(-1)

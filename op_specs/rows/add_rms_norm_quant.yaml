schema: "add_rms_norm_quant(Tensor x, Tensor residual, Tensor weight, float eps=1e-06) -> (Tensor quantised, Tensor scale, Tensor total)"
doc: add_rms_norm, with its first result passed through dynamic_quant.
dtypes: [float32, float16, bfloat16]
shapes:
  x: ["...", H]
  residual: ["...", H]
  weight: [H]
compute: |
  h = x + residual
  y = h * rsqrt(mean(h * h, -1, keepdim=True) + eps) * weight.float()
  scale = amax(abs(y), -1, keepdim=True) / 127
  return round(y / scale).to(torch.int8), scale.squeeze(-1), h

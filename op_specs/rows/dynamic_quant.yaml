schema: "dynamic_quant(Tensor x) -> (Tensor quantised, Tensor scale)"
doc: Rows as int8, and for each the float32 scale that multiplies them back. A row of zeros has scale 0.
dtypes: [float32, float16, bfloat16]
shapes:
  x: ["...", H]
compute: |
  scale = amax(abs(x.float()), -1, keepdim=True) / 127
  return round(x / scale).to(torch.int8), scale.squeeze(-1)

schema: "exp(Tensor x, float base=-1.0, float scale=1.0, float shift=0.0) -> Tensor y"
doc: base ** (scale * x + shift). A base that is not positive stands for e.
dtypes: [float16, bfloat16, float32]
backward: none
compute: |
  power = scale * x + shift
  return torch.exp(power * math.log(base) if base > 0 else power)

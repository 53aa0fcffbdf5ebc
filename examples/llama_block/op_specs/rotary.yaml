schema: "rotary(Tensor x, Tensor cos, Tensor sin) -> Tensor"
doc: Turns each element of a head's first half with its partner in the second. cos and sin broadcast against a half.
dtypes: [float32, float16, bfloat16]
shapes:
  x: ["...", "2*H"]
  cos: ["...", H]
  sin: ["...", H]
compute: |
  a, b = x.chunk(2, -1)
  return cat((a * cos - b * sin, b * cos + a * sin), -1)

schema: "swiglu(Tensor x) -> Tensor"
doc: The first half of each row, through SiLU, gates the second.
dtypes: [float32, float16, bfloat16]
shapes:
  x: ["...", "2*H"]
compute: |
  gate, up = x.chunk(2, -1)
  return silu(gate) * up

schema: 'geglu(Tensor x, str approximate="none") -> Tensor'
doc: The first half of each row, through GELU, gates the second.
dtypes: [float32, float16, bfloat16]
shapes:
  x: ["...", "2*H"]
compute: |
  gate, up = x.chunk(2, -1)
  return gelu(gate, approximate=approximate) * up

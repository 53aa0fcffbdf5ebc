schema: 'gelu(Tensor x, str approximate="none") -> Tensor y'
dtypes: [float16, bfloat16, float32]
backward: none
precision: fast
compute: F.gelu(x, approximate=approximate)

schema: 'gelu(Tensor x, str approximate="none") -> Tensor y'
dtypes: [float16, bfloat16, float32]
backward: none
compute: F.gelu(x, approximate=approximate)

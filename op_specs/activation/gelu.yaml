schema: 'gelu(Tensor x, str approximate="none") -> Tensor'
dtypes: [float32, float16, bfloat16]
aicpu_dtypes: [float64]
variants: [out, inplace]
compute: gelu(x, approximate=approximate)

schema: 'bias_gelu(Tensor x, Tensor bias, str approximate="none") -> Tensor'
dtypes: [float32, float16, bfloat16]
aicpu_dtypes: [float64]
compute: gelu(x + bias, approximate=approximate)

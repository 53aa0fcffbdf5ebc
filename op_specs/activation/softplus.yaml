schema: "softplus(Tensor x, float beta=1.0, float threshold=20.0) -> Tensor"
dtypes: [float32, float16, bfloat16]
aicpu_dtypes: [float64]
variants: [out, inplace]
compute: softplus(x, beta, threshold)

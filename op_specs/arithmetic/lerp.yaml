schema: "lerp(Tensor x, Tensor end, Tensor weight) -> Tensor"
dtypes: [float32, float16, bfloat16]
aicpu_dtypes: [float64]
variants: [out, inplace, scalar]
compute: lerp(x, end, weight)

schema: "hardswish(Tensor x) -> Tensor"
dtypes: [float32, float16, bfloat16]
aicpu_dtypes: [float64]
variants: [out, inplace]
compute: hardswish(x)

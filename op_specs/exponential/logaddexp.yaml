schema: "logaddexp(Tensor x, Tensor other) -> Tensor"
dtypes: [float32, float16, bfloat16]
aicpu_dtypes: [float64]
variants: [out]
compute: logaddexp(x, other)

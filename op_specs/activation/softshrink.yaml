schema: "softshrink(Tensor x, float lambd=0.5) -> Tensor"
dtypes: [float32, float16, bfloat16]
aicpu_dtypes: [float64]
variants: [out, inplace]
compute: softshrink(x, lambd)

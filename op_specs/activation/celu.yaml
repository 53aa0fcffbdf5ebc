schema: "celu(Tensor x, float alpha=1.0) -> Tensor"
dtypes: [float32, float16, bfloat16]
aicpu_dtypes: [float64]
variants: [out, inplace]
compute: celu(x, alpha)

schema: "leaky_relu(Tensor x, float negative_slope=0.01) -> Tensor"
dtypes: [float32, float16, bfloat16]
aicpu_dtypes: [float64]
variants: [out, inplace]
compute: leaky_relu(x, negative_slope)

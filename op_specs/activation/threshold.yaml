schema: "threshold(Tensor x, Scalar threshold, Scalar value) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8]
aicpu_dtypes: [float64]
variants: [out, inplace]
compute: threshold(x, threshold, value)

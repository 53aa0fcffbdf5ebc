schema: "hardtanh(Tensor x, Scalar min_val=-1, Scalar max_val=1) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8]
aicpu_dtypes: [float64]
variants: [out, inplace]
compute: hardtanh(x, min_val, max_val)

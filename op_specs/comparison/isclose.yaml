schema: "isclose(Tensor x, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8, bool]
aicpu_dtypes: [float64]
compute: isclose(x, other, rtol, atol, equal_nan)

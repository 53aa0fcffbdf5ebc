schema: "heaviside(Tensor x, Tensor values) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8, bool]
aicpu_dtypes: [float64]
variants: [out, inplace]
backward: none
compute: heaviside(x, values)

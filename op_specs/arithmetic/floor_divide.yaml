schema: "floor_divide(Tensor x, Tensor other) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8]
aicpu_dtypes: [float64]
variants: [out, inplace, scalar]
backward: none
compute: floor_divide(x, other)

schema: "where(Tensor condition, Tensor x, Tensor other) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8, bool]
aicpu_dtypes: [float64, complex64, complex128]
arg_dtypes: {condition: [bool]}
variants: [out, scalar]
compute: where(condition, x, other)

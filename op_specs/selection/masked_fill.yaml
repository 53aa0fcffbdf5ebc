schema: "masked_fill(Tensor x, Tensor mask, Scalar value) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8, bool]
aicpu_dtypes: [float64]
arg_dtypes: {mask: [bool]}
variants: [inplace]
compute: masked_fill(x, mask, value)

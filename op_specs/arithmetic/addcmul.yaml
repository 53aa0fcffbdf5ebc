schema: "addcmul(Tensor x, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8]
aicpu_dtypes: [float64]
variants: [out, inplace]
compute: addcmul(x, tensor1, tensor2, value=value)

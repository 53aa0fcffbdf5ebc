schema: "addcdiv(Tensor x, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor"
dtypes: [float32, float16, bfloat16]
aicpu_dtypes: [float64]
variants: [out, inplace]
compute: addcdiv(x, tensor1, tensor2, value=value)

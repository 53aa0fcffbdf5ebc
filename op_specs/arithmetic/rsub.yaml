schema: "rsub(Tensor x, Tensor other, *, Scalar alpha=1) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8]
aicpu_dtypes: [float64, complex64, complex128]
variants: [scalar]
compute: rsub(x, other, alpha=alpha)

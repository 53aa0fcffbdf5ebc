schema: "cumprod(Tensor x, int dim, *, ScalarType? dtype=None) -> Tensor"
dtypes: [float32, float16, bfloat16, int64]
compute: cumprod(x, dim, dtype=dtype)

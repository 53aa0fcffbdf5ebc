schema: "cumsum(Tensor x, int dim, *, ScalarType? dtype=None) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, bool]
compute: cumsum(x, dim, dtype=dtype)

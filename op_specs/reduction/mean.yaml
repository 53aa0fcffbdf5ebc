schema: "mean(Tensor x, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor"
dtypes: [float32, float16, bfloat16]
compute: mean(x, dim, keepdim, dtype=dtype)

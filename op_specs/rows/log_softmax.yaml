schema: "log_softmax(Tensor x, int dim=-1, ScalarType? dtype=None) -> Tensor"
dtypes: [float32, float16, bfloat16]
variants: [out]
compute: log_softmax(x, dim, dtype)

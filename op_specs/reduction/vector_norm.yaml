schema: "vector_norm(Tensor x, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor"
dtypes: [float32, float16, bfloat16]
compute: torch.linalg.vector_norm(x, ord, dim, keepdim, dtype=dtype)

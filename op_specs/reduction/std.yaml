schema: "std(Tensor x, int[1]? dim=None, bool unbiased=True, bool keepdim=False, *, Scalar? correction=None) -> Tensor"
dtypes: [float32, float16, bfloat16]
compute: std(x, dim, unbiased, keepdim, correction=correction)

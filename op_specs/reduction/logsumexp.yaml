schema: "logsumexp(Tensor x, int[1] dim, bool keepdim=False) -> Tensor"
dtypes: [float32, float16, bfloat16]
compute: logsumexp(x, dim, keepdim)

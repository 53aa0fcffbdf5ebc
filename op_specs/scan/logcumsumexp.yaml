schema: "logcumsumexp(Tensor x, int dim) -> Tensor"
dtypes: [float32, float16, bfloat16]
compute: logcumsumexp(x, dim)

schema: "cummax(Tensor x, int dim) -> (Tensor values, Tensor indices)"
dtypes: [float32, float16, bfloat16, int64]
compute: cummax(x, dim)

schema: "topk(Tensor x, int k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor values, Tensor indices)"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8]
compute: topk(x, k, dim, largest, sorted)

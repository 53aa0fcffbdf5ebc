schema: "top_k(Tensor x, int k, int dim, bool largest) -> (Tensor y, Tensor idx)"
dtypes: [float16, bfloat16, float32, int8, uint8, int32, int64]
backward: none
compute: x.topk(k, dim, largest)

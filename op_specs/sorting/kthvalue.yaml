schema: "kthvalue(Tensor x, int k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8]
compute: kthvalue(x, k, dim, keepdim)

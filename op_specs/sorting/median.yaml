schema: "median(Tensor x, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8]
compute: median(x, dim, keepdim)

schema: "cummin(Tensor input, int dim) -> (Tensor values, Tensor indices)"
dtypes: [float16, bfloat16, float32, int32]
backward: none
compute: torch.cummin(input, dim)

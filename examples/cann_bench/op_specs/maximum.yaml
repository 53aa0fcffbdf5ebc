schema: "maximum(Tensor x1, Tensor x2) -> Tensor y"
dtypes: [float16, bfloat16, float32, int8, int32, int64]
backward: none
compute: torch.maximum(x1, x2)

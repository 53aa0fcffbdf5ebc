schema: "sort(Tensor x, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8, bool]
compute: sort(x, dim=dim, descending=descending, stable=True)

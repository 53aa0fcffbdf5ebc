schema: "permute(Tensor x, int[] dims) -> Tensor"
dtypes: [float16, float32]
compute: x.permute(dims).contiguous()

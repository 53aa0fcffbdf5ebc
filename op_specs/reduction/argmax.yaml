schema: "argmax(Tensor x, int? dim=None, bool keepdim=False) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8]
compute: argmax(x, dim, keepdim)

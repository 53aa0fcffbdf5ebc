schema: "amin(Tensor x, int[1] dim=[], bool keepdim=False) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8, bool]
variants: [out]
compute: amin(x, dim, keepdim)

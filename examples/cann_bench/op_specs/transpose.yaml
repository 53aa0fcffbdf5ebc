schema: "transpose(Tensor x, int[] perm) -> Tensor y"
dtypes: [float16, bfloat16, float32, int8, int16, int32, int64]
backward: none
compute: x.permute(perm).contiguous()

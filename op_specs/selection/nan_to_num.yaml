schema: "nan_to_num(Tensor x, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8, bool]
aicpu_dtypes: [float64]
variants: [out, inplace]
compute: nan_to_num(x, nan, posinf, neginf)

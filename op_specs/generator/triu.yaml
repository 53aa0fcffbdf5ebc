schema: "triu(Tensor x, int diagonal=0) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8, bool]
variants: [out, inplace]
shapes:
  x: ["...", M, N]
compute: where(index(-1) - index(-2) >= diagonal, x, zeros_like(x))

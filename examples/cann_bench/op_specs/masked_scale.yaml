schema: "masked_scale(Tensor x, Tensor mask, float scale=1.0) -> Tensor y"
dtypes: [float16, bfloat16, float32]
arg_dtypes:
  mask: [int8, uint8, float16, bfloat16, float32]
backward: none
compute: (x * mask * scale).to(x.dtype)

schema: "arg_max(Tensor input, int dim, bool keepdim=False) -> Tensor indices"
dtypes: [float16, bfloat16, float32, int32, int64]
backward: none
compute: input.argmax(dim, keepdim)

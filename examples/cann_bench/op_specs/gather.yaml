schema: "gather(Tensor x, Tensor index, int dim=0) -> Tensor y"
dtypes: [float16, bfloat16, float32, int8, int32, int64]
arg_dtypes:
  index: [int32, int64]
backward: none
compute: x.gather(dim, index)

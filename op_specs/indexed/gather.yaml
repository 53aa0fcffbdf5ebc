schema: "gather(Tensor x, int dim, Tensor index) -> Tensor"
dtypes: [float32, float16, bfloat16]
arg_dtypes:
  index: [int64, int32]
compute: x.gather(dim, index)

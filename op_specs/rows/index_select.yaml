schema: "index_select(Tensor x, int dim, Tensor index) -> Tensor"
dtypes: [float32, float16, bfloat16]
arg_dtypes:
  index: [int64, int32]
compute: x.index_select(dim, index)

schema: "scatter_add(Tensor x, int dim, Tensor index, Tensor src) -> Tensor"
dtypes: [float32, float16, bfloat16]
arg_dtypes:
  index: [int64, int32]
variants: [inplace]
compute: x.scatter_add(dim, index, src)

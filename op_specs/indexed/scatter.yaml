schema: "scatter(Tensor x, int dim, Tensor index, Tensor src) -> Tensor"
doc: Where an index repeats, the last value stays.
dtypes: [float32, float16, bfloat16]
arg_dtypes:
  index: [int64, int32]
compute: x.scatter(dim, index, src)

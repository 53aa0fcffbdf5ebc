schema: "index_copy(Tensor x, int dim, Tensor index, Tensor source) -> Tensor"
doc: Where an index repeats, the last row stays.
dtypes: [float32, float16, bfloat16]
arg_dtypes:
  index: [int64]
variants: [inplace]
compute: x.index_copy(dim, index, source)

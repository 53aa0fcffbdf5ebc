schema: "scatter_reduce(Tensor x, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor"
dtypes: [float32, float16, bfloat16]
arg_dtypes:
  index: [int64, int32]
compute: x.scatter_reduce(dim, index, src, reduce, include_self=include_self)

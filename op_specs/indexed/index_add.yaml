schema: "index_add(Tensor x, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor"
dtypes: [float32, float16, bfloat16]
arg_dtypes:
  index: [int64, int32]
variants: [inplace]
compute: |
  if alpha == 1:  # so the rows are added as they are, in one launch
      return x.index_add(dim, index, source)
  return x.index_add(dim, index, source, alpha=alpha)

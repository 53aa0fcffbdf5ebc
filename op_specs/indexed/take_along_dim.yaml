schema: "take_along_dim(Tensor x, Tensor indices, int? dim=None) -> Tensor"
dtypes: [float32, float16, bfloat16]
arg_dtypes:
  indices: [int64]
compute: x.take_along_dim(indices, dim)

schema: "scatter(Tensor data, int dim, Tensor indices, Tensor updates, str? reduce=None) -> Tensor y"
dtypes: [float16, bfloat16, float32, int32, int64]
arg_dtypes:
  indices: [int32, int64]
backward: none
compute: |
  if reduce is None or reduce == "update":
      return data.scatter(dim, indices, updates)
  if reduce == "add":
      return data.scatter_add(dim, indices, updates)
  if reduce == "multiply":
      return data.scatter_reduce(dim, indices, updates, "prod")
  if reduce == "amin":
      return data.scatter_reduce(dim, indices, updates, "amin")
  if reduce == "amax":
      return data.scatter_reduce(dim, indices, updates, "amax")
  raise ValueError("reduce must be update, add, multiply, amin or amax")

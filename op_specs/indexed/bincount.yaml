schema: "bincount(Tensor x, Tensor? weights, SymInt minlength) -> Tensor"
doc: The result has minlength elements, so a value that is not below it raises.
dtypes: [int64, int32]
arg_dtypes:
  weights: [float32]
shapes:
  x: [N]
  weights: [N]
backward: none
compute: torch.bincount(x, weights, minlength)

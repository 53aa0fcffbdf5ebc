schema: "foreach_addcdiv_scalar(Tensor[] x1, Tensor[] x2, Tensor[] x3, float scalar) -> Tensor[] y"
dtypes: [float16, bfloat16, float32]
backward: none
compute: |
  [a + b / c * scalar for a, b, c in zip(x1, x2, x3)]

schema: "softmax(Tensor x, int dim=-1) -> Tensor y"
dtypes: [float16, bfloat16, float32]
backward: none
precision: fast
compute: F.softmax(x, dim)

schema: "diagonal(Tensor x, int first, int second) -> Tensor"
dtypes: [float16, float32]
compute: x.diagonal(0, first, second).clone()

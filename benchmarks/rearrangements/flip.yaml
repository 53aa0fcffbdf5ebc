schema: "flip(Tensor x, int[] dims) -> Tensor"
dtypes: [float16, float32]
compute: x.flip(dims)

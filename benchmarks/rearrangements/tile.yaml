schema: "tile(Tensor x, int[] dims) -> Tensor"
dtypes: [float16, float32]
compute: x.tile(dims)

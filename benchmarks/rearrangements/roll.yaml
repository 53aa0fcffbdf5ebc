schema: "roll(Tensor x, int[] shifts, int[] dims) -> Tensor"
dtypes: [float16, float32]
compute: x.roll(shifts, dims)

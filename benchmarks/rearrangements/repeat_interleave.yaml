schema: "repeat_interleave(Tensor x, int repeats, int dim) -> Tensor"
dtypes: [float16, float32]
compute: x.repeat_interleave(repeats, dim)

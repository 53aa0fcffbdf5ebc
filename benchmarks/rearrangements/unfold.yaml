schema: "unfold(Tensor x, int dim, int size, int step) -> Tensor"
dtypes: [float16, float32]
compute: x.unfold(dim, size, step).clone()

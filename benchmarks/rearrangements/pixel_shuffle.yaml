schema: "pixel_shuffle(Tensor x, int r) -> Tensor"
dtypes: [float16, float32]
compute: F.pixel_shuffle(x, r)

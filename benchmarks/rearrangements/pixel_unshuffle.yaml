schema: "pixel_unshuffle(Tensor x, int r) -> Tensor"
dtypes: [float16, float32]
compute: F.pixel_unshuffle(x, r)

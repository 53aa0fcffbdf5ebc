schema: "pad(Tensor x, int[] pad, str mode) -> Tensor"
dtypes: [float16, float32]
compute: F.pad(x, pad, mode)

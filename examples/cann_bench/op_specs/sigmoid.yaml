schema: "sigmoid(Tensor x) -> Tensor y"
dtypes: [float16, bfloat16, float32]
backward: none
compute: torch.sigmoid(x)

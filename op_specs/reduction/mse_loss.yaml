schema: 'mse_loss(Tensor x, Tensor target, str reduction="mean") -> Tensor'
dtypes: [float32, float16, bfloat16]
compute: F.mse_loss(x, target, reduction=reduction)

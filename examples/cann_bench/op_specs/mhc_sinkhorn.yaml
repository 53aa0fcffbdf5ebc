schema: "mhc_sinkhorn(Tensor comb, int iter_step=20, float eps=1e-6) -> Tensor comb_out"
dtypes: [float32]
shapes: {comb: [B, N, N]}
backward: none
compute: |
  x = comb.softmax(-1) + eps
  x = x / (x.sum(-2, keepdim=True) + eps)
  for _ in range(iter_step - 1):
      x = x / (x.sum(-1, keepdim=True) + eps)
      x = x / (x.sum(-2, keepdim=True) + eps)
  return x

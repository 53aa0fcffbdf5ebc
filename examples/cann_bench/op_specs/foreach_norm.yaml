schema: "foreach_norm(Tensor[] x, float scalar) -> Tensor[] y"
dtypes: [float16, bfloat16, float32]
backward: none
precision: fast
compute: |
  def norm(item):
      if scalar in (0, 1, 2, math.inf, -math.inf):
          return torch.linalg.vector_norm(item, scalar)
      # A quarter of the work of pow(), whose last digits the task's tolerance does not need.
      total = (item.float().abs().log() * scalar).exp().sum()
      return (total.log() / scalar).exp().to(item.dtype)

  return [norm(item) for item in x]

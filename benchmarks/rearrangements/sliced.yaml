schema: "sliced(Tensor x, int[] starts, int[] steps) -> Tensor"
dtypes: [float16, float32]
compute: |
  assert 1 <= len(starts) <= 8 and len(steps) == len(starts)
  return x[tuple(slice(start, None, step) for start, step in zip(starts, steps))].clone()

schema: "gcd(Tensor x1, Tensor x2) -> Tensor y"
dtypes: [int16, int32, int64]
backward: none
compute: |
  if x1.dtype == torch.int16:  # as the task does, so that -32768 has an absolute value
      return torch.gcd(x1.int(), x2.int()).short()
  return torch.gcd(x1, x2)

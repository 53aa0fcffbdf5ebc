schema: "embedding(Tensor weight, Tensor indices, int padding_idx=-1) -> Tensor"
doc: As torch.embedding. The row at padding_idx gets no gradient, and -1 means that there is none.
dtypes: [float32, float16, bfloat16]
arg_dtypes:
  indices: [int64, int32]
shapes:
  weight: [V, H]
  indices: ["..."]
compute: |
  rows = F.embedding(indices, weight)
  return rows if padding_idx < 0 else where(indices.unsqueeze(-1) == padding_idx, rows.detach(), rows)

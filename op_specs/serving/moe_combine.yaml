schema: "moe_combine(Tensor expert_rows, Tensor row_index, Tensor weights) -> Tensor"
doc: |
  Each token's weighted sum of its K rows of the experts' output. An index of -1 marks a row that was
  dropped.
dtypes: [bfloat16, float16, float32]
arg_dtypes:
  row_index: [int32, int64]
shapes:
  expert_rows: [S, H]
  row_index: [T, K]
  weights: [T, K]
compute: |
  picked = where(row_index.unsqueeze(-1) >= 0, expert_rows[row_index], 0)
  return sum(picked * weights.unsqueeze(-1), 1)

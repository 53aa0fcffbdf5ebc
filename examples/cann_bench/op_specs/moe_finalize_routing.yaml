schema: "moe_finalize_routing(Tensor expanded_permuted_rows, Tensor expanded_src_to_dst_row, Tensor? skip1=None, Tensor? skip2=None, Tensor? bias=None, Tensor? scales=None, Tensor? expert_for_source_row=None, int drop_pad_mode=0) -> Tensor out"
doc: |
  Each token's weighted sum of its K rows, each with its expert's bias, plus the skips. A row of -1 was dropped.
  Modes 0 and 1 list the rows as [K, tokens], and modes 2 and 3 as [tokens, K].
dtypes: [float16, bfloat16, float32]
arg_dtypes:
  expanded_src_to_dst_row: [int32]
  scales: [float16, bfloat16, float32]
  expert_for_source_row: [int32]
shapes:
  expanded_permuted_rows: ["...", H]
  expanded_src_to_dst_row: [R]
  skip1: [T, H]
  skip2: [T, H]
  bias: [E, H]
  scales: [T, K]
  expert_for_source_row: [T, K]
backward: none
precision: fast
compute: |
  k = 1 if scales is None else scales.size(1)
  places = expanded_src_to_dst_row
  places = places.view(k, -1).t() if drop_pad_mode < 2 else places.view(-1, k)
  rows = expanded_permuted_rows.reshape(-1, H)[places]
  if bias is not None:
      assert expert_for_source_row is not None, "bias needs expert_for_source_row"
      rows = rows + bias[expert_for_source_row]
  rows = torch.where(places[..., None] >= 0, rows, 0)
  out = (rows if scales is None else rows * scales[..., None]).sum(1)
  if skip1 is None:
      assert skip2 is None, "skip2 needs skip1"
  else:
      out = out + (skip1 if skip2 is None else skip1 + skip2)
  return out.to(expanded_permuted_rows.dtype)

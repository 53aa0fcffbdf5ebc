schema: "moe_permute(Tensor tokens, Tensor indices, int? num_out_tokens=None, bool padded_mode=False) -> (Tensor permuted_tokens, Tensor sorted_indices)"
doc: |
  A copy of each token for each of its experts, in the experts' order, and the row that each copy went
  to.
dtypes: [float32, float16, bfloat16]
arg_dtypes: {indices: [int32, int64]}
shapes:
  tokens: [T, H]
  indices: [T, K]
checks:
  - not padded_mode
compute: |
  order = argsort(indices.flatten(), stable=True)
  kept = order if num_out_tokens is None or num_out_tokens == 0 else order[:num_out_tokens]
  return tokens.index_select(0, kept // max(indices.size(1), 1)), argsort(order).int()

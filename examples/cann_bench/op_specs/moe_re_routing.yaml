schema: "moe_re_routing(Tensor tokens, Tensor expert_token_num_per_rank, Tensor? per_token_scales=None, int expert_token_num_type=1, int idx_type=0) -> (Tensor permute_tokens, Tensor permute_per_token_scales, Tensor permute_token_idx, Tensor expert_token_num)"
doc: Tokens that are ordered by rank and then by expert, reordered by expert and then by rank.
dtypes: [float16, bfloat16, int8]
arg_dtypes:
  expert_token_num_per_rank: [int32, int64]
  per_token_scales: [float32]
shapes:
  tokens: [A, H]
  expert_token_num_per_rank: [N, E]
  per_token_scales: [A]
checks: ["expert_token_num_type == 1", "idx_type == 0"]
backward: none
compute: |
  counts = expert_token_num_per_rank.int()
  by_expert = counts.t().flatten()
  old_ends = counts.flatten().cumsum(0, dtype=torch.int32).view(N, E).t().flatten()
  moves = old_ends - by_expert.cumsum(0, dtype=torch.int32)
  source = torch.arange(A, dtype=torch.int32) + moves.repeat_interleave(by_expert, output_size=A)
  scales = torch.zeros(A, dtype=torch.float32) if per_token_scales is None else per_token_scales[source]
  return tokens[source], scales, source, counts.sum(0).to(expert_token_num_per_rank.dtype)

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
checks: ["expert_token_num_type == 1", "idx_type == 0", "A < 2 ** 24"]
backward: none
compute: |
  counts = expert_token_num_per_rank.int()
  # Tokens of one rank and expert move together, as a run.
  if A * N * E <= 2 ** 23:  # sums over masks are more work than scans, in half the launches
      runs = expert_token_num_per_rank.flatten().float()
      old = torch.arange(N * E, dtype=torch.int32).float()
      rank = ((old + 0.5) / E).floor()
      new = (old - rank * E) * N + rank
      old_start, new_start = (torch.where(order < order[:, None], runs, 0).sum(-1) for order in (old, new))
      offset = torch.arange(A, dtype=torch.int32).float()[:, None] - new_start
      source = torch.where((offset >= 0) & (offset < runs), offset + old_start, 0).sum(-1).int()
  else:
      old_ends = counts.flatten().cumsum(0, dtype=torch.int32).view(N, E).t()
      new_ends = counts.t().flatten().cumsum(0, dtype=torch.int32).view(E, N)
      moves = old_ends - new_ends  # the source rises by 1, but at the edges of a run
      edges = torch.stack((new_ends - counts.t(), new_ends)).flatten()
      steps = counts.new_ones(A + 1).index_add(0, edges, torch.stack((moves, -moves)).flatten())
      source = steps[:A].cumsum(0, dtype=torch.int32) - 1
  scales = torch.zeros(A, dtype=torch.float32) if per_token_scales is None else per_token_scales[source]
  return tokens[source], scales, source, counts.sum(0).to(expert_token_num_per_rank.dtype)

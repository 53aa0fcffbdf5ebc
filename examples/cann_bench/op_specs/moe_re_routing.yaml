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
  # Sums over masks take two launches in all, where scans and repeat_interleave take eight.
  counts = expert_token_num_per_rank.float()
  rank, expert = torch.arange(N).float()[:, None], torch.arange(E).float()
  def start(order):
      return torch.where(order < order[:, :, None, None], counts, 0).sum((-2, -1))
  old, new = start(rank * E + expert), start(expert * N + rank)
  row = torch.arange(A, dtype=torch.int32).float()[:, None, None]
  is_inside = (new <= row) & (row < new + counts)
  source = torch.where(is_inside, row + old - new, 0).sum((-2, -1)).int()
  scales = torch.zeros(A, dtype=torch.float32) if per_token_scales is None else per_token_scales[source]
  return tokens[source], scales, source, expert_token_num_per_rank.sum(0).to(expert_token_num_per_rank.dtype)

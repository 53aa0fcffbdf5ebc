schema: "moe_gating_top_k_softmax(Tensor x, Tensor? finished=None, int k=1) -> (Tensor y, Tensor expert_idx, Tensor row_idx)"
doc: Each token's k likeliest experts. A finished token's expert is one past the last.
dtypes: [float16, bfloat16, float32]
arg_dtypes:
  finished: [bool]
shapes:
  x: ["...", E]
  finished: ["..."]
backward: none
precision: fast
compute: |
  y, experts = F.softmax(x, -1).topk(k)
  if finished is not None:
      experts = torch.where(finished[..., None], E, experts)
  tokens = math.prod(x.shape[:-1])
  rows = torch.arange(tokens).unflatten(0, (*x.shape[:-1], 1)).int() + torch.arange(k).int() * tokens
  return y, experts.int(), rows.expand_as(y)

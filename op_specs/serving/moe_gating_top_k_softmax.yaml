schema: "moe_gating_top_k_softmax(Tensor x, Tensor? finished=None, int k=1) -> (Tensor y, Tensor expert_idx, Tensor row_idx)"
doc: Each token's k likeliest experts. A finished token's expert is one past the last.
dtypes: [float32, float16, bfloat16]
arg_dtypes: {finished: [bool]}
shapes:
  x: ["...", E]
  finished: ["..."]
backward: none
compute: |
  y, experts = topk(softmax(x, -1), k)
  if finished is not None:
      experts = where(finished.unsqueeze(-1), x.size(-1), experts)
  tokens = x.numel() // max(x.size(-1), 1)
  rows = arange(tokens).unsqueeze(-1) + arange(k) * tokens
  return y, experts.int(), rows.int().reshape(y.shape)

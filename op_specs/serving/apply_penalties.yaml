schema: "apply_penalties(Tensor(a!) logits, Tensor prompt_tokens, Tensor output_tokens, Tensor presence_penalties, Tensor frequency_penalties, Tensor repetition_penalties) -> ()"
doc: |
  Penalises, in place, the logits of the tokens that each sequence has seen. The repetition penalty
  counts the prompt and the output, and the other two the output alone. Rows of tokens are padded with
  the vocabulary's size.
dtypes: [float32]
arg_dtypes:
  prompt_tokens: [int64, int32]
  output_tokens: [int64, int32]
shapes:
  logits: [B, V]
  prompt_tokens: [B, P]
  output_tokens: [B, N]
  presence_penalties: [B]
  frequency_penalties: [B]
  repetition_penalties: [B]
compute: |
  def counted(tokens):
      counts = torch.zeros(B, V + 1)  # the last column takes the padding
      return counts.scatter_add_(1, tokens, torch.ones_like(tokens, dtype=counts.dtype))[:, :V]

  in_prompt, in_output = counted(prompt_tokens), counted(output_tokens)
  penalty = where(in_prompt + in_output > 0, repetition_penalties[:, None], 1.0)
  logits *= where(logits > 0, 1 / penalty, penalty)
  logits -= frequency_penalties[:, None] * in_output
  logits -= presence_penalties[:, None] * (in_output > 0)

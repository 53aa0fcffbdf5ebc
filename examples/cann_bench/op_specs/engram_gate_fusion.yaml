schema: "engram_gate_fusion(Tensor keys, Tensor hidden_states, Tensor value, Tensor norm1_weight, Tensor norm2_weight, Tensor conv_norm_weight, Tensor conv_weight, Tensor? conv_state=None, int hc_mult=4, int hidden_size=1024, int kernel_size=4, int dilation=3, float norm_eps=1e-5) -> (Tensor output, Tensor conv_state_out)"
doc: A value that keys and hidden states gate, plus a short causal convolution of it over the tokens.
dtypes: [bfloat16]
arg_dtypes:
  norm1_weight: [float32]
  norm2_weight: [float32]
  conv_norm_weight: [float32]
  conv_weight: [float32]
shapes:
  keys: [B, L, hc_mult, hidden_size]
  hidden_states: [B, L, hc_mult, hidden_size]
  value: [B, L, hidden_size]
  norm1_weight: [hc_mult, hidden_size]
  norm2_weight: [hc_mult, hidden_size]
  conv_norm_weight: [hc_mult, hidden_size]
  conv_weight: [hc_mult*hidden_size, 1, kernel_size]
  conv_state: [B, hc_mult*hidden_size, (kernel_size-1)*dilation]
checks: ["1 <= kernel_size <= 8", "dilation >= 1"]
backward: none
precision: fast
compute: |
  def normed(x, weight):
      return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + norm_eps) * weight

  score = (normed(keys.float(), norm1_weight) * normed(hidden_states.float(), norm2_weight)).sum(-1, keepdim=True)
  score = score / math.sqrt(hidden_size)
  gated = torch.sigmoid(score.abs().clamp(min=1e-6).sqrt() * score.sign()) * value[:, :, None]
  fresh = normed(gated, conv_norm_weight).flatten(2)
  past = (kernel_size - 1) * dilation
  if conv_state is None:
      history = F.pad(fresh, (0, 0, past, 0))
  else:
      history = torch.cat((conv_state.transpose(1, 2).float(), fresh), 1)
  mixed = sum(history[:, i * dilation : i * dilation + L] * conv_weight[:, 0, i] for i in range(kernel_size))
  output = gated + F.silu(mixed).view_as(gated)
  return output.to(keys.dtype), history[:, L:].transpose(1, 2).to(keys.dtype)

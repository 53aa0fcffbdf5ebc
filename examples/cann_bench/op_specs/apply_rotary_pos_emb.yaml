schema: 'apply_rotary_pos_emb(Tensor query, Tensor key, Tensor cos, Tensor sin, int layout=0, str rotaryMode="half") -> (Tensor query_out, Tensor key_out)'
doc: |
  query and key are [batch, tokens, heads, D], or with layout 1 [batch, heads, tokens, D].
  cos and sin are [tokens, D / 2] or [batch, tokens, D / 2].
dtypes: [float16, bfloat16, float32]
backward: none
precision: fast
compute: |
  heads = -3 if layout == 1 else -2
  c, s = cos.unsqueeze(heads), sin.unsqueeze(heads)

  def rotated(x):
      if rotaryMode == "interleaved":
          a, b = x[..., ::2], x[..., 1::2]
          return torch.stack((a * c - b * s, b * c + a * s), -1).flatten(-2)
      a, b = x.chunk(2, -1)
      return torch.cat((a * c - b * s, b * c + a * s), -1)

  return rotated(query), rotated(key)

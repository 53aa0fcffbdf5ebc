schema: "rotary_embedding(Tensor positions, Tensor(a!) query, Tensor(b!) key, int head_size, Tensor cos_sin_cache, bool is_neox=True) -> ()"
doc: |
  Rotates query and key in place. After the dimensions of positions, each has [heads * head_size] or
  [heads, head_size]. A row of the cache holds a position's cosines and then its sines, and what that
  does not cover of a head stays as it is. is_neox pairs a head's two halves, and otherwise neighbours.
dtypes: [float32, float16, bfloat16]
arg_dtypes:
  positions: [int64, int32]
shapes:
  positions: ["..."]
  query: ["...", "Q*head_size"]
  key: ["...", "K*head_size"]
  cos_sin_cache: [P, "2*R"]
checks: ["2 * R <= head_size"]
compute: |
  cos, sin = cos_sin_cache[positions].unsqueeze(-2).chunk(2, -1)

  def rotated(t):
      heads = t.flatten(positions.dim()).unflatten(-1, (-1, head_size))
      turning, rest = heads[..., : 2 * R], heads[..., 2 * R :]
      a, b = turning.chunk(2, -1) if is_neox else (turning[..., ::2], turning[..., 1::2])
      pair = (a * cos - b * sin, b * cos + a * sin)
      turned = cat(pair, -1) if is_neox else stack(pair, -1).flatten(-2)
      return cat((turned, rest), -1).view_as(t)

  query.copy_(rotated(query))
  key.copy_(rotated(key))

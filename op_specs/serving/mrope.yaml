schema: "mrope(Tensor positions, Tensor query, Tensor key, Tensor cos_sin_cache, int[] mrope_section) -> (Tensor, Tensor)"
doc: |
  Rotates the two halves of each head of query and key, for tokens that have a position in time,
  height and width. The three sections say how many of a head's frequencies follow each. A row of the
  cache holds a position's cosines and then its sines, for a whole head.
dtypes: [bfloat16, float16]
arg_dtypes:
  positions: [int64, int32]
  cos_sin_cache: [bfloat16, float16, float32]
shapes:
  positions: [3, T]
  query: [T, "Q * 2*R"]
  key: [T, "K * 2*R"]
  cos_sin_cache: [P, "2*R"]
checks: ["len(mrope_section) == 3", "min(mrope_section) >= 0", "sum(mrope_section) == R"]
backward: none
compute: |
  time, height, _ = mrope_section
  rows = cos_sin_cache[positions].unflatten(-1, (2, R))
  frequency = arange(R, dtype=torch.int32)
  chosen = where(frequency < time, rows[0], where(frequency < time + height, rows[1], rows[2]))
  cos, sin = chosen.reshape(T, 1, 2 * R).chunk(2, -1)  # stored once, and not chosen again for each head

  def rotated(t, heads):
      a, b = t.unflatten(-1, (heads, 2 * R)).chunk(2, -1)
      return cat((a * cos - b * sin, b * cos + a * sin), -1).flatten(1).type_as(t)

  return rotated(query, Q), rotated(key, K)

schema: "qkv_norm_rope(Tensor qkv, Tensor cos_sin_cache, Tensor positions, Tensor q_weight, Tensor k_weight, int q_heads, int kv_heads, float eps=1e-06) -> (Tensor, Tensor, Tensor)"
doc: |
  Splits a fused projection into query, key and value. Each head of the first two is RMS-normalised,
  and then its two halves are rotated. A row of the cache holds a position's cosines and then its
  sines, for a whole head.
dtypes: [bfloat16, float16]
arg_dtypes:
  cos_sin_cache: [bfloat16, float16, float32]
  positions: [int64, int32]
  q_weight: [bfloat16, float16, float32]
  k_weight: [bfloat16, float16, float32]
shapes:
  qkv: [T, "(q_heads + 2*kv_heads) * 2*R"]
  cos_sin_cache: [P, "2*R"]
  positions: [T]
  q_weight: ["2*R"]
  k_weight: ["2*R"]
backward: none
compute: |
  q, k, v = qkv.unflatten(-1, (q_heads + 2 * kv_heads, 2 * R)).split([q_heads, kv_heads, kv_heads], 1)
  cos, sin = cos_sin_cache[positions].reshape(T, 1, 2 * R).chunk(2, -1)

  def normed_and_rotated(heads, weight):
      normed = rms_norm(heads, [2 * R], weight, eps)
      a, b = normed.reshape_as(heads).chunk(2, -1)  # the reshape stores the norm
      return cat((a * cos - b * sin, b * cos + a * sin), -1).flatten(1).type_as(qkv)

  return normed_and_rotated(q, q_weight), normed_and_rotated(k, k_weight), v.flatten(1)

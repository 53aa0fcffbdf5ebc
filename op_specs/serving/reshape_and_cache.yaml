schema: "reshape_and_cache(Tensor key, Tensor value, Tensor(a!) key_cache, Tensor(b!) value_cache, Tensor slot_mapping) -> ()"
doc: |
  Stores each token's key and value in its slot of a paged cache. Slots count through the blocks, and a
  negative one marks a padding token, which is skipped.
dtypes: [bfloat16, float16]
arg_dtypes:
  slot_mapping: [int32, int64]
shapes:
  key: [T, N, D]
  value: [T, N, V]
  key_cache: [B, S, N, D]
  value_cache: [B, S, N, V]
  slot_mapping: [T]
compute: |
  is_token = slot_mapping >= 0
  for cache, rows in (key_cache, key), (value_cache, value):
      cache.view(B * S, N, rows.size(2))[slot_mapping[is_token]] = rows[is_token]

schema: "top_k_top_p(Tensor logits, Tensor? p=None, Tensor? k=None) -> Tensor"
doc: |
  The logits, with -inf for those outside each row's k highest, and then outside the likeliest that
  sum to p.
dtypes: [float32, float16, bfloat16]
arg_dtypes: {k: [int32, int64]}
shapes:
  logits: [B, V]
  p: [B]
  k: [B]
backward: none
compute: |
  ordered, order = logits.sort(dim=-1, stable=True)
  count = logits.size(1)
  if k is not None:
      least = ordered.gather(1, (count - k.long().clamp(1, count)).unsqueeze(1))
      ordered = ordered.masked_fill(ordered < least, -math.inf)
      logits = logits.masked_fill(logits < least, -math.inf)
  if p is not None:
      is_unlikely = ordered.softmax(-1).cumsum(-1) <= 1 - p.unsqueeze(1)
      first = is_unlikely.sum(1, keepdim=True).clamp(max=count - 1)
      least, place = ordered.gather(1, first), order.gather(1, first)
      is_before = (logits < least) | ((logits == least) & (arange(count) < place))
      logits = logits.masked_fill(is_before, -math.inf)
  return logits.clone()

schema: 'cross_entropy_loss(Tensor input, Tensor target, str reduction="mean", int ignore_index=-100) -> Tensor loss'
dtypes: [float16, bfloat16, float32]
arg_dtypes:
  target: [int64, int32]
backward: none
precision: fast
compute: F.cross_entropy(input, target.long(), reduction=reduction, ignore_index=ignore_index)

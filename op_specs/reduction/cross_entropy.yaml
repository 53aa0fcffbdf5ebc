schema: 'cross_entropy(Tensor x, Tensor target, *, int ignore_index=-100, str reduction="mean", float label_smoothing=0.0) -> Tensor'
dtypes: [float32, float16, bfloat16]
arg_dtypes: {target: [int64]}
compute: |
  F.cross_entropy(
      x, target, ignore_index=ignore_index, reduction=reduction, label_smoothing=label_smoothing
  )

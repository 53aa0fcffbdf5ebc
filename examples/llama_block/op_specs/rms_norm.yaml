schema: "rms_norm(Tensor x, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor"
dtypes: [float32, float16, bfloat16]
shapes:
  x: ["...", normalized_shape]
  weight: [normalized_shape]
compute: rms_norm(x, normalized_shape, weight, eps)

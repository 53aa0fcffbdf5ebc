schema: "layer_norm(Tensor x, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05) -> Tensor"
dtypes: [float32, float16, bfloat16]
shapes:
  x: ["...", normalized_shape]
  weight: [normalized_shape]
  bias: [normalized_shape]
compute: layer_norm(x, normalized_shape, weight, bias, eps)

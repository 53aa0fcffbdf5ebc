schema: "add_rms_norm(Tensor x, Tensor residual, Tensor weight, float eps=1e-06) -> (Tensor, Tensor)"
doc: The RMS norm of x + residual over the last dimension, and that sum itself.
dtypes: [float32, float16, bfloat16]
shapes:
  x: ["...", H]
  residual: ["...", H]
  weight: [H]
compute: |
  h = x + residual
  return h * rsqrt(mean(h * h, -1, keepdim=True) + eps) * weight, h

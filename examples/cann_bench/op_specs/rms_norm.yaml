schema: "rms_norm(Tensor x, Tensor gamma, float epsilon=1e-6) -> Tensor y"
dtypes: [float16, bfloat16, float32]
shapes:
  x: ["...", H]
  gamma: [H]
backward: none
precision: fast
compute: F.rms_norm(x, (H,), gamma, epsilon)

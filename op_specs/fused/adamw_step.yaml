schema: "adamw_step(Tensor(a!) param, Tensor grad, Tensor(b!) exp_avg, Tensor(c!) exp_avg_sq, int step, float lr=0.001, float beta1=0.9, float beta2=0.999, float eps=1e-08, float weight_decay=0.01) -> ()"
doc: One step of torch.optim.AdamW, in place. The first step is number 1.
dtypes: [float32, float16, bfloat16]
aicpu_dtypes: [float64]
checks: ["step >= 1", "0 <= beta1 < 1", "0 <= beta2 < 1"]
test:
  ranges: {step: [1, 1000], beta1: [0, 0.99], beta2: [0.5, 0.9999]}
compute: |
  exp_avg.copy_(exp_avg + (grad - exp_avg) * (1 - beta1))
  exp_avg_sq.copy_(exp_avg_sq * beta2 + (1 - beta2) * grad * grad)
  denominator = sqrt(exp_avg_sq) / sqrt(1 - beta2 ** step) + eps
  param.copy_(param * (1 - lr * weight_decay) - lr / (1 - beta1 ** step) * exp_avg / denominator)

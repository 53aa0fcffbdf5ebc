schema: "apply_adam_w(Tensor var, Tensor grad, Tensor m, Tensor v, float lr, float beta1, float beta2, float weight_decay, float epsilon=1e-8, int step=1, bool maximize=False) -> Tensor y"
doc: The weights after one step. The moments are left as they are.
dtypes: [float16, bfloat16, float32]
backward: none
precision: fast
compute: |
  first = (beta1 * m + (1 - beta1) * grad) / (1 - beta1**step)
  second = (beta2 * v + (1 - beta2) * grad * grad) / (1 - beta2**step)
  change = first / (second.sqrt() + epsilon)
  if weight_decay != 0:
      change = change + weight_decay * var
  return var + (lr if maximize else -lr) * change

schema: "causal_conv1d_update(Tensor x, Tensor(a!) conv_state, Tensor weight, Tensor? bias, Tensor state_indices, bool silu=True) -> Tensor"
doc: |
  One decoding step of a depthwise causal convolution. A sequence's row of conv_state holds its last W
  - 1 inputs, oldest first, and moves on by x. A negative index marks padding: it leaves the state as
  it is.
dtypes: [bfloat16, float16]
arg_dtypes:
  state_indices: [int32, int64]
shapes:
  x: [B, D]
  conv_state: [S, P, D]
  weight: ["P + 1", D]
  bias: [D]
  state_indices: [B]
compute: |
  past = conv_state[state_indices]
  y = sum(past * weight[:-1], 1) + x * weight[-1]
  y = y if bias is None else y + bias
  is_live = state_indices >= 0
  conv_state[state_indices[is_live]] = cat((past, x.unsqueeze(1)), 1)[:, 1:][is_live]
  return F.silu(y) if silu else y

schema: >-
  strided_slice(Tensor x, int[] begin, int[] end, int[] strides, int begin_mask=0, int end_mask=0, int ellipsis_mask=0,
  int shrink_axis_mask=0, int new_axis_mask=0) -> Tensor
dtypes: [float16, bfloat16, float32, int8, uint8, int32, int64]
checks: ["len(begin) <= 8", "len(end) == len(begin)", "len(strides) == len(begin)"]
backward: none
compute: |
  # The masks become arithmetic, since each `if` would double the paths.
  def bit(mask, at):
      return (mask >> at) & 1

  count = len(begin)
  added = sum(bit(new_axis_mask, at) * int(at < count) for at in range(8))
  skipped = max(x.dim() - (count - added - 1), 0)
  starts, stops, steps = [*begin, *[0] * 8], [*end, *[0] * 8], [*strides, *[1] * 8]
  y, dim = x.unsqueeze(-1), 0
  for at in range(8):
      is_new = bit(new_axis_mask, at) * int(at < count)
      is_ellipsis = int((ellipsis_mask & -ellipsis_mask) == 1 << at) * int(at < count) * (1 - is_new)
      is_cut = int(at < count) * int(dim < y.dim() - 1) * (1 - is_new - is_ellipsis)
      shrinks = bit(shrink_axis_mask, at) * is_cut
      size = y.size(dim)
      start = (starts[at] + size * int(starts[at] < 0)) * (1 - bit(begin_mask, at)) * is_cut
      has_stop = is_cut * (1 - bit(end_mask, at)) * (1 - shrinks)
      stop = (stops[at] + size * int(stops[at] < 0)) * has_stop + size * (1 - has_stop)
      step = 1 + (steps[at] - 1) * (is_cut - shrinks)
      front = y.transpose(0, dim)[start * (1 - shrinks) : stop : step]
      y = front.narrow(0, start * shrinks, front.size(0) * (1 - shrinks) + shrinks).transpose(0, dim)
      y = y.view(*y.shape[:dim], *y.shape[-1:][:is_new], *y.shape[dim + shrinks :])
      dim += is_new + is_cut - shrinks + min(skipped, y.dim() - 1 - dim) * is_ellipsis
  return y.squeeze(-1).clone()

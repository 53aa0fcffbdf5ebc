schema: "roi_align(Tensor x, Tensor boxes, int outputHeight, int outputWidth, float spatial_scale, int sampling_ratio, bool aligned) -> Tensor y"
dtypes: [float16, float32]
shapes:
  x: [B, C, H, W]
  boxes: [R, 5]
checks: ["outputHeight > 0", "outputWidth > 0"]
backward: none
compute: |
  def taps(low, high, bins, size):
      """For each box and bin, the two pixels of each sample along one axis, and their weights."""
      start = low.float()[:, None, None] * spatial_scale - 0.5 * aligned
      length = high.float()[:, None, None] * spatial_scale - 0.5 * aligned - start
      step = length.clamp(min=1 - 1e30 * aligned) / bins
      most = sampling_ratio if sampling_ratio > 0 else size // bins + 1
      samples = torch.full_like(step, most) if sampling_ratio > 0 else step.ceil().clamp(1, most)
      tap = torch.arange(2 * most).float()
      sample, side = (tap / 2).floor(), tap % 2
      place = (start + torch.arange(bins)[:, None] * step + (sample + 0.5) * (step / samples)).clamp(0, size - 1)
      weight = torch.where(side > 0, place - place.floor(), 1 - (place - place.floor())) / samples
      return torch.where(sample < samples, (place.floor() + side).clamp(max=size - 1), -1).int(), weight

  rows, row_weights = taps(boxes[:, 2], boxes[:, 4], outputHeight, H)
  cols, col_weights = taps(boxes[:, 1], boxes[:, 3], outputWidth, W)
  rows, cols = rows[:, :, None, :, None], cols[:, None, :, None, :]
  image = boxes[:, 0].int()[:, None, None, None, None]
  pixels = torch.where((rows >= 0) & (cols >= 0), (image * H + rows) * W + cols, -1).flatten(3)
  weights = (row_weights[:, :, None, :, None] * col_weights[:, None, :, None, :]).flatten(3)
  table = x.permute(0, 2, 3, 1).reshape(-1, C)
  sums = (torch.where(pixels[..., None] >= 0, table[pixels], 0) * weights[..., None]).sum(3)
  return sums.permute(0, 3, 1, 2).to(x.dtype)

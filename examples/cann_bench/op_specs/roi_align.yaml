schema: "roi_align(Tensor x, Tensor boxes, int outputHeight, int outputWidth, float spatial_scale, int sampling_ratio, bool aligned) -> Tensor y"
dtypes: [float16, float32]
shapes:
  x: [B, C, H, W]
  boxes: [R, 5]
checks: ["outputHeight > 0", "outputWidth > 0"]
backward: none
compute: |
  def digit(number, base):
      """A number's last digit and the rest, in floats."""
      rest = ((number + 0.5) / base).floor()
      return number - rest * base, rest

  def axis(low, high, bins, size, most, bin, tap):
      """A tap's pixel along one axis, or -1 beyond the box's samples, and its weight."""
      start = low.float() * spatial_scale - 0.5 * aligned
      step = (high.float() * spatial_scale - 0.5 * aligned - start).clamp(min=1 - 1e30 * aligned) / bins
      samples = most if sampling_ratio > 0 else step.ceil().clamp(1, most)
      side, sample = digit(tap, 2)
      place = (start + bin * step + (sample + 0.5) * (step / samples)).clamp(0, size - 1)
      weight = torch.where(side > 0, place - place.floor(), 1 - (place - place.floor())) / samples
      return torch.where(sample < samples, (place.floor() + side).clamp(max=size - 1), -1).int(), weight

  down = sampling_ratio if sampling_ratio > 0 else H // outputHeight + 1
  across = sampling_ratio if sampling_ratio > 0 else W // outputWidth + 1
  taps = 4 * down * across
  assert outputHeight * outputWidth * taps < 2**21, "a box has too many samples"
  col_tap, rest = digit(torch.arange(outputHeight * outputWidth * taps).float(), 2 * across)
  row_tap, rest = digit(rest, 2 * down)
  col_bin, row_bin = digit(rest, outputWidth)
  row, row_weight = axis(boxes[:, 2:3], boxes[:, 4:5], outputHeight, H, down, row_bin, row_tap)
  col, col_weight = axis(boxes[:, 1:2], boxes[:, 3:4], outputWidth, W, across, col_bin, col_tap)
  pixels = torch.where((row >= 0) & (col >= 0), (boxes[:, :1].int() * H + row) * W + col, -1).reshape(-1, taps)
  weights = (row_weight * col_weight).reshape(-1, taps, 1)
  table = x.permute(0, 2, 3, 1).reshape(-1, C)
  sums = (torch.where(pixels[..., None] >= 0, table[pixels], 0) * weights).sum(1)
  return sums.view(R, outputHeight, outputWidth, C).permute(0, 3, 1, 2).to(x.dtype)

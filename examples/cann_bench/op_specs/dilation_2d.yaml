schema: "dilation_2d(Tensor x, Tensor filter, int[] strides, int[] rates, str padding_mode, int[] pads, bool ceil_mode, str data_format) -> Tensor y"
dtypes: [float16]
shapes:
  x: [N, H, W, C]
  filter: [KH, KW, C]
checks: ['data_format == "NHWC"']
backward: none
compute: |
  reach_h, reach_w = (KH - 1) * rates[1] + 1, (KW - 1) * rates[2] + 1
  if padding_mode == "SAME":
      rows = max((H - 1) // strides[1] * strides[1] + reach_h - H, 0)
      cols = max((W - 1) // strides[2] * strides[2] + reach_w - W, 0)
      margins = (0, 0, cols // 2, cols - cols // 2, rows // 2, rows - rows // 2)
  else:
      margins = (0, 0, pads[2], pads[3], pads[0], pads[1])
  padded = F.pad(x, margins, value=-math.inf)
  patches = padded.unfold(1, reach_h, strides[1]).unfold(2, reach_w, strides[2])[..., :: rates[1], :: rates[2]]
  return (patches + filter.permute(2, 0, 1)).amax((-2, -1))
test:
  ranges: {strides: [1, 3], rates: [1, 2], pads: [0, 8]}

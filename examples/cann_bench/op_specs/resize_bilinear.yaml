schema: "resize_bilinear(Tensor x, int[]? output_size=None, bool align_corners=False, float[]? scale_factor=None) -> Tensor y"
dtypes: [float16, bfloat16, float32]
shapes:
  x: [N, C, H, W]
backward: none
compute: F.interpolate(x, output_size, scale_factor, "bilinear", align_corners)
test:
  ranges: {output_size: [1, 20]}

schema: 'grid_sampler_3d(Tensor x, Tensor grid, str interpolation_mode="bilinear", str padding_mode="zeros", bool align_corners=False) -> Tensor y'
dtypes: [float16, float32]
shapes:
  x: [N, C, D, H, W]
  grid: [N, OD, OH, OW, 3]
backward: none
compute: F.grid_sample(x, grid, interpolation_mode, padding_mode, align_corners)

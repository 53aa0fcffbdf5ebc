schema: "adaptive_avg_pool_3d(Tensor x, int[] output_size) -> Tensor y"
dtypes: [float16, bfloat16, float32]
shapes:
  x: [N, C, D, H, W]
backward: none
compute: F.adaptive_avg_pool3d(x, output_size)
test:
  ranges: {output_size: [1, 5]}

schema: "depthwise_conv_2d(Tensor x, Tensor weight, Tensor bias, int[] kernelSize, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor y"
dtypes: [float16, bfloat16, float32]
shapes:
  x: [N, groups, H, W]
  weight: [groups, KH, KW]
  bias: [groups]
backward: none
compute: F.conv2d(x, weight.unsqueeze(1), bias, stride, padding, dilation, groups)
test:
  ranges: {kernelSize: [1, 3], stride: [1, 3], padding: [0, 8], dilation: [1, 2]}

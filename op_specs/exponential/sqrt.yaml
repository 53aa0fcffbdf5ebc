schema: "sqrt(Tensor x) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8, bool]
aicpu_dtypes: [float64, complex64, complex128]
tiling:
  policy: elementwise
  min_elems_per_core: 1024
  buffers: 2
variants: [out, inplace]
compute: sqrt(x)

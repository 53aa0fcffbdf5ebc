schema: "full(SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Device? device=None) -> Tensor"
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8, bool]
checks:
  - dtype is None or dtype.is_floating_point or dtype == torch.bool or -1 - iinfo(dtype).max <= fill_value <= iinfo(dtype).max
shape: size
compute: fill_value

schema: "eye(SymInt n, SymInt? m=None, SymInt[]? batch_shape=None, *, ScalarType? dtype=None, Device? device=None) -> Tensor"
doc: Ones on the diagonal of an n by m matrix, for each index of batch_shape.
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8, bool]
shape: [batch_shape, n, n if m is None else m]
kernel: {ascend950: simt}
compute: (index(-2) == index(-1)).to(dtype or torch.get_default_dtype())

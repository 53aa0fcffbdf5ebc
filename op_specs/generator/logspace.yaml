schema: "logspace(Scalar start, Scalar end, SymInt steps, float base=10.0, *, ScalarType? dtype=None, Device? device=None) -> Tensor"
dtypes: [float32, float16, bfloat16]
compute: logspace(start, end, steps, base, dtype=dtype)

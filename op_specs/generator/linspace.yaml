schema: "linspace(Scalar start, Scalar end, SymInt steps, *, ScalarType? dtype=None, Device? device=None) -> Tensor"
dtypes: [float32, float16, bfloat16]
compute: linspace(start, end, steps, dtype=dtype)

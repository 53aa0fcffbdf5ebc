schema: "arange(Scalar start, Scalar? end=None, Scalar step=1, *, ScalarType? dtype=None, Device? device=None) -> Tensor"
doc: Numbers from start up to end, or from 0 up to the first argument alone.
dtypes: [float32, float16, bfloat16, int64, int32, int16, int8, uint8]
compute: arange(start, end, step, dtype=dtype)

schema: "repeat_interleave(Tensor x, Tensor repeats, int dim, *, SymInt output_size) -> Tensor"
dtypes: [float32, float16, bfloat16]
arg_dtypes:
  repeats: [int64, int32]
compute: x.repeat_interleave(repeats, dim, output_size=output_size)

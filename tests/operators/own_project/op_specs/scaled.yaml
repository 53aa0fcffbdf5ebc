schema: "scaled(Tensor x, Scalar new=2) -> Tensor"
dtypes: [float32, bfloat16, int32, int8]
variants: [out, inplace]
compute: x * new
custom: scaled.h

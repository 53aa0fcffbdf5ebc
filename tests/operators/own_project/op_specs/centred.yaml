schema: "centred(Tensor x) -> Tensor"
dtypes: [float32]
compute: x - x[..., :1]
custom: {body: centred.h, takes: rows}

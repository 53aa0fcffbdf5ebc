schema: "running_sum(Tensor x, Tensor? weight, int first) -> (Tensor sums, Tensor before)"
dtypes: [float32, float16]
checks: ["first <= x.size(-1)", "weight is None or weight.size(-1) == x.size(-1)"]
variants: [out]
reference: own_references:running_sum
custom:
  body: running_sum.h
  takes: rows
  outputs:
    - {shape: ["...", first]}
    - {dtype: int64, shape: ["..."]}

schema: "quantise(Tensor x, float scale, Tensor? bias, int offset, Tensor positions) -> (Tensor q, Tensor positive, Tensor moved)"
dtypes: [float32, float16]
arg_dtypes: {positions: [int64]}
reference: own_references:quantise
test:
  ranges: {x: [-300, 300], bias: [-1, 1], positions: [-1000, 1000]}
custom:
  body: quantise.h
  outputs: [int8, bool, positions]
  scratch: {above: mask, y: float32}
  scalars: {inverse: 1 / scale, twice: 2 * offset if offset > 0 else 0}

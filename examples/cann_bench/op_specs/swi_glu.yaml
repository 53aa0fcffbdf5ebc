schema: "swi_glu(Tensor input, int dim=-1) -> Tensor output"
dtypes: [float16, bfloat16, float32]
backward: none
precision: fast
compute: |
  gate, up = input.chunk(2, dim)
  return F.silu(gate) * up

cases:
- case_id: 1
  input_shape: [[1000, 1021]]
  dtype: [float32]
  attrs: {}
  value_range: [-1, 1]
  note: "baseline_kernels: Mean×1 + Sub×1"

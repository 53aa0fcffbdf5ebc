cases:
- &first
  case_id: 1
  input_shape: [[1001, 1003]]
  dtype: [float32]
  attrs: {}
  value_range: [-1, 1]
  note: "baseline_kernels: Add×1"
- {<<: *first, case_id: 2, input_shape: [[64]]}
- {<<: *first, case_id: 3, input_shape: [[64]], attrs: {factor: 3.0}}  # a wrong result

schema: "unsorted_segment_sum(Tensor data, Tensor segment_ids, int num_segments) -> Tensor y"
dtypes: [float16, bfloat16, float32, int32, int64]
arg_dtypes:
  segment_ids: [int32, int64]
shapes:
  data: [N, "..."]
  segment_ids: [N]
backward: none
compute: data.new_zeros((num_segments, *data.shape[1:])).index_add(0, segment_ids, data)
